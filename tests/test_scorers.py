import json
import shutil
import unicodedata
from random import Random

import pytest
import torch
from conftest import judged, random_text
from rouge_score.rouge_scorer import RougeScorer
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hf_factsum import FactChecker, InputError, get_scorer, read_dataset
from hf_factsum.scorers.evidence import SourceIndex
from hf_factsum.text.sentences import sentence_spans

VARIANTS = ("rouge1", "rouge2", "rougeL", "rougeLsum")


@pytest.mark.parametrize("measure", ["fmeasure", "precision", "recall"])
def test_rouge_equals_rouge_score_on_english(measure):
    random, peer = Random(0), RougeScorer(VARIANTS)

    def lines():  # few distinct words, so that subsequences tie
        return "\n".join(
            " ".join(random.choices("abcde", k=random.randint(1, 9))) for _ in range(random.randint(1, 4))
        )

    pairs = [(lines(), lines()) for _ in range(300)] + [("", "a"), ("...", "a"), ("a", "a")]
    pairs += [(row["summary"], row["document"].replace(". ", ".\n")) for row in read_dataset("sample:en")]
    pairs = [pair for pair in pairs if "".join(pair).isascii()]
    summaries, references = zip(*pairs, strict=True)
    found = get_scorer("rouge", measure=measure).score(summaries, references=references)
    for key in VARIANTS:
        expected = [getattr(peer.score(reference, summary)[key], measure) for summary, reference in pairs]
        assert found[key] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("summary", "reference", "expected"),
    [
        ("Příliš žluťoučký kůň.", "příliš ŽLUŤOUČKÝ pes", (2 / 3, 1 / 2, 2 / 3)),
        (unicodedata.normalize("NFD", "žlutý kůň"), "žlutý\xa0kůň", (1, 1, 1)),
        ("být", "byt", (0, 0, 0)),
        ("मैं किताब पढ़ता हूँ", "मैं किताब लिखता हूँ", (3 / 4, 1 / 3, 3 / 4)),
        ("我喜欢猫。", "我喜欢狗", (3 / 4, 2 / 3, 3 / 4)),
    ],
)
def test_rouge_by_hand_in_other_scripts(summary, reference, expected):
    scores = get_scorer("rouge").score([summary], references=[reference])
    assert [scores[key][0] for key in VARIANTS[:3]] == pytest.approx(expected)
    assert scores["rouge"] == pytest.approx([sum(expected) / 3])


def test_bertscore_and_bertsource_equal_bert_score(peer, encoder_dir, tmp_path):
    # The peer cannot work with a tokenizer that states no maximum length.
    config = shutil.copytree(encoder_dir, tmp_path / "encoder") / "tokenizer_config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_max_length": 32}))
    random = Random(0)
    summaries, targets = ([random_text(random, 1, 25) for _ in range(12)] for _ in range(2))
    options = {"model_type": encoder_dir, "num_layers": 2}
    [(precision, recall, f1)] = peer(
        "bert_score", [{"summaries": summaries, "references": targets, **options, "model_type": str(config.parent)}]
    )
    found = get_scorer("bertscore", **options).score(summaries, references=targets)
    for key, expected in {"bertscore": f1, "bertscore_precision": precision, "bertscore_recall": recall}.items():
        assert found[key] == pytest.approx(expected, abs=1e-5)
    assert get_scorer("bertsource", **options)(summaries, targets) == pytest.approx(precision, abs=1e-5)


def test_bertsource_reads_the_whole_source_and_ignores_its_batch(encoder_dir):
    scorer = get_scorer("bertsource", model_type=encoder_dir, num_layers=0)
    padding = "city " * 299
    sources = [padding + "ann won the race", padding + "city " * 4, "ann"]
    scores = scorer(["ann won the race", "ann won the race", ""], sources)
    assert scores[0] > scores[1]
    assert scores[2] == 0
    assert scorer(["ann won the race"], sources[:1]) == pytest.approx(scores[:1], abs=1e-6)


