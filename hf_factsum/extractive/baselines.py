"""Extractors that need no training."""

import sys
from collections.abc import Sequence

import regex

from hf_factsum.errors import InputError
from hf_factsum.extractive.labels import oracle_sentences
from hf_factsum.extractive.selection import Extractor, Selection, best_first
from hf_factsum.extractive.text_rank import text_rank
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.text.sentences import Sentences


class First(Extractor):
    """The opening sentences."""

    name, gaps = "first", False

    def __init__(self, num_sentences: int | None = None) -> None:
        self.selection = Selection(num_sentences, block_trigrams=False)

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        return [list(range(len(document.spans))) for document in documents]


class TextRank(Extractor):
    """The sentences that share most with the others."""

    name = "textrank"

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        return [best_first(text_rank(document.texts, document.lang)) for document in documents]


class Oracle(Extractor):
    """Each reference sentence's best match by mean ROUGE: a ceiling to compare with, since it reads the reference."""

    name, selection = "oracle", Selection(sys.maxsize, block_trigrams=False)

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        if references is None:
            raise InputError("The oracle needs reference summaries.")
        texts, langs = [each.texts for each in documents], [each.lang for each in documents]
        return oracle_sentences(texts, list(references), langs, Rouge(), "match")

    def note(self, document: Sentences, order: list[int]) -> str:
        return "" if order else "The reference is empty."


def baseline(name: str) -> Extractor | None:
    """The baseline of that name, in any case. `lead-2` is `first` with two sentences."""
    if lead := regex.fullmatch(r"(?:lead|first)-(\d+)", name.lower()):
        return First(int(lead[1]))
    return next((kind() for kind in (First, TextRank, Oracle) if kind.name == name.lower()), None)
