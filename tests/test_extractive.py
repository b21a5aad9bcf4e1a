"""Labels, selection, the baselines and rewrite pairs."""

import math
from collections import Counter
from random import Random

import networkx
import pytest
from conftest import judged, random_text
from datasets import Dataset
from rouge_score.rouge_scorer import RougeScorer

from hf_factsum import FactChecker, InputError, Summarizer, build_rewrite_pairs, get_scorer, label_sentences
from hf_factsum.extractive.selection import Selection
from hf_factsum.extractive.text_rank import text_rank
from hf_factsum.scorers.base import Scorer, Table
from hf_factsum.text.sentences import split

NAMES = ("rouge1", "rouge2", "rougeL")


@pytest.fixture
def noisy():
    random = Random(3)

    def text(count):
        return "\n".join(random_text(random, 1, 9).capitalize() for _ in range(count))

    return Dataset.from_list([{"article": text(1 + row % 9), "highlights": text(1 + row % 4)} for row in range(60)])


def picked(data):
    return [{place for place, label in enumerate(row) if label} for row in data["sentence_labels"]]


def test_the_thesis_oracle_equals_one_on_rouge_score(noisy):
    peer, expected = RougeScorer(NAMES), []
    for row in noisy:
        free, taken = dict(enumerate(row["article"].split("\n"))), set()
        for target in row["highlights"].split("\n")[: len(free)]:
            scores = {n: sum(each.fmeasure for each in peer.score(target, text).values()) for n, text in free.items()}
            best = next(n for n in free if scores[n] > max(scores.values()) - 1e-9)
            taken.add(best)
            del free[best]
        expected.append(taken)
    assert picked(label_sentences(noisy)) == expected


def test_the_greedy_oracle_equals_a_plain_one(noisy):
    def gain(lines, reference):
        def grams(texts, size):
            rows = [text.lower().replace(".", "").split() for text in texts]
            return Counter(tuple(row[n : n + size]) for row in rows for n in range(len(row) - size + 1))

        pairs = [(grams(lines, size), grams([reference], size)) for size in (1, 2)]
        return sum(2 * (a & b).total() / max(1, a.total() + b.total()) for a, b in pairs)

    expected = []
    for row in noisy:
        lines, chosen = row["article"].split("\n"), []
        for _ in range(3):
            options = [chosen, *([*chosen, n] for n in range(len(lines)) if n not in chosen)]
            chosen = max(options, key=lambda places: gain([lines[n] for n in places], row["highlights"]))
        expected.append(set(chosen))
    assert picked(label_sentences(noisy, oracle="greedy")) == expected


@pytest.mark.parametrize("name", ["rouge", *NAMES, "rougeLsum", "rouge_raw"])
@pytest.mark.parametrize("measure", ["fmeasure", "precision", "recall"])
def test_a_table_of_rouge_equals_its_pairs(name, measure):
    random, scorer = Random(4), get_scorer(name, measure=measure)
    texts = [random_text(random, 0, 12) for _ in range(12)] + ["Žluťoučký kůň, kůň.", "kůň"]
    tables = [Table(texts[-5:], texts), Table(texts[:1], []), Table([], texts)]
    assert scorer.tables(tables) == Scorer.tables(scorer, tables)


def test_labels_by_any_scorer_and_on_a_users_sentences(articles, encoder_dir):
    expected = [[int(text.startswith("Ann")) for text in split(text).texts] for text in articles["document"]]
    for by in ("rouge", get_scorer("bertscore", model_type=encoder_dir)):
        assert label_sentences(articles, by)["sentence_labels"][:] == expected
    own = Dataset.from_list([{"document": "a b; c d", "summary": "a", "document_sentences": ["a b;", "c dd"]}])
    assert picked(label_sentences(own, lambda summaries, *_: list(map(len, summaries)))) == [{0}]
    with pytest.raises(InputError, match="defined by ROUGE"):
        label_sentences(articles, "bertscore", oracle="greedy")


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (Selection(), [0, 2, 3]),
        (Selection(2, block_trigrams=False), [1, 3]),
        (Selection(max_words=7), [2, 3]),
        (Selection(1, max_words=2), [2]),
        (Selection(9), [0, 2, 3]),
    ],
)
def test_selection_by_hand(selection, expected):
    sentences = ["Bo lost the last match.", "Then ANN won the prize.", "Cid left.", "Ann won the race.", "Cid left!"]
    assert selection.pick(sentences, [3, 1, 0, 2, 4]) == expected


