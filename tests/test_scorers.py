import textwrap
import unicodedata
from random import Random

import numpy as np
import pytest
from conftest import judged
from datasets import Dataset
from rouge_score.rouge_scorer import RougeScorer

from hf_factsum import FactChecker, InputError, get_scorer, read_dataset
from hf_factsum.scorers import calibration
from hf_factsum.scorers.base import Scorer, means
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.text.sentences import sentence_spans, split
from hf_factsum.text.words import words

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


def test_the_ascii_setting_equals_rouge_score_on_any_text():
    pairs = [(row["summary"], row["document"]) for lang in ("en", "cs") for row in read_dataset(f"sample:{lang}")]
    pairs.append(("Café £5 İ K—naïve’s", "cafe 5 i k na ve s"))
    found = get_scorer("rouge_raw", tokens="ascii").score([s for s, _ in pairs], references=[r for _, r in pairs])
    expected = [RougeScorer(VARIANTS).score(reference, summary) for summary, reference in pairs]
    for key in VARIANTS:
        assert found[key] == pytest.approx([row[key].fmeasure for row in expected], abs=1e-12)


def test_rouge_raw_counts_punctuation():
    assert get_scorer("rouge_raw")(["Ano, kůň."], references=["ano kůň."]) == pytest.approx([6 / 7])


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


def test_faithful_by_hand(monkeypatch):
    entailed = {"Ann Lee won a race.": 0.6, "Ann won.": 0.99, "Lee lost the race.": 0.4}
    monkeypatch.setattr(
        FactChecker, "_entailment", lambda *_: lambda pairs: [judged(entailed[claim]) for _, claim in pairs]
    )
    monkeypatch.setattr(calibration, "WEIGHTS", {})  # the one model's own probability
    summaries, sources = [*entailed, "Zed wins, wins 9 times."], ["Today Ann Lee won the race."] * 4
    scores = get_scorer("faithful", lang="en").score(summaries, sources, ["Lee lost the race."] * 4)
    # The tier, the checker, ROUGE, length, names, copying, and repeats.
    assert scores["faithful"] == pytest.approx(
        [
            6 + 0.6 + 2 * (4 / 9 + 0 + 4 / 9) / 3 + 0.5 + 0.45 * 3 / 4 - 0.35 * 2 / 4,
            6 + 0.8 + 0 + 0.5 * 2 / 4 + 0.45 * 3 / 4 - 0,
            0 + 0.4 + 2 + 0.5 + 0.45 * 3 / 4 - 0.35 / 3,
            0 + 0 + 0 + 0.5 + 0 - 0 - 1 / 5,  # the source has no 9, so no model is asked
        ]
    )
    assert scores["supported"] == [1, 1, 0, 0]
    alone = get_scorer("faithful", lang="en")(summaries, sources)
    assert alone == sorted(alone, reverse=True)


def test_faithful_puts_neither_a_stub_nor_a_loop_first(monkeypatch):
    monkeypatch.setattr(FactChecker, "_entailment", lambda *_: lambda pairs: [judged(0.99)] * len(pairs))
    monkeypatch.setattr(calibration, "WEIGHTS", {})
    summaries = ["Ann Lee won a race in the city.", "Ann Lee won a race in town.", "Ann won the race. " * 3]
    scores = get_scorer("faithful", lang="en").score(summaries, ["Today Ann Lee won the race in the city."] * 3)
    assert scores["supported"] == [1, 1, 0]
    assert [score > 5 for score in scores["faithful"]] == [True, False, False]  # 8 of the usual 20 words are enough


@pytest.mark.parametrize(
    ("lang", "sentences", "separator"),
    [
        ("cs", ["Plk. Novák přišel 1. ledna, např. pěšky.", "Pak 😀 odešel."], " "),
        ("en", ["#Person1#: Hi there", "#Person2#: Hello"], "\r\n"),
        ("en", ["it is tokenized .", "so is this ."], " "),
        ("en", ["ann: are you there", "bo: yes", "Ann: good"], "\n"),
        ("en", ["a line for each sentence", "all in small letters"], "\n"),
        (
            "en",
            [f"{name} sales rose in the last quarter of this long year" for name in ("Tablets", "iPhone", "Laptop")],
            "\n",
        ),
        ("cs", ["Stalo se to 6. června a 18. února.", "Čekal."], " "),
        ("cs", ["Hrál za 1. FC Slovácko.", "Pak odešel."], " "),
        ("en", ["One line ends here.", "eBay starts the next."], "\n"),
        (
            "en",
            [textwrap.fill("Councillor Anna Marsh met Tom Reed and " * 9 + "left.", 60), "Then it rained."],
            "\n\n",
        ),
        ("en", ["Dr. Low wrapped\nthe line.", "It cost $3.50."], "\n\n ... \n"),
    ],
)
def test_sentences(lang, sentences, separator):
    text = " " + separator.join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, lang)] == sentences


def test_long_runs_of_space_give_no_blank_pieces():
    assert split("Ann won" + " " * 1500 + "the race" + " -" * 900 + ".", "en").texts[0] == "Ann won"
    assert all(words(text) for text in split("Ann" + " " * 1500 + "won" + " -" * 900, "en").texts)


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
        ("no trained weights for classifier", lambda: FactChecker(model=encoder_dir).check("a", "b")),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_shared_keys_are_kept_apart_and_references_may_be_arrays():
    scorers = [get_scorer("rouge1"), get_scorer("rouge1", against="sources")]
    assert means(scorers, ["a"], ["a"], [np.array(["b", "c"], object)]) == {"rouge1": 0, "rouge1_2": 1}


def test_rows_that_share_a_source_are_scored_together():
    shards = []

    class Length(Scorer):
        keys = ("length",)

        def compute(self, summaries, sources, references):
            shards.append(sources)
            return {"length": list(map(len, summaries))}

        def rows_at_a_time(self):
            return 2

    data = Dataset.from_dict({"summary": ["a", "bb", "ccc", "dddd"], "document": ["x", "y", "x", "y"]})
    assert score_dataset(data, Length(), "summary", "document", None, name="") == {"length": [1, 2, 3, 4]}
    assert shards == [["x", "x"], ["y", "y"]]
