import json
from itertools import chain

import evaluate
import pytest
import torch
import transformers
from datasets import Dataset
from peft import LoraConfig

from hf_factsum import InputError, JudgeTrainer, JudgeTrainingArguments, get_scorer, rank_candidates, read_dataset
from hf_factsum.cli.main import main
from hf_factsum.runner.recipe import load_recipe
from hf_factsum.scorers.pair_model import Pair, encode_pairs


def trainer_for(folder, model, data, peft_config=None, **changes):
    usual = {"use_cpu": True, "save_strategy": "no", "disable_tqdm": True, "max_steps": 2, "learning_rate": 1e-2}
    args = JudgeTrainingArguments(str(folder), lang="en", **usual | changes)
    return JudgeTrainer(model, args, train_dataset=data, eval_dataset=data, peft_config=peft_config)


def saved_judge(*args, **changes):
    trainer = trainer_for(*args, **changes)
    trainer.train()
    trainer.save_model()
    return trainer


def test_the_loss_is_binary_cross_entropy_of_claims_plus_that_of_arcs(tmp_path, nli_dir, claims):
    trainer = trainer_for(tmp_path, nli_dir, claims, arcs=True)
    model, batch = trainer.model.eval(), trainer.data_collator(list(trainer.train_dataset))
    true = model(batch["input_ids"], batch["attention_mask"]).logits.softmax(1)[:, 1]
    of_claims = torch.where(batch["labels"] == 1, true, 1 - true)
    of_arcs = torch.where(batch["arc_labels"] == 1, true[:, None], 1 - true[:, None])[batch["arc_labels"] >= 0]
    expected = -of_claims.log().mean() - of_arcs.log().mean()  # a new head adds nothing to its claim's odds
    assert trainer.compute_loss(model, batch).item() == pytest.approx(expected.item(), rel=1e-4)


def test_arcs_point_into_the_claim_and_go_when_it_is_cut(tokenizer):
    arcs = [
        {"dependent": (0, 3), "head": (4, 7), "factual": True},
        {"dependent": (12, 16), "head": (4, 7), "factual": 0},
    ]
    batch = encode_pairs(tokenizer, [Pair("bo lost the match", "ann won the race", arcs)], 32)
    words = tokenizer.convert_ids_to_tokens(batch["input_ids"][0][batch["arcs"][0].flatten()])
    assert words == ["ann", "ann", "won", "won", "race", "race", "won", "won"]
    assert encode_pairs(tokenizer, [Pair("bo lost the match", "ann won the race", arcs)], 9)[
        "arc_labels"
    ].tolist() == [[1]]


@pytest.mark.parametrize("lora", [False, True])
@pytest.mark.parametrize("start", ["encoder_dir", "nli_dir"])
def test_a_judge_learns_and_scores_as_it_was_trained(request, tmp_path, claims, start, lora):
    adapter = LoraConfig(target_modules=["query", "value"]) if lora else None
    trainer = saved_judge(
        tmp_path, request.getfixturevalue(start), claims, adapter, arcs=True, max_steps=60, disable_dropout=True
    )
    assert trainer.evaluate()["eval_accuracy"] >= 0.9
    expected = (
        torch.tensor(trainer.predict(claims.select_columns(["document", "summary"])).predictions).sigmoid().tolist()
    )
    texts, options = (claims["summary"][:], claims["document"][:]), {"checkpoint": str(tmp_path), "lang": "en"}
    assert get_scorer("factcc", **options)(*texts) == pytest.approx(expected, abs=1e-3)
    assert get_scorer("memes_cs", **options)(texts[0], references=texts[1]) == pytest.approx(expected, abs=1e-3)
    both = get_scorer("dae", **options).score(*texts)
    assert both["sent"] == pytest.approx(expected, abs=1e-3) and both["dae"] != both["sent"]
    alone = [get_scorer("dae", **options)([summary], [source]) for summary, source in zip(*texts, strict=True)]
    assert list(chain(*alone)) == pytest.approx(both["dae"], abs=1e-4)
    assert get_scorer("factcc", **options, threshold=0.5)(*texts) == [float(value >= 0.5) for value in expected]


def test_a_judge_reads_the_whole_source_and_scores_the_weakest_sentence(nli_dir):
    pipeline = transformers.pipeline("text-classification", nli_dir, top_k=None)
    source = "Cid left. " * 3000 + "Ann won the race."
    chances = [
        next(
            each["score"] for each in pipeline({"text": premise, "text_pair": claim}) if each["label"] == "ENTAILMENT"
        )
        for premise, claim in [("Cid left. " * 3 + "Ann won the race.", text) for text in ("Ann won.", "Ann lost.")]
    ]
    scores = get_scorer("factcc", checkpoint=nli_dir, lang="en")(["Ann won.", "Ann won. Ann lost.", ""], [source] * 3)
    assert scores == pytest.approx([chances[0], min(chances), 0], abs=1e-5)


