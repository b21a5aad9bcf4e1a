import copy
import json

import pytest
import torch
from conftest import judged, text_model
from datasets import Dataset
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from torch.nn import functional
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel, Seq2SeqTrainer

from hf_factsum import (
    BrioTrainer,
    BrioTrainingArguments,
    DataCollatorForBrio,
    FactChecker,
    InputError,
    InputFormat,
    generate_candidates,
    get_scorer,
)
from hf_factsum.brio import loss
from hf_factsum.training.adapters import merge_adapter


@pytest.fixture
def build(tmp_path, tokenizer):
    def build(model, data, *, trainer=None, **options):
        defaults = {"use_cpu": True, "disable_tqdm": True, "save_strategy": "no", "report_to": "none"}
        defaults |= {"optim": "sgd", "learning_rate": 0.05, "warmup_steps": 0, "max_grad_norm": 0, "logging_steps": 1}
        defaults |= {"max_target_tokens": 14, "num_candidates": 3, "output_dir": str(tmp_path / "out")}
        args = BrioTrainingArguments(**defaults | options)
        return BrioTrainer(model, args, train_dataset=data, processing_class=tokenizer, **trainer or {})

    return build


def trained(trainer, **options):
    trainer.train(**options)
    return trainer.model.state_dict()


def plain_loss(model, tokenizer, rows, args, prefix=""):
    """One forward pass for each summary, and the authors' loop over gaps."""

    def run(row, summary):
        labels = tokenizer(text_target=summary, return_tensors="pt").input_ids
        return model(tokenizer(prefix + row["document"], return_tensors="pt").input_ids, labels=labels).logits[
            0
        ], labels[0]

    logits, labels = map(torch.cat, zip(*(run(row, row["summary"]) for row in rows), strict=True))
    total = functional.cross_entropy(logits, labels, label_smoothing=args.label_smoothing_factor)
    documents = []
    for row in rows:
        ordered = [run(row, text) for _, text in sorted(zip(row["candidate_ranks"], row["candidates"], strict=True))]
        f = torch.stack(
            [
                -functional.cross_entropy(*pair, reduction="sum") / len(pair[1]) ** args.length_penalty
                for pair in ordered
            ]
        )
        if len(f) > 1:
            documents.append(sum((f[k:] - f[:-k] + k * args.margin).relu().mean() for k in range(1, len(f))))
    return total + args.ranking_weight * sum(documents) / len(documents)


@pytest.mark.parametrize("family", ["bart", "mbart", "pegasus", "marian", "t5", "m2m_100"])
def test_loss_and_gradients_equal_a_plain_implementation(build, family, tokenizer, ranked):
    model = text_model(family)
    trainer = build(model, ranked, length_penalty=0.6, margin=0.3, label_smoothing_factor=0.1)
    results = []
    for compute in (
        lambda: trainer.compute_loss(model, trainer.data_collator(list(ranked))),
        lambda: plain_loss(model, tokenizer, ranked, trainer.args, "summarize: " * (family == "t5")),
    ):
        value = compute()
        results.append((value, torch.autograd.grad(value, [w for w in model.parameters() if w.requires_grad])))
    largest = float(max(gradient.abs().max() for gradient in results[1][1]))
    torch.testing.assert_close(*results, atol=1e-4 * largest, rtol=1e-4)


def test_ranking_loss_by_hand_with_a_tie_and_padding():
    scores = torch.tensor([[-1.0, -0.5, -2.0, -0.9], [-3.0, 0.0, 0.0, 0.0]])
    gaps = loss.rank_gaps(torch.tensor([[0, 1, 1, 2], [0, -1, -1, -1]]))
    # Gap 1: (0.6 + 0 + 0 + 1.2) / 4. Gap 2: 0.3. The tied pair adds nothing.
    assert loss.ranking_loss(scores, gaps, margin=0.1).item() == pytest.approx(0.75)
    assert (loss.ordered_pairs(scores, gaps), (gaps > 0).sum()) == (2, 5)


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_accumulation_equals_a_larger_batch(build, ranked, family):
    model, rows = text_model(family), ranked.select(range(10))  # the last window is short
    options = {"learning_rate": 1e-3, "ranking_weight": 3}
    whole = build(copy.deepcopy(model), rows, per_device_train_batch_size=4, **options)
    split = build(copy.deepcopy(model), rows, per_device_train_batch_size=1, gradient_accumulation_steps=4, **options)
    torch.testing.assert_close(trained(split), trained(whole), atol=2e-6, rtol=1e-5)
    assert max((whole.model.state_dict()[name] - w).abs().max() for name, w in model.state_dict().items()) > 1e-3
    for one, other in zip(whole.state.log_history[:3], split.state.log_history[:3], strict=True):
        for key in ("loss", "cross_entropy", "ranking_loss", "ranking_accuracy"):
            assert one[key] == pytest.approx(other[key], rel=1e-3)
        assert one["loss"] == pytest.approx(one["cross_entropy"] + 3 * one["ranking_loss"], rel=1e-4)


