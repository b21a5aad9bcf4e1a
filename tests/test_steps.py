"""Candidates, ranking, filtering, and the runner beneath them."""

import pytest
import torch
from datasets import Dataset, DatasetDict
from peft import IA3Config, get_peft_model
from transformers import GenerationConfig

from hf_factsum import (
    InputError,
    InputFormat,
    add_seen_source,
    filter_dataset,
    generate,
    generate_candidates,
    get_scorer,
    rank_candidates,
    register_scorer,
)
from hf_factsum.brio.grounding import masked
from hf_factsum.seq2seq.rules import NoRepeatedPhrases
from hf_factsum.training import decoding

SHORT = {"input_format": InputFormat(max_target_tokens=8)}


def by_id(data, column):
    return dict(zip(data["id"], data[column], strict=True))


@pytest.fixture
def calls(monkeypatch):
    """The batch size of each call of `generate`, in shards of four rows."""
    sizes = []

    def counted(model, input_ids, **options):
        sizes.append(len(input_ids))
        return generate(model, input_ids, **options)

    monkeypatch.setattr(decoding, "generate", counted)
    monkeypatch.setattr(decoding, "documents_at_a_time", lambda _: 4)
    return sizes


def test_diverse_candidates_are_those_of_generate_without_the_minimum_length(model, tokenizer, data):
    model.generation_config.min_length = 9
    rows = generate_candidates(model.train(), tokenizer, data, 4, **SHORT)
    assert model.training
    assert rows.column_names == ["id", "document", "summary", "seen_source", "candidates"]
    options = {"num_beams": 4, "num_beam_groups": 4, "num_return_sequences": 4, "diversity_penalty": 1.0}
    for row in rows:
        ids = generate(model, torch.tensor([tokenizer.encode(row["document"])]), max_length=9, min_length=0, **options)
        assert row["candidates"] == tokenizer.batch_decode(ids, skip_special_tokens=True)
    assert (
        rows["candidates"][:] != generate_candidates(model, tokenizer, data, 4, min_length=9, **SHORT)["candidates"][:]
    )


@pytest.mark.parametrize("strategy", ["diverse", "grounded", "sampling"])
def test_candidates_depend_on_neither_batch_size_nor_order(model, tokenizer, data, strategy):
    first = generate_candidates(model, tokenizer, data, 3, strategy=strategy, **SHORT)
    second = generate_candidates(model, tokenizer, data.shuffle(1), 3, strategy=strategy, batch_size=1, **SHORT)
    assert by_id(first, "candidates") == by_id(second, "candidates")
    reseeded = generate_candidates(model, tokenizer, data, 3, strategy=strategy, seed=1, **SHORT)
    assert (by_id(first, "candidates") == by_id(reseeded, "candidates")) == (strategy != "sampling")


def test_a_reference_loses_what_its_source_lacks():
    assert masked("Tom Reed won 9 races in Leeds.", "Reed won the races in Leeds.") == " Reed won  races in Leeds."


@pytest.mark.parametrize("referenced", [True, False])
def test_grounded_candidates_equal_a_bias_on_foreign_tokens(model, tokenizer, data, referenced):
    rows = data.take(4).remove_columns([] if referenced else "summary")
    options = {"diversity_penalty": 1.0, "max_length": 9, "min_length": 5}
    for row in generate_candidates(model, tokenizer, rows, 8, strategy="grounded", max_length=9, min_length=5):
        ids = torch.tensor([tokenizer.encode(row["document"])])
        own = {*ids[0].tolist(), *tokenizer.encode(masked(row.get("summary", ""), row["document"]))}
        bias, expected = {(token,): -2.0 for token in range(len(tokenizer)) if token not in own}, []
        steered = {"sequence_bias": bias, "logits_processor": [NoRepeatedPhrases(torch.arange(len(tokenizer)) > 3)]}
        for n, extra in ((6, steered), (2, {})):
            written = generate(model, ids, num_beams=n, num_beam_groups=n, num_return_sequences=n, **options, **extra)
            expected += tokenizer.batch_decode(written, skip_special_tokens=True)
        assert row["candidates"] == expected


def test_new_candidates_lose_the_old_ranks(model, tokenizer, ranked):
    assert "candidate_ranks" not in generate_candidates(model, tokenizer, ranked, 2, **SHORT).column_names


def test_a_stopped_step_continues_and_a_changed_one_starts_again(model, tokenizer, data, calls, tmp_path):
    def run(rows=data, **options):
        calls.clear()
        return generate_candidates(model, tokenizer, rows, 2, cache_dir=tmp_path, **SHORT | options)["candidates"][:]

    run(data.select(range(8)))
    assert len(run()) == 12
    assert calls == [4]
    assert run() == generate_candidates(model, tokenizer, data, 2, **SHORT)["candidates"][:]
    for options in ({"length_penalty": 2.0}, {"input_format": InputFormat("today ", max_target_tokens=8)}):
        run(**options)
        assert sum(calls) == 12
    with torch.autocast("cpu"):
        run()
    assert sum(calls) == 12
    model.model.decoder.layers[0].fc1.bias.data[0] += 1e-3
    run()
    assert sum(calls) == 12


def test_a_batch_that_does_not_fit_is_halved_and_a_row_that_does_not_is_named(model, tokenizer, data, monkeypatch):
    expected = generate_candidates(model, tokenizer, data, 2, **SHORT)["candidates"][:]
    room = 60

    def limited(model, input_ids, **options):
        if input_ids.numel() > room:
            raise torch.OutOfMemoryError
        return generate(model, input_ids, **options)

    monkeypatch.setattr(decoding, "generate", limited)
    assert generate_candidates(model, tokenizer, data, 2, **SHORT)["candidates"][:] == expected
    room = 5
    with pytest.raises(InputError, match=r"Out of memory. Row 1 .*max_source_tokens"):
        generate_candidates(model, tokenizer, Dataset.from_dict({"document": ["ann", "ann won the big race"]}), 2)


