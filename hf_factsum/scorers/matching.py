"""Finds the sentences of a document that say what a reference says."""

from collections.abc import Iterable, Sequence

import numpy as np

from hf_factsum.scorers.base import Scorer, Table
from hf_factsum.scorers.rouge import SharedGrams, measured, overlaps
from hf_factsum.text.words import words


def match_sentences(scorer: Scorer, tables: Sequence[Table]) -> list[list[int]]:
    """Each target takes its best sentence, or the next best if that is taken (Halama, 2023, section 7.3.1)."""
    return list(map(_assign, scorer.tables(tables)))


def _assign(rows: Iterable[Sequence[float]]) -> list[int]:
    taken: list[int] = []
    for row in rows:
        if free := [place for place in range(len(row)) if place not in taken]:
            taken.append(max(free, key=row.__getitem__))
    return taken


def greedy_sentences(reference: str, sentences: Sequence[str], most: int) -> list[int]:
    """Adds sentences while ROUGE-1 F + ROUGE-2 F against the whole reference rises (Liu and Lapata, 2019)."""
    tokens, target = list(map(words, sentences)), [words(reference)]
    grams = [SharedGrams(target, tokens, size) for size in (1, 2)]
    chosen: list[int] = []
    best = 0.0
    while len(chosen) < min(most, len(sentences)):
        scores = np.zeros(len(sentences))
        for each in grams:
            rest = each.targets[0]
            for gram in "".join(each.texts[place] for place in chosen):
                rest = rest.replace(gram, "", 1)
            hits = len(each.targets[0]) - len(rest) + overlaps([rest], each.sorted_texts)[0]
            sizes = each.sizes + sum(each.sizes[place] for place in chosen)
            scores += measured("fmeasure", hits, sizes, each.target_sizes[0])
        scores[chosen] = 0
        if scores.max() <= best:
            break
        best = scores.max()
        chosen.append(int(scores.argmax()))
    return chosen