def test_weight_zero_is_the_stock_trainers_fine_tuning(build, model, tokenizer, data):
    ours = build(copy.deepcopy(model), data, ranking_weight=0, label_smoothing_factor=0.0)
    assert "candidates" not in ours.train_dataset.column_names
    keys = ("input_ids", "attention_mask", "labels")
    stock = Seq2SeqTrainer(model, ours.args, lambda rows: {k: ours.data_collator(rows)[k] for k in keys}, data)
    torch.testing.assert_close(trained(ours), trained(stock), atol=1e-4, rtol=1e-4)


def test_training_teaches_the_order(build, model, ranked):
    options = {"optim": "adamw_torch", "learning_rate": 0.02, "num_train_epochs": 15, "ranking_weight": 3}
    trainer = build(model, ranked, trainer={"eval_dataset": ranked}, **options)
    before = trainer.evaluate()
    trainer.train()
    after = trainer.evaluate()
    assert before["eval_ranking_accuracy"] < 0.7 < 0.85 < after["eval_ranking_accuracy"]
    assert after["eval_cross_entropy"] < before["eval_cross_entropy"]


def test_a_name_and_raw_rows_are_enough(model_dir, data, nli_dir, tmp_path, monkeypatch):
    monkeypatch.setattr("hf_factsum.scorers.calibration.ENGLISH_MODEL", nli_dir)
    monkeypatch.setattr("hf_factsum.scorers.calibration.MULTILINGUAL_MODEL", nli_dir)
    monkeypatch.chdir(tmp_path)
    trainer = BrioTrainer(
        model=model_dir, train_dataset=data.rename_columns({"document": "article", "summary": "highlights"})
    )
    assert trainer.train().global_step == 3
    assert len(trainer.train_dataset[0]["candidates"]) == 8
    assert trainer.train_dataset[0]["candidate_supported"] is not None


def test_unranked_candidates_are_ranked_not_taken_in_file_order(build, model, data):
    rows = Dataset.from_list([row | {"candidates": ["city city", row["summary"]]} for row in data])
    for by in ({"rank_by": "rougeL"}, {"trainer": {"rank_by": get_scorer("rouge1")}}):
        assert build(model, rows, **by).train_dataset["candidate_ranks"][:] == [[1, 0]] * 12
    first = {"rank_by": lambda summaries, sources, references: [text == "city city" for text in summaries]}
    assert build(model, rows, trainer=first).train_dataset["candidate_ranks"][:] == [[0, 1]] * 12


@pytest.fixture
def supports_ann(monkeypatch):
    monkeypatch.setattr(
        FactChecker,
        "_entailment",
        lambda *_: lambda pairs: [judged(0.9 if "ann" in claim else 0.1) for _, claim in pairs],
    )


def test_without_references_the_best_supported_candidate_is_the_target(build, model, caplog, supports_ann):
    rows = [
        {"document": "ann won", "candidates": ["bo won", "ann lost", "ann won"], "candidate_ranks": [0, 2, 1]},
        {"document": "ann won", "candidates": ["bo won", "cid won"], "candidate_ranks": [0, 1]},
        {"document": "ann won", "candidates": ["bo won"], "candidate_ranks": [0]},
    ]
    trainer = build(model, Dataset.from_list(rows), per_device_train_batch_size=1)
    assert trainer.train_dataset["summary"][:] == ["ann won", None, None]
    assert "2 have none" in caplog.text
    assert all(weight.isfinite().all() for weight in trained(trainer).values())
    assert sorted(entry["loss"] for entry in trainer.state.log_history[:3])[0] == 0
    with pytest.raises(InputError, match="nothing to imitate"):
        build(model, Dataset.from_list(rows[1:]))


