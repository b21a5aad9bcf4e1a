import io
import json
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import torch
import transformers
from conftest import judged
from peft import LoraConfig

from hf_factsum import (
    BrioTrainer,
    BrioTrainingArguments,
    FactChecker,
    InputError,
    InputFormat,
    Summarizer,
    read_dataset,
)
from hf_factsum.cli.main import main
from hf_factsum.seq2seq.input_format import Source
from hf_factsum.summarizer import writer
from hf_factsum.summarizer.known_names import KnownNames, Vocabulary
from hf_factsum.summarizer.writer import Writer

SOURCE = "Ann won the race on Sunday. Bo lost a match. Cid left the city."
SHORT = {"max_new_tokens": 8}


@pytest.fixture
def asked(monkeypatch):
    """The checker supports what does not say `never`. Holds the claims that it was asked about."""
    claims = []

    def answer(pairs):
        claims.extend(claim for _, claim in pairs)
        return [judged(0.01 if "never" in claim else 0.99) for _, claim in pairs]

    monkeypatch.setattr(FactChecker, "_entailment", lambda *_: answer)
    return claims


@pytest.fixture
def guarded(monkeypatch, model_dir, asked):
    def guarded(candidates, source=SOURCE, **options):
        write = candidates if callable(candidates) else lambda _: candidates
        monkeypatch.setattr(Writer, "write", lambda _, texts, *__: list(map(write, texts)))
        return Summarizer(model_dir, checker={"fast": True}, lang="en", **options)(source)

    return guarded


def test_the_most_likely_supported_candidate_wins_and_no_more_are_checked(guarded, asked):
    result = guarded(["Zelenka won.", "Ann won. Bo never lost.", "Ann won. Bo lost.", "Cid left."])
    assert (result.text, result.outcome, result.supported) == ("Ann won. Bo lost.", "supported", True)
    assert asked == ["Ann won.", "Bo never lost.", "Bo lost."]
    assert result.verdict == FactChecker("en", fast=True).check(SOURCE, result.text)


def test_unsupported_sentences_are_dropped(guarded):
    result = guarded(["Ann never won. She won the race on Sunday.", "Bo lost. Cid never left. Ann won."])
    assert (result.text, result.outcome, result.dropped) == ("Bo lost.\nAnn won.", "trimmed", ["Cid never left."])


@pytest.mark.parametrize(
    ("candidates", "expected"), [(["Cid never left.", "Bo won 9."], "Cid left the city."), ([""], SOURCE[:27])]
)
def test_it_falls_back_to_the_nearest_source_sentence(guarded, candidates, expected):
    result = guarded(candidates)
    assert (result.text, result.outcome, result.supported) == (expected, "fallback", True)
    assert [SOURCE[start:end] for start, end in result.spans] == [expected]


def test_the_guard_covers_the_rewriter(guarded):
    read = []
    result = guarded(lambda text: read.append(text) or ["Ann never won."], extractor="lead-2")
    assert read == ["Ann won the race on Sunday. Bo lost a match."]
    assert (result.text, result.outcome) == ("Ann won the race on Sunday.\nBo lost a match.", "fallback")


@pytest.mark.parametrize("filler", ["Bo lost a match today. ", "bo lost a match today ", "bo\u2011lost\u2011"])
@pytest.mark.parametrize("guard", [True, False])
def test_a_long_document_is_read_whole_in_parts_that_fit(guarded, tokenizer, filler, guard):
    source, read = filler * 2000 + "Ann won the race.", []

    def write(text):
        read.append(text)
        return ["Ann won." if text.endswith("race.") else "Bo lost."]

    result = guarded(write, source, guard=guard)
    assert "".join("".join(read).split()) == "".join(source.split())
    assert max(len(tokenizer.encode(text)) for text in read) <= 64
    assert (result.text, result.parts) == ("Bo lost.\nAnn won.", len(read))


def test_without_the_guard_it_is_the_stock_output(model, tokenizer, data):
    model.generation_config.update(num_beams=3, min_length=7)
    results = Summarizer(model, tokenizer, guard=False, **SHORT)(data["document"])
    for text, result in zip(data["document"], results, strict=True):
        ids = model.generate(torch.tensor([tokenizer.encode(text)]), min_length=0, **SHORT)
        assert (result.text, result.verdict) == (tokenizer.decode(ids[0], skip_special_tokens=True), None)