def test_text_rank_equals_networkx():
    random, vocabulary = Random(5), ["apple", "bread", "cider", "dough", "eagle", "flute", "grape"]
    sets = list({frozenset(random.sample(vocabulary, random.randint(3, 5))): None for _ in range(9)})
    graph = networkx.Graph()
    for a, one in enumerate(sets):
        for b, other in enumerate(sets[:a]):
            graph.add_edge(a, b, weight=len(one & other) / (math.log(len(one) + 1) + math.log(len(other) + 1)))
    expected = networkx.pagerank(graph, tol=1e-12)
    ranks = text_rank([f"The {' '.join(sorted(each))}." for each in sets], "en")
    assert ranks == pytest.approx([len(sets) * expected[n] for n in range(len(sets))])


CZECH = ["Plk. Novák přijel 1. ledna do Brna.", "Řešil např. dopravu.", "Večer odjel."]
DIALOGUE = ["#Person1#: Is the shop open", "#Person2#: It opens at nine."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [(" ".join(CZECH), CZECH[:2]), ("\r\n".join(DIALOGUE * 2), DIALOGUE), (" Only this. ", ["Only this."])],
)
def test_first_gives_exact_sentences_with_offsets(text, expected):
    result = Summarizer("lead-2")(text)
    assert [text[start:end] for start, end in result.spans] == expected == result.text.split("\n")
    assert (result.outcome, result.supported) == ("extracted", True)


def test_baselines_on_awkward_documents():
    key = "The council approved new flats near the station after the vote."
    filler = "Cookies improve things. " * 3300
    text = f"The council met. {filler} New flats are rare. The station is old. The vote was close. {key}"
    assert Summarizer("TextRank", num_sentences=1)(text).text == key
    assert Summarizer("oracle")(text, "Flats near the station were approved.").text == key
    for name in ("first", "textrank"):
        assert 0 < len(Summarizer(name)("and the words go on " * 2000).text) < 2000
    nothing = Summarizer("first", max_words=2)([text, "", None, "..."])
    assert [(each.text, each.outcome) for each in nothing] == [("", "empty")] * 4
    assert [each.note for each in nothing[::3]] == ["No sentence fits in 2 words.", "The document has no words."]
    with pytest.raises(InputError, match="needs reference"):
        Summarizer("oracle")(text)


def test_rewrite_pairs_by_hand(monkeypatch):
    document = "Ann won. Bo lost. Dee slept. So Bo lost again. Then Ann won gold."
    rows = [{"text": document, "abstract": "Gold for Ann. Dee slept. More."}, {"text": "Short.", "abstract": None}]
    data = Dataset.from_list(rows[::-1])
    lead = {"document": "So Bo lost again. Then Ann won gold.", "summary": "Ann won. Bo lost.", "strategy": "lead"}
    reference = {"document": "Dee slept. Then Ann won gold.", "summary": "Gold for Ann. Dee slept."}
    both = [reference | {"strategy": "reference", "source_row": 1}, lead | {"source_row": 1}]
    assert build_rewrite_pairs(data, share=1, num_sentences=2).to_list() == both

    def answer(pairs):
        return [judged(0.1 if "Gold" in claim else 0.9) for _, claim in pairs]

    monkeypatch.setattr(FactChecker, "_entailment", lambda *_: answer)
    assert build_rewrite_pairs(data, FactChecker("en", fast=True), num_sentences=2).to_list() == both[1:]
    with pytest.raises(InputError, match="No row gives a pair"):
        build_rewrite_pairs(data, num_sentences=4)


def test_the_best_fifth_of_the_pairs_is_kept(articles):
    everything, kept = build_rewrite_pairs(articles, share=1), build_rewrite_pairs(articles)
    scores = [sorted(get_scorer("rouge")(each["summary"], references=each["document"])) for each in (everything, kept)]
    assert (len(everything), scores[1]) == (40, scores[0][-8:])
