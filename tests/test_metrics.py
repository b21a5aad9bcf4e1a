"""The `evaluate` modules, and scorers as a stock trainer's `compute_metrics`."""

import evaluate
import pytest
from transformers import DataCollatorForSeq2Seq, Seq2SeqTrainer, Seq2SeqTrainingArguments

from hf_factsum import InputError, get_scorer, make_compute_metrics


@pytest.fixture(autouse=True)
def _tiny_checker(nli_dir, monkeypatch):
    for name in ("ENGLISH_MODEL", "MULTILINGUAL_MODEL", "LARGE_MODEL"):
        monkeypatch.setattr(f"hf_factsum.scorers.calibration.{name}", nli_dir)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("bertsource", ["bertsource"]),
        ("factsum", ["factsum", "supported"]),
        ("rouge_raw", ["rouge1", "rouge2", "rougeL", "rougeLsum"]),
        ("rouge_cs", ["rouge_cs1", "rouge_cs2", "rouge_cs3", "rouge_cs4"]),
    ],
)
def test_each_module(name, keys, encoder_dir):
    metric = evaluate.load(name)
    options = {"bertsource": {"model_type": encoder_dir}, "rouge_cs": {"vectors": encoder_dir}}.get(name, {})
    one, many = ("reference", "references") if "rouge" in name else ("sources", "sources")
    assert (metric.name, "```python" in metric.inputs_description) == (name, True)
    metric.add_batch(predictions=["ann won"], **{many: ["ann won"]})
    metric.add(prediction="", **{one: "bo lost"})
    rows = metric.compute(use_aggregator=False, lang=None, **options)
    assert list(rows) == keys
    assert rows[keys[0]] == pytest.approx([1, 0])
    means = metric.compute(predictions=["ann won", ""], **{many: ["ann won", "bo lost"]}, **options)
    assert means[keys[0]] == pytest.approx(0.5)


def test_several_references_and_both_kinds_combined():
    texts = {"predictions": ["a b", "c d"], "references": [["x", "a b"], "c y"], "sources": ["a b", "c d"]}
    both = evaluate.combine(["factsum", "rouge_raw"])
    expected = {"factsum": 1, "supported": 1, "rouge1": 0.75, "rouge2": 0.5, "rougeL": 0.75, "rougeLsum": 0.75}
    assert both.compute(**texts) == expected
    both.add_batch(**texts)
    assert both.compute() == expected
    both.add(prediction="a b", reference="a b", sources="a b")
    assert set(both.compute().values()) == {1}


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"predictions": ["a", None], "sources": ["a", "b"]}, "`predictions`, row 1"),
        ({"predictions": ["a", "b"], "sources": ["a", None]}, "`sources`, row 1"),
        ({"predictions": ["a", "b"], "sources": ["a"]}, "2 summaries but 1 `sources`"),
        ({"predictions": ["a"], "references": ["a"]}, "needs both `predictions` and `sources`"),
        ({"predictions": ["x"], "sources": ["a"], "treshold": 1}, "Did you mean 'threshold'"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing_behind(inputs, message):
    metric = evaluate.load("factsum")
    with pytest.raises(InputError, match=message):
        metric.compute(**inputs)
    assert metric.compute(predictions=["a"], sources=["a"], use_aggregator=False)["factsum"] == [1]


def test_compute_metrics_in_the_stock_trainer(model, tokenizer, data, tmp_path):
    rows = data.map(lambda row: tokenizer(row["document"], text_target=row["summary"]))
    options = {"predict_with_generate": True, "include_for_metrics": ["inputs"], "generation_max_length": 8}
    args = Seq2SeqTrainingArguments(str(tmp_path), use_cpu=True, **options)
    copied = get_scorer("rouge1", against="sources", measure="precision")
    metrics = make_compute_metrics(["rougeL", copied], tokenizer)
    output = Seq2SeqTrainer(model, args, DataCollatorForSeq2Seq(tokenizer), compute_metrics=metrics).predict(rows)
    summaries = tokenizer.batch_decode(output.predictions.clip(1), skip_special_tokens=True)
    assert output.metrics["test_rouge1"] == pytest.approx(sum(copied(summaries, data["document"][:])) / 12)
    expected = sum(get_scorer("rougeL")(summaries, references=data["summary"][:])) / 12
    assert output.metrics["test_rougeL"] == pytest.approx(expected)
    assert expected > 0