def test_ranking_and_filtering_see_only_what_the_model_sees(model, tokenizer, caplog):
    rows = Dataset.from_dict(
        {
            "document": ["ann won the race . bo lost the match ."] * 2,
            "summary": ["bo lost the match", "ann won the prize"],
            "candidates": [["bo lost the match", "ann won the prize"]] * 2,
        }
    )
    copied = get_scorer("rouge1", measure="precision", against="sources")
    assert rank_candidates(rows, copied)[0]["candidate_ranks"] == [0, 1]
    assert filter_dataset(rows, copied, count=1)["summary"][:] == ["bo lost the match"]
    rows = add_seen_source(model, tokenizer, rows, input_format=InputFormat(max_source_tokens=7))
    assert rows[0]["seen_source"] == "ann won the race ."
    assert "2 of 2 sources were shortened to 7 tokens" in caplog.text
    assert rank_candidates(rows, copied)[0]["candidate_ranks"] == [1, 0]
    assert filter_dataset(rows, copied, count=1)["summary"][:] == ["ann won the prize"]


def test_ties_and_duplicates_share_a_rank():
    rows = Dataset.from_dict({"article": ["x"] * 3, "candidates": [["aa", "b", "aa", "cc", "dddd"], [], None]})
    register_scorer("length", lambda summaries, sources, references: map(len, summaries))
    result = rank_candidates(rows, by="length")
    assert result["candidate_ranks"][:] == [[1, 2, 1, 1, 0], [], []]
    assert result[0]["candidate_scores"] == [2, 1, 2, 2, 4]
    assert result["candidates"][:] == rows["candidates"][:]


@pytest.mark.parametrize(
    ("rule", "kept"),
    [
        ({"share": 0.5}, "bd"),
        ({"count": 3}, "bcd"),
        ({"count": 9}, "abcd"),
        ({"threshold": 0.75}, "bd"),
        ({"share": 0.01}, "d"),
    ],
)
def test_filtering_keeps_the_best_rows_in_order(rule, kept):
    summaries = ["z", "a b c x", "a b x y", "d c b a"]
    rows = Dataset.from_dict({"id": list("abcd"), "body": ["a b c d"] * 4, "lead": summaries})
    result = filter_dataset(rows, "rouge1", document_column="body", summary_column="lead", **rule)
    assert "".join(result["id"]) == kept
    assert result.column_names == rows.column_names


def test_filtering_breaks_ties_the_same_way_in_any_order(data):
    def kept(rows):
        return set(filter_dataset(rows, lambda summaries, *_: [1] * len(summaries), share=0.5)["id"])

    assert kept(data) == kept(data.shuffle(3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: filter_dataset(data, "rouge"), "exactly one"),
        (lambda data: filter_dataset(data, "rouge", share=20), "at most 1"),
        (lambda data: filter_dataset(data, "rouge", threshold=2), "No row reaches"),
        (lambda data: filter_dataset(data.remove_columns("summary"), "rouge", count=1), "no summary column"),
        (lambda data: filter_dataset(DatasetDict(train=data), "rouge", count=1), "Pick a split"),
        (lambda data: filter_dataset(data.select([]), "rouge", count=1), "no rows"),
        (lambda data: filter_dataset(data, "rouge", count=1, document_column="documnet"), "mean 'document'"),
        (lambda data: filter_dataset(data, lambda *_: [1.0], count=1), "1 values for 12"),
        (lambda data: filter_dataset(data, lambda texts, *_: [float("nan")] * len(texts), count=1), "NaN"),
        (lambda data: rank_candidates(data), "generate_candidates"),
        (lambda data: rank_candidates(data.rename_column("id", "candidates")), "Row 0: .* list of texts"),
    ],
)
def test_bad_input_is_named(data, call, message):
    with pytest.raises(InputError, match=message):
        call(data)


def test_filtering_keeps_and_counts_rows_without_a_reference(caplog):
    rows = Dataset.from_dict({"document": ["a b"] * 4, "summary": ["z", None, "a b", " "]})
    assert filter_dataset(rows, "rouge1", share=0.5)["summary"][:] == [None, "a b", " "]
    assert "Also kept 2 rows" in caplog.text


def test_a_generation_config_is_not_overridden(model, tokenizer, data):
    rows = generate_candidates(model, tokenizer, data, 2, generation_config=GenerationConfig(max_new_tokens=3))
    assert max(len(text.split()) for texts in rows["candidates"] for text in texts) == 3


def test_sampling_through_the_stock_loop_is_seeded_by_row_too(model, tokenizer, data):
    options = {"strategy": "sampling", "max_time": 100.0, **SHORT}
    first, second = (generate_candidates(model, tokenizer, rows, 3, **options) for rows in (data, data.shuffle(1)))
    assert by_id(first, "candidates") == by_id(second, "candidates")


def test_switching_an_adapter_off_changes_the_cache_key(model, tokenizer, data, calls, tmp_path):
    model = get_peft_model(
        model, IA3Config(target_modules=["v_proj"], feedforward_modules=[], task_type="SEQ_2_SEQ_LM")
    )
    generate_candidates(model, tokenizer, data, 2, cache_dir=tmp_path, **SHORT)
    with model.disable_adapter():
        generate_candidates(model, tokenizer, data, 2, cache_dir=tmp_path, **SHORT)
    assert sum(calls) == 24