def test_the_best_checkpoint_is_chosen_by_a_scorer(build, model, ranked, data, tokenizer):
    options = {"eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True}
    options |= {"num_train_epochs": 4, "metric_for_best_model": "rouge1", "generation_num_beams": 2}
    model.generation_config.update(suppress_tokens=[0, 1, 3, 26], min_length=6, no_repeat_ngram_size=1)
    options["generation_config"] = copy.deepcopy(model.generation_config)
    options |= {"optim": "adamw_torch", "learning_rate": 0.01}
    trainer = build(model, ranked, trainer={"eval_dataset": data}, per_device_eval_batch_size=5, **options)
    trainer.train()
    history = [entry["eval_rouge1"] for entry in trainer.state.log_history if "eval_rouge1" in entry]
    assert len(set(history)) > 1
    inputs = tokenizer(data["document"][:], padding=True, return_tensors="pt")
    output = model.eval().generate(inputs.input_ids, attention_mask=inputs.attention_mask, num_beams=2, max_length=15)
    scores = get_scorer("rouge1")(
        tokenizer.batch_decode(output, skip_special_tokens=True), references=data["summary"][:]
    )
    assert sum(scores) / 12 == pytest.approx(max(history))
    assert trainer.predict(data).metrics["test_rouge1"] == pytest.approx(max(history))
    assert trainer.evaluate(data.select(range(3)))["eval_rouge1"] == pytest.approx(sum(scores[:3]) / 3)


def test_evaluation_of_documents_alone(build, model, ranked, data, nli_dir):
    options = {"eval_scorers": [FactChecker(model=nli_dir)]}
    metrics = build(model, ranked, trainer={"eval_dataset": data.remove_columns("summary")}, **options).evaluate()
    assert 0 < metrics["eval_factsum"] < 1
    assert "eval_loss" not in metrics


def test_resuming_gives_the_unbroken_result(build, model, data, tmp_path):
    options = {"optim": "adamw_torch", "learning_rate": 1e-2, "save_strategy": "steps", "save_steps": 1}
    unbroken = trained(build(copy.deepcopy(model), data, rank_by="rouge", **options))
    resumed = trained(
        build(model, data, rank_by="rouge", **options), resume_from_checkpoint=str(tmp_path / "out/checkpoint-1")
    )
    torch.testing.assert_close(resumed, unbroken)


@pytest.mark.parametrize("options", [{}, {"gradient_checkpointing": True}, {"bf16": True}])
def test_lora_trains_only_the_adapter_and_loads_again(build, model_dir, ranked, tmp_path, options):
    config = LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=["q_proj", "v_proj"])
    trainer = build(model_dir, ranked, trainer={"peft_config": config, "eval_dataset": ranked}, **options)
    before = copy.deepcopy(trainer.model.state_dict())
    changed = {name for name, weight in trained(trainer).items() if not torch.equal(weight, before[name])}
    assert changed == {name for name in before if "lora_" in name}
    trainer.save_model()
    again = build(str(tmp_path / "out"), ranked, trainer={"eval_dataset": ranked})
    assert again.evaluate()["eval_loss"] == pytest.approx(
        trainer.evaluate()["eval_loss"], rel=0.05 if options else 1e-4
    )


def test_the_saved_model_keeps_its_format_cache_and_dropout(build, ranked, tmp_path):
    model = text_model("t5", dropout_rate=0.5)
    trainer = build(
        model,
        ranked,
        max_source_tokens=12,
        prefix="today ",
        learning_rate=0,
        per_device_train_batch_size=12,
        num_train_epochs=2,
    )
    trainer.train()
    assert trainer.state.log_history[0]["loss"] == pytest.approx(trainer.state.log_history[1]["loss"], rel=1e-5)
    assert model.decoder.dropout.p == 0.5
    trainer.save_model()
    saved = json.loads((tmp_path / "out/config.json").read_text())
    assert (saved["use_cache"], saved["dropout_rate"]) == (True, 0.5)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "out")
    assert InputFormat.saved_in(None, tokenizer) == InputFormat("today ", False, None, 12, 14, False)
    rows = generate_candidates(AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "out"), tokenizer, ranked, 2)
    assert max(len(text.split()) for text in rows["seen_source"]) == 9