def test_nothing_scores_with_an_untrained_head(tmp_path, encoder_dir, nli_dir, claims):
    trainer_for(tmp_path / "new", encoder_dir, claims, arcs=True).save_model()
    failed = trainer_for(tmp_path / "failed", encoder_dir, None)
    with pytest.raises(ValueError, match="train_dataset"):
        failed.train()
    failed.save_model()
    saved_judge(tmp_path / "pairs", nli_dir, claims)
    for name, options, message in (
        ("factcc", {}, "hf-factsum run factcc"),
        ("dae", {}, "hf-factsum run dae"),
        ("memes_cs", {}, "hf-factsum run memes-cs"),
        ("factcc", {"checkpoint": encoder_dir}, "no trained weights"),
        ("factcc", {"checkpoint": str(tmp_path / "new")}, "before any training"),
        ("factcc", {"checkpoint": str(tmp_path / "failed")}, "before any training"),
        ("dae", {"checkpoint": str(tmp_path / "new")}, "before any training"),
        ("dae", {"checkpoint": str(tmp_path / "pairs")}, "no trained classifier of arcs"),
    ):
        with pytest.raises(InputError, match=message):
            evaluate.load(name).compute(
                predictions=["Ann won."], sources=["Ann won."], references=["Ann won."], **options
            )


def test_a_judge_that_is_trained_again_is_loaded_again(tmp_path, nli_dir, claims):
    metric, scores = evaluate.load("factcc"), []
    for steps in (1, 3):
        saved_judge(tmp_path, nli_dir, claims, max_steps=steps)
        scores.append(metric.compute(predictions=["Ann won."], sources=["Bo won."], checkpoint=str(tmp_path)))
    assert scores[0] != scores[1]


def test_bad_training_data_is_named(tmp_path, nli_dir, claims):
    for data, changes, message in (
        (claims.select([0, 2]), {}, "Every `label` is 0"),
        (claims.map(lambda _: {"label": 2}), {}, "Row 0: `label` is 2"),
        (claims.remove_columns("arcs"), {"arcs": True}, "the data has none"),
    ):
        with pytest.raises(InputError, match=message):
            trainer_for(tmp_path, nli_dir, data, **changes)


@pytest.mark.parametrize(
    ("recipe", "keys"), [("factcc", ["factcc"]), ("dae", ["dae", "sent"]), ("memes-cs", ["memes_cs"])]
)
def test_a_recipe_trains_a_judge_for_evaluate_and_for_ranking(tmp_path, capsys, nli_dir, claims, ranked, recipe, keys):
    claims.remove_columns("arcs").to_csv(tmp_path / "pairs.csv")
    out, data = str(tmp_path / "out"), "sample:cs" if recipe == "memes-cs" else "sample:en"
    settings = [
        "data.max_rows=6",
        "data.held_back=4",
        f"claims.labelled={tmp_path / 'pairs.csv'}",
        "judge.eval_strategy=epoch",
        "data.eval_rows=3",
    ]
    capsys.readouterr()
    assert not main(
        [
            "run",
            recipe,
            "--model",
            nli_dir,
            "--data",
            data,
            "--output-dir",
            out,
            "--json",
            *chain(*(("--set", s) for s in settings)),
        ]
    )
    result = json.loads(capsys.readouterr().out)
    assert result["train_rows"] > len(claims) and list(result["auc"]) == [
        "before",
        *(keys if recipe == "dae" else ["after"]),
    ]
    texts = {"predictions": ["Ann won."], "sources": ["Ann won the race."], "references": ["Ann won the race."]}
    scores = evaluate.load(keys[0]).compute(**texts, checkpoint=out, lang="en")
    assert list(scores) == keys and all(0 < value < 1 for value in scores.values())
    assert len(set(rank_candidates(ranked, get_scorer(keys[0], checkpoint=out, lang="en"))["candidate_ranks"][0])) > 1


def test_raw_documents_are_enough(tmp_path, nli_dir):
    data = Dataset.from_dict({"document": read_dataset("sample:en")["document"][:4]})
    assert set(trainer_for(tmp_path, nli_dir, data).train_dataset["label"]) == {0, 1}


@pytest.mark.parametrize("recipe", ["brio-r", "brio-rcs", "brio-b", "brio-bs", "brio-m", "dasum-cnndm", "dasum-xsum"])
def test_the_papers_recipes_run_at_small_scale(tmp_path, capsys, model_dir, encoder_dir, nli_dir, recipe):
    settings = {"data.max_rows": 5, "data.held_back": 2, "checker.model": nli_dir}
    settings |= {"format.max_source_tokens": 40, "format.max_target_tokens": 12}
    encoder = {"model_type": encoder_dir}
    if recipe.startswith("brio"):
        options = {"brio-b": encoder, "brio-bs": encoder, "brio-m": {"checkpoint": nli_dir}}.get(recipe, {})
        settings |= {"filter.options": encoder, "rank.options": options, "brio.eval_steps": 1, "data.eval_rows": 2}
    else:
        settings |= {"dasum.signal": "off" if recipe == "dasum-xsum" else "characters", "dasum.negative_share": 0.25}
    flags = chain(*(("--set", f"{key}={value}") for key, value in settings.items()))
    read_dataset("sample:en").select(range(12)).map(
        lambda row: {"summary": "Ann won the race. " + row["summary"]}
    ).to_json(tmp_path / "rows.jsonl")
    capsys.readouterr()
    assert not main(
        [
            "run",
            recipe,
            "--model",
            model_dir,
            "--data",
            str(tmp_path / "rows.jsonl"),
            "--output-dir",
            str(tmp_path / "out"),
            *flags,
        ]
    )
    assert json.loads((tmp_path / "out/config.json").read_text())["hf_factsum"]["signal"] == (recipe == "dasum-cnndm")
    [log] = json.loads((tmp_path / "out/_run/training_log.json").read_text())
    if best := load_recipe(str(tmp_path / "out/_run/recipe.yaml")).steps[-1].arguments.get("metric_for_best_model"):
        assert any(f"eval_{best}" in entry for entry in log)