def test_candidates_are_ordered_by_the_models_likelihood(model, tokenizer, data):
    own = Summarizer(model, tokenizer, num_candidates=6, do_sample=True, temperature=5.0, **SHORT).writer
    for text, candidates in zip(data["document"], own.write(data["document"], own.input_format), strict=True):
        ids = torch.tensor([tokenizer.encode(text)])
        losses = [model(ids, labels=torch.tensor([tokenizer.encode(each)])).loss.item() for each in candidates]
        assert len(losses) > 1
        assert losses == pytest.approx(sorted(losses), abs=1e-4)


def test_a_name_or_number_that_the_source_lacks_cannot_start():
    texts = ["</s>", "won", ".", "Zelenka", "Nov", "Police", "40", "41"]
    tokenizer = Mock(
        batch_decode=lambda ids, **_: [texts[each] for [each] in ids], all_special_ids=[0], __len__=lambda _: 8
    )
    sources = [Source([], "Novak won 40", False), Source([3], "police", False)]
    steer = KnownNames(Vocabulary(tokenizer, 8), sources)
    scores = steer(torch.tensor([[1], [2], [1], [0]]), torch.zeros(4, 8))  # two hypotheses for each source
    assert [[text for text, score in zip(texts, row, strict=True) if score < 0] for row in scores] == [
        ["Zelenka", "Police", "41"],
        ["Zelenka", "41"],
        ["Nov", "40", "41"],
        ["Nov", "40", "41"],
    ]


def test_results_depend_on_neither_batch_nor_order(model_dir, nli_dir, articles):
    summarizer = Summarizer(model_dir, checker={"model": nli_dir}, num_candidates=4, **SHORT)
    texts = ["", *articles["document"][:6]]
    alone = [(each.text, each.outcome) for each in map(summarizer, texts)]
    assert [(each.text, each.outcome) for each in summarizer(texts[::-1])][::-1] == alone


@pytest.mark.parametrize("extractor", ["textrank", "trained"])
def test_extract_then_rewrite_is_one_folder(model, tokenizer, extractor_dir, articles, tmp_path, extractor):
    extractor, texts = extractor_dir if extractor == "trained" else extractor, articles["document"][:4]
    summarizer = Summarizer(model, tokenizer, extractor=extractor, num_sentences=2, guard=False, num_beams=2, **SHORT)
    expected = summarizer(texts)
    assert [len(each.spans) for each in expected] == [2] * 4
    summarizer.save_pretrained(tmp_path)
    assert model.generation_config.num_beams is None
    assert Summarizer.from_pretrained(tmp_path, guard=False)(texts) == expected
    piped = transformers.pipeline("factual-summarization", model=str(tmp_path))(texts, guard=False)
    assert [each["summary_text"] for each in piped] == [each.text for each in expected]
    Summarizer(model, tokenizer).save_pretrained(tmp_path)
    assert Summarizer.from_pretrained(tmp_path).extractor is None


def test_an_adapter_keeps_its_format_in_the_pipeline_and_is_saved_whole(model_dir, data, tmp_path):
    options = {"ranking_weight": 0, "max_steps": 1, "prefix": "summarize : ", "max_target_tokens": 4}
    args = BrioTrainingArguments(str(tmp_path / "adapter"), use_cpu=True, **options)
    trainer = BrioTrainer(model_dir, args, train_dataset=data, peft_config=LoraConfig(target_modules=["q_proj"]))
    trainer.save_model()
    expected = Summarizer(tmp_path / "adapter", guard=False)(SOURCE).text
    [piped] = transformers.pipeline("factual-summarization", model=str(tmp_path / "adapter"))(SOURCE, guard=False)
    assert piped["summary_text"] == expected
    for file in (tmp_path / "adapter").glob("tokenizer*"):
        file.unlink()
    assert len(Summarizer(tmp_path / "adapter", guard=False)(SOURCE).text) > len(expected)

    others = [Path(model_dir, name) for name in ("model_backup.safetensors", "extractor/model.safetensors")]
    for file in others:
        file.parent.mkdir(exist_ok=True)
        file.touch()
    Summarizer(trainer.model, trainer.processing_class, max_new_tokens=9).save_pretrained(model_dir)
    assert Summarizer(model_dir, guard=False, max_length=5)(SOURCE).text == expected
    assert all(file.exists() for file in others)


def test_a_sentence_that_the_token_limit_broke_off_is_dropped(model, tokenizer, monkeypatch):
    monkeypatch.setattr(writer, "generate_texts", lambda *_: [["Ann won. Bo lost the", "Ann won. Bo"]])
    own = Summarizer(model, tokenizer, max_new_tokens=7).writer
    assert set(own.write([SOURCE], own.input_format)[0]) == {"Ann won.", "Ann won. Bo"}


