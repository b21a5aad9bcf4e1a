"""Sentences, with their offsets."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex
import sentencex

from hf_factsum.text.language import detect_language

_LONGEST = 600  # characters; text without full stops is taken in pieces of this size
_WRAP_WIDTHS, _FULL_LINE = range(50, 121), 0.75
# Tokenized text has a detached full stop, which sentencex passes over before a small letter.
_DETACHED_STOP = regex.compile(r" \.(?= \p{L})")
_HAS_WORD = regex.compile(r"[\p{L}\p{N}]")
_SPEAKER = regex.compile(r"\s*\w+: ")
# Abbreviations that sentencex takes for the end of a sentence.
_ABBREVIATION = regex.compile(r"\b(?:mjr|plk|pplk|kpt|npor|nprap|pprap|approx)\.$", regex.I)


class Span(NamedTuple):
    start: int
    end: int


class Sentences(NamedTuple):
    """A text in sentences."""

    text: str
    lang: str
    spans: list[Span]

    @property
    def texts(self) -> list[str]:
        return [self.text[start:end] for start, end in self.spans]


def split(text: str, lang: str | None = None) -> Sentences:
    """Any sentence that is too long for a model comes in pieces."""
    lang, pieces = lang or detect_language(text), []
    for span in sentence_spans(text, lang):
        while span.end - span.start > _LONGEST:
            start, stop = span
            middle = start + min(_LONGEST, (stop - start) // 2 + 40)  # leaves no scrap at the end
            space = text.rfind(" ", start + _LONGEST // 3, middle)
            pieces.append(Span(start, space if space > 0 else middle))
            span = Span(pieces[-1].end + (space > 0), stop)
        pieces.append(span)
    return Sentences(text, lang, pieces)


def sentence_spans(text: str, lang: str) -> list[Span]:
    """Where each sentence stands, without the space around it. Pieces with no letter or digit are left out."""
    spans: list[Span] = []
    detached = (match.end() for match in _DETACHED_STOP.finditer(text)) if " . " in text else ()
    flat = text.replace("\n", " ").replace("\r", " ")
    for left, right in pairwise([0, *sorted([*_line_ends(text), *detached]), len(text)]):
        carries_on = False
        for piece in sentencex.get_sentence_boundaries(lang, flat[left:right]):
            start = left + piece["start_index"]
            raw = flat[start : left + piece["end_index"]].rstrip()
            if raw[:1].isalnum() or _HAS_WORD.search(raw):
                end = start + len(raw)
                spans.append(Span(spans.pop().start if carries_on else end - len(raw.lstrip()), end))
                carries_on = _ABBREVIATION.search(raw[-8:]) is not None
    return spans


def _line_ends(text: str) -> Iterator[int]:
    """A line break ends a sentence (dialogue turns, highlights), unless the sentence plainly goes on."""
    lines = text.split("\n")
    cased = not text.islower()
    goes_on = [
        after.lstrip()[:1].islower() and line.rstrip()[-1:] not in ".!?" and not _SPEAKER.match(after)
        for line, after in pairwise(lines)
    ]
    # Text that is wrapped at a fixed width goes on only after full lines, and there whatever letter comes next.
    width = max(map(len, lines))
    full = [len(line) >= _FULL_LINE * width for line in lines]
    wrapped = width in _WRAP_WIDTHS and any(goes_on) and all(full[n] for n, on in enumerate(goes_on) if on)
    end = 0
    for number, line in enumerate(lines[:-1]):
        end += len(line) + 1
        if not (full[number] if wrapped else goes_on[number] and cased):
            yield end