def test_the_collator_orders_and_merges_candidates(tokenizer):
    row = {
        "text": "ann won",
        "abstract": "ann",
        "candidates": ["bo", "cid", "bo ", "dee"],
        "candidate_ranks": [7, 2, 9, 7],
    }
    batch = DataCollatorForBrio(tokenizer)([row, {"text": "bo"}])
    assert batch["candidate_ranks"].tolist() == [[0, 1, 1], [-1, -1, -1]]
    assert tokenizer.batch_decode(batch["candidate_labels"][0], skip_special_tokens=True) == ["cid", "bo", "dee"]
    assert batch["labels"].tolist() == [[0, 4, 2], [-100] * 3]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 1], [1, 1, 1, 0]]
    with pytest.raises(InputError, match="rank_candidates"):
        DataCollatorForBrio(tokenizer)([{"document": "ann", "candidates": ["ann", "bo"]}])


def changed(data, row, **values):
    return Dataset.from_list([each | values if number == row else each for number, each in enumerate(data)])


def test_bad_input_gets_one_clear_message(build, model, ranked, data):
    gpt = GPT2LMHeadModel(GPT2Config(n_layer=1, n_embd=8, n_head=1))
    for message, arguments, options in [
        ("Row 3: `document` is empty", (model, changed(ranked, 3, document=" \n")), {}),
        ("Row 2: `candidate_ranks`", (model, changed(ranked, 2, candidate_ranks=[0])), {}),
        ("no document column", (model, ranked.rename_column("document", "body")), {}),
        ("needs references", (model, data.remove_columns("summary")), {"rank_by": "rouge"}),
        ("not an encoder-decoder", (gpt, ranked), {}),
        ("`max_source_tokens` is 65", (model, ranked), {"max_source_tokens": 65}),
        ("Did you mean 'faithful'", (model, ranked), {"rank_by": "faithfull"}),
        (
            "Did you mean 'rougeL'",
            (model, ranked),
            {"metric_for_best_model": "rouge_L", "trainer": {"eval_dataset": data}},
        ),
        (
            "'ranking_accuracy'",
            (model, ranked),
            {"metric_for_best_model": "ranking_accuracy", "trainer": {"eval_dataset": data}},
        ),
        ("has a transform", (model, ranked.with_transform(dict)), {}),
        ("This model has none", (model, ranked), {"lang": "cs"}),
        ("no order to learn", (model, data), {"rank_by": "rouge", "num_candidates": 1}),
    ]:
        with pytest.raises(InputError, match=message):
            build(*arguments, **options)


def test_shortened_texts_are_counted(build, model, ranked, caplog):
    long = changed(ranked, 0, document="ann " * 500, summary="won " * 20)
    assert build(model, long).train().global_step == 3
    assert caplog.text.count("1 of 12 sources were shortened to 64 tokens") == 1
    assert "1 of 12 references were shortened to 14 tokens" in caplog.text


def test_a_batch_that_does_not_fit_names_the_option(build, model, ranked):
    def allocate(*_):
        torch.empty(2**60, dtype=torch.uint8)

    model.get_encoder().register_forward_pre_hook(allocate)
    with pytest.raises(InputError, match=r"Out of memory.*per_device_train_batch_size` \(now 4\)"):
        build(model, ranked).train()


def test_an_explicit_ranker_replaces_existing_ranks(build, model, ranked):
    by_length = {"rank_by": lambda summaries, *_: list(map(len, summaries))}
    for row in build(model, ranked, trainer=by_length).train_dataset:
        assert len(row["candidates"][row["candidate_ranks"].index(0)]) == max(map(len, row["candidates"]))


def test_the_lowest_cross_entropy_is_the_best(build, model, ranked):
    assert build(model, ranked, metric_for_best_model="cross_entropy").args.greater_is_better is False