def test_the_pipeline_takes_an_extractive_model(extractor_dir):
    [result] = transformers.pipeline("factual-summarization", model=extractor_dir, num_sentences=1)(SOURCE)
    assert (result["summary_text"], result["supported"]) == (
        Summarizer(extractor_dir, num_sentences=1)(SOURCE).text,
        True,
    )


def test_mistakes_are_named(model_dir, data):
    for call, message in [
        (lambda: Summarizer(model_dir, num_beam=2), "Did you mean 'num_beams'"),
        (lambda: Summarizer(model_dir, num_sentences=2), "max_new_tokens"),
        (lambda: Summarizer(model_dir, num_candidates=0), "at least 1"),
        (lambda: Summarizer(model_dir, input_format=InputFormat(max_source_tokens=99)), "only 64"),
        (lambda: Summarizer(model_dir, num_candidates="x"), "cannot be 'x'"),
        (lambda: Summarizer(model_dir, num_beams="four"), "whole number"),
        (lambda: Summarizer("first", num_beams=2), "writes none"),
        (lambda: Summarizer("first", lang="Czech"), "ISO 639"),
        (lambda: Summarizer("first")(data), "Pass one column"),
        (lambda: Summarizer("first")(["A.", 7]), "row 1: expected text"),
        (lambda: Summarizer("oracle")(["A."], []), "1 `texts` but 0 `references`"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda *words: (main(list(words)), *capsys.readouterr())


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.parquet"])
def test_the_output_feeds_score_and_check_with_an_empty_document(command, model_dir, asked, output):
    rows = [
        {"id": "007", "article": SOURCE, "highlights": "Ann won.", "other": "x"},
        {"id": "008", "article": None, "highlights": None, "other": "y"},
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert command("summarize", "in.jsonl", "--model", model_dir, "--set=max_new_tokens=5", "-o", output)[0] == 0
    written = read_dataset(output)
    assert written.column_names[:5] == ["id", "article", "reference", "other", "summary"]
    assert (written[0]["reference"], written[0]["id"], bool(written[0]["summary"])) == ("Ann won.", "007", True)
    assert (written[1]["summary"], written[1]["summary_note"]) == ("", "The document is empty.")
    status, printed, _ = command("check", output, "--json", "-o", "checked.jsonl", "--html", "page.html")
    assert (status, json.loads(printed)["supported"]) == (0, 0.5)
    assert command("score", output, "--metric", "rouge_raw", "factsum", "-o", "scored.jsonl")[0] == 0
    status, _, errors = command("summarize", output, "--model", "first", "-o", "again.jsonl")
    assert (status, "already has" in errors) == (2, True)


def test_a_spreadsheet_keeps_its_rows_and_offsets(command):
    Path("in.csv").write_text('body\n"- Ann won. Bo lost."\n""\n"\'=Cid left."\n')
    assert command("summarize", "in.csv", "--document-column", "body", "--model", "lead-1", "-o", "out.csv")[0] == 0
    rows = read_dataset("out.csv")
    assert rows["summary"][:] == ["Ann won.", "", "=Cid left."]
    assert (rows[0]["document"], rows[0]["summary_spans"]) == ("- Ann won. Bo lost.", "[[2, 10]]")
    assert "'=Cid" in Path("out.csv").read_text()


def test_a_text_a_file_a_folder_and_standard_input(command, monkeypatch):
    Path("my texts/more").mkdir(parents=True)
    Path("my texts/a.txt").write_text(SOURCE + "\r\n", encoding="utf-8-sig")
    Path("my texts/more/b.md").write_text("Dee \x1b[31msaw it. Eve too.")
    Path("my texts/more/c.txt").write_text("")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SOURCE.encode("utf-8-sig"))))
    for name in (SOURCE, SOURCE * 99, "my texts/a.txt", "-"):
        assert command("summarize", name, "--model", "lead-1")[:2] == (0, "Ann won the race on Sunday.\n")
    _, printed, _ = command("summarize", "my texts", "--model", "lead-1", "--json")
    rows = [(row["id"], row["summary_outcome"]) for row in json.loads(printed)["rows"]]
    assert rows == [("a.txt", "extracted"), ("more/b.md", "extracted"), ("more/c.txt", "empty")]
    assert "\x1b" not in command("summarize", "my texts", "--model", "first")[1]
    assert "no such file" in command("summarize", "my very own lost text.txt", "--model", "first")[2]