def test_the_checker_gives_the_weakest_sentences_entailment(nli_dir):
    source = "Ann won the race. Bo lost a match. Cid left the city. Dee saw a prize."
    verdict = FactChecker("en", nli_dir, evidence=1).check(source, "Dee saw the prize. Bo lost.")
    model, tokenizer = (
        AutoModelForSequenceClassification.from_pretrained(nli_dir),
        AutoTokenizer.from_pretrained(nli_dir),
    )
    for sentence, premise in zip(verdict.sentences, ["Dee saw a prize.", "Bo lost a match."], strict=True):
        assert [source[start:end] for start, end in sentence.evidence] == [premise]
        with torch.no_grad():
            expected = model(**tokenizer(premise, sentence.text, return_tensors="pt")).logits.softmax(1)[0, 1]
        assert sentence.score == pytest.approx(float(expected), abs=1e-5)
    assert verdict.score == min(sentence.score for sentence in verdict.sentences)


@pytest.mark.parametrize("summary", ["", " ", "...", "?!"])
def test_a_summary_without_words_is_unsupported(nli_dir, summary):
    assert FactChecker(model=nli_dir).score([summary], ["Ann won."]) == {"factsum": [0], "supported": [0]}


def test_faithful_puts_supported_summaries_first_by_rouge(monkeypatch):
    entailed = {"Ann won the race.": 0.6, "Ann won.": 0.99, "Bo won the race.": 0.4, "Bo lost.": 0.1}
    monkeypatch.setattr(
        FactChecker, "_entailment", lambda *_: lambda pairs: [judged(entailed[claim]) for _, claim in pairs]
    )
    sources = ["Ann won the race today."] * 4
    for references in (["Bo won the race."] * 4, None):
        scores = get_scorer("faithful")(list(entailed), sources, references)
        assert scores == sorted(scores, reverse=True)
        assert scores[1] > 1
        assert scores[2:] == pytest.approx([0.4, 0.1])


def test_evidence_is_found_anywhere_even_without_full_stops():
    for filler in ("The weather was mild. ", "the weather was mild "):
        source = filler * 2000 + "Zdena sold 412 violins. " + filler * 500
        [(start, end)] = SourceIndex(source, "en").evidence("Zdena sold 412 violins.", 1)
        assert "412 violins" in source[start:end]
        assert end - start <= 600


@pytest.mark.parametrize(
    ("lang", "sentences", "separator"),
    [
        ("cs", ["Plk. Novák přišel 1. ledna, např. pěšky.", "Pak 😀 odešel."], " "),
        ("en", ["#Person1#: Hi there", "#Person2#: Hello"], "\r\n"),
        ("en", ["Dr. Low wrapped\nthe line.", "It cost $3.50."], "\n\n ... \n"),
    ],
)
def test_sentences(lang, sentences, separator):
    text = " " + separator.join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, lang)] == sentences


def test_bad_input_is_named(encoder_dir):
    rouge = get_scorer("rouge")
    for message, call in [
        ("needs `references`", lambda: rouge(["a"], ["a"])),
        ("2 summaries but 1 `references`", lambda: rouge(["a", "b"], references=["a"])),
        ("`summaries`, row 1", lambda: rouge(["a", None], references=["a", "b"])),
        ("`references`, row 0: the text is empty", lambda: rouge(["a"], references=[" "])),
        ("not one text", lambda: rouge("ab", references=["a", "b"])),
        ("Did you mean 'bertsource'", lambda: get_scorer("bert_source")),
        ("Did you mean 'num_layers'", lambda: get_scorer("bertsource", layers=2)),
        ("has 3 layers", lambda: get_scorer("bertsource", model_type=encoder_dir, num_layers=4)(["a"], ["a"])),
        ("no trained weights for classifier", lambda: FactChecker(model=encoder_dir).check("a", "a")),
    ]:
        with pytest.raises(InputError, match=message):
            call()