def test_several_evaluation_sets_with_a_checker_and_own_metrics(build, model, ranked, data, nli_dir):
    sets = {"eval_dataset": {"a": data, "b": data.select([0])}, "checker": {"model": nli_dir}}
    metrics = build(model, ranked, trainer=sets, metric_for_best_model="b_faithful").evaluate()
    assert {"eval_a_faithful", "eval_b_faithful", "eval_b_loss"} <= metrics.keys()
    own = {"eval_dataset": data, "compute_metrics": lambda output: {"rouge1": len(output.predictions)}}
    assert build(model, ranked, trainer=own, metric_for_best_model="rouge1").evaluate()["eval_rouge1"] == 12
    assert len(build(model, ranked).predict(data).predictions) == 12


def test_divergence_is_an_error(build, model, ranked):
    with pytest.raises(InputError, match="diverged"):
        build(model, ranked, learning_rate=1e30).train()


def test_the_format_stays_with_the_model_and_not_the_callers_tokenizer(build, model, tokenizer, ranked):
    build(model, ranked, max_source_tokens=6)
    assert InputFormat().completed(model, tokenizer).max_source_tokens == 6
    assert InputFormat().completed(text_model(), tokenizer).max_source_tokens == 64


def test_a_learned_prompt_takes_its_share_of_positions_and_loads_again(build, model_dir, ranked, tmp_path):
    prompt = {"peft_config": PromptTuningConfig(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=4)}
    trainer = build(model_dir, changed(ranked, 0, document="ann " * 99), trainer=prompt)
    assert trainer.train().global_step == 3
    trainer.save_model()
    assert len(generate_candidates(str(tmp_path / "out"), None, ranked.select([0]), 2)[0]["candidates"]) == 2


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("bart", {"target_modules": ["q_proj", "embed_tokens"]}),
        ("bart", {"target_modules": ["lm_head"]}),
        ("bart", {"target_modules": ["q_proj"], "modules_to_save": ["lm_head"]}),
        ("t5", {"target_modules": ["lm_head"]}),
    ],
)
def test_an_adapter_on_tied_embeddings_is_merged_faithfully(family, options, tmp_path):
    model = get_peft_model(text_model(family), LoraConfig(**options)).eval()
    for weight in model.parameters():
        weight.data += weight.requires_grad * 0.1 * torch.randn_like(weight)
    inputs = {"input_ids": torch.tensor([[5, 6, 7]]), "decoder_input_ids": torch.tensor([[2, 8]])}
    expected = model(**inputs).logits
    merge_adapter(model).save_pretrained(tmp_path)
    torch.testing.assert_close(
        AutoModelForSeq2SeqLM.from_pretrained(tmp_path)(**inputs).logits, expected, atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize(
    ("true", "options", "expected"),
    [
        ({"ann won", "bo won"}, {}, ["ann won", "bo won", None]),
        ({"ann won", "bo won"}, {"supported_targets": False}, ["ann won", "bo lost 9", "cid lost 9"]),
        ({"ann won", "bo won"}, {"rank_by": "rouge"}, ["ann won", "bo lost 9", "cid lost 9"]),
        ({"ann won", "bo won"}, {"rank_by": "rouge", "supported_targets": True}, ["ann won", "bo won", None]),
        (set(), {}, ["ann won", "bo lost 9", "cid lost 9"]),
    ],
)
def test_an_unsupported_reference_is_not_imitated(build, model, monkeypatch, true, options, expected):
    monkeypatch.setattr(
        FactChecker, "_entailment", lambda *_: lambda pairs: [judged(0.99 if c in true else 0.01) for _, c in pairs]
    )
    rows = {
        "document": ["ann and bo won and cid lost the race ."] * 3,
        "summary": ["ann won", "bo lost 9", "cid lost 9"],
    }
    rows["candidates"] = [["bo won", "ann lost"], ["bo lost", "bo won"], ["cid won", "ann lost the race"]]
    trainer = build(model, Dataset.from_dict(rows), trainer={"checker": {"lang": "en"}}, **options)
    assert trainer.train_dataset["summary"][:] == expected
    sound = Dataset.from_dict(rows | {"summary": ["ann won", "bo lost", "cid lost 9"]})
    if not options:
        assert (
            build(model, sound, trainer={"checker": {"lang": "en"}}).train_dataset["summary"][:] == sound["summary"][:]
        )
