"""Sentences, with their offsets."""

from typing import NamedTuple

import regex
import sentencex

# A line break ends a sentence (dialogue turns, highlights) unless the next line carries on in lower case. So
# does the detached full stop of tokenized text, which sentencex passes over before a small letter.
_PARAGRAPH = regex.compile(r"(?:[^\n]|\n(?=[ \t]*\p{Ll}))+?(?:(?<= \.)(?= \p{L})|(?=\n(?![ \t]*\p{Ll}))|\Z)")
_HAS_WORD = regex.compile(r"[\p{L}\p{N}]")
# Abbreviations that sentencex takes for the end of a sentence.
_ABBREVIATION = regex.compile(r"\b(?:mjr|plk|pplk|kpt|npor|nprap|pprap|approx)\.$", regex.I)


class Span(NamedTuple):
    start: int
    end: int


def sentence_spans(text: str, lang: str) -> list[Span]:
    """Where each sentence stands, without the space around it. Pieces with no letter or digit are left out."""
    spans: list[Span] = []
    for paragraph in _PARAGRAPH.finditer(text):
        carries_on = False
        for piece in sentencex.get_sentence_boundaries(lang, paragraph[0].replace("\n", " ").replace("\r", " ")):
            raw = paragraph[0][piece["start_index"] : piece["end_index"]]
            if _HAS_WORD.search(raw):
                offset = paragraph.start() + piece["start_index"]
                start = spans.pop().start if carries_on else offset + len(raw) - len(raw.lstrip())
                spans.append(Span(start, offset + len(raw.rstrip())))
                carries_on = bool(_ABBREVIATION.search(raw.rstrip()[-8:]))
    return spans
