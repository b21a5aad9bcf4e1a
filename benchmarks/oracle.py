"""Oracle labels by ROUGE against the same procedure on `rouge_score`, on one core.

.venv/bin/python benchmarks/oracle.py FILE_OF_DOCUMENTS_AND_SUMMARIES
"""

import argparse
import os
from functools import partial

import common
from rouge_score.rouge_scorer import RougeScorer

from hf_factsum import label_sentences, read_dataset
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import split


def match(sentences, reference, scorer=RougeScorer(["rouge1", "rouge2", "rougeL"])):  # noqa: B008
    taken = []
    for target in reference.texts[: len(sentences)]:
        free = [place for place in range(len(sentences)) if place not in taken]
        taken.append(max(free, key=lambda place: total(scorer, target, sentences[place])))
    return taken


def greedy(sentences, reference, scorer=RougeScorer(["rouge1", "rouge2"])):  # noqa: B008
    taken = []
    for _ in range(3):
        options = [taken, *(sorted([*taken, place]) for place in range(len(sentences)) if place not in taken)]
        best = max(options, key=lambda places: total(scorer, reference.text, " ".join(sentences[n] for n in places)))
        if best is taken:
            break
        taken = best
    return taken


def total(scorer, target, text):
    return sum(score.fmeasure for score in scorer.score(target, text).values())


def peer(oracle, rows, lang):
    """It splits sentences and detects languages with our code, so only ROUGE differs."""
    labels = []
    for row in rows:
        document = split(row["document"], lang or detect_language(row["document"]))
        taken = oracle(document.texts, split(row["summary"], document.lang))
        labels.append([int(place in taken) for place in range(len(document.spans))])
    return labels


def fastest(work):
    return min((common.timed(work, "cpu") for _ in range(3)), key=lambda pair: pair[1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--rows", type=int, default=300)
    args = parser.parse_args()
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    data = read_dataset(args.data)
    data = data.take(min(args.rows, len(data)))
    label_sentences(data.take(1))
    for oracle in (match, greedy):
        for lang in (None, "en"):
            expected, slow = fastest(partial(peer, oracle, data.to_list(), lang))
            found, fast = fastest(partial(label_sentences, data, oracle=oracle.__name__, lang=lang))
            same = sum(a == b for a, b in zip(expected, found["sentence_labels"][:], strict=True))
            print(
                f"{oracle.__name__}, lang={lang}: {1000 * slow / len(data):.1f} against {1000 * fast / len(data):.2f} "
                f"ms a document, {slow / fast:.1f} times; {same} of {len(data)} labelled the same"
            )


if __name__ == "__main__":
    main()
