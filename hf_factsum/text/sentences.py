"""Sentences, with their offsets."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import regex
import sentencex

from hf_factsum.text.language import detect_language
from hf_factsum.text.words import spaced

LONGEST = 600  # characters; text without full stops is taken in pieces of this size
_WRAP_WIDTHS, _FULL_LINE = range(50, 121), 0.75
# Tokenized text has a detached full stop, which sentencex passes over before a small letter.
_DETACHED_STOP = regex.compile(r" \.(?= \p{L})")
_HAS_WORD = regex.compile(r"[\p{L}\p{N}]")
_FULL_STOP = regex.compile(r"[.!?](?!\w)")
_NO_SPACE = regex.compile(r"\S")
SPEAKER = regex.compile(r"\s*\w+: ")
# What sentencex takes for the end of a sentence: titles and ranks, and Czech ordinals (za 1. FC Brno).
_TITLES = "mr mrs ms dr prof approx cllr sgt supt insp det lt capt cpl pte adm"
_CZECH_TITLES = """mjr plk pplk kpt npor por ppor prap nprap pprap rtm stržm nstržm gen genmjr genpor ing mgr bc
mudr judr phdr rndr mvdr paeddr doc sv tzv"""
_ABBREVIATION = regex.compile(rf"\b(?:{'|'.join(_TITLES.split())}) ?\.$", regex.I)
_CZECH_ABBREVIATION = regex.compile(
    rf"\b(?:{'|'.join((_TITLES + ' ' + _CZECH_TITLES).split())}"
    r"|(?:do|ke?|na|od?|po|pro|proti|při|se?|u|ve?|z[ae]?|že)\s\d\d?)\.$",
    regex.I,
)
# It goes on before a small letter only if that is ASCII (6. června).
_SMALL_ACCENTED = regex.compile(r"\.\s*(?![a-z])\p{Ll}")
_UNFINISHED = regex.compile(r"(?:,|\b(?:a|an|and|by|for|from|not|of|that|the|with|aby|že))\s*$")
_LIST_MARKER = regex.compile(r"^[ \t]*(?:[-*•–]|(\d\d?)[.)])[ \t]+", regex.M)
_LATER_MARKER = regex.compile(r"\n[ \t]*[-*•–\d]")  # much faster to rule out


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
        while span.end - span.start > LONGEST:
            start, stop = span
            middle = start + min(LONGEST, (stop - start) // 2 + 40)  # leaves no scrap at the end
            space = start + spaced(text[start:middle]).rfind(" ", LONGEST // 3)
            cut = space if space > start else middle
            if _HAS_WORD.search(text, start, cut):
                pieces.append(Span(start, start + len(text[start:cut].rstrip())))
            span = Span(_NO_SPACE.search(text, cut).start(), stop)
            if not _HAS_WORD.search(text, *span):
                break
        else:
            pieces.append(span)
    return Sentences(text, lang, pieces)


def sentence_spans(text: str, lang: str) -> list[Span]:
    """Where each sentence stands, without the space around it. Pieces with no letter or digit are left out."""
    spans: list[Span] = []
    text = spaced(text)
    detached = (match.end() for match in _DETACHED_STOP.finditer(text)) if " . " in text else ()
    abbreviation, carries_on = _CZECH_ABBREVIATION if lang == "cs" else _ABBREVIATION, False
    flat = _without_list_markers(text, lang).replace("\n", " ").replace("\r", " ")
    for left, right in pairwise([0, *sorted([*_line_ends(text), *detached]), len(text)]):
        carries_on &= text[left - 1 : left] != "\n"
        for piece in sentencex.get_sentence_boundaries(lang, flat[left:right]):
            start = left + piece["start_index"]
            raw = flat[start : left + piece["end_index"]].rstrip()
            if raw[:1].isalnum() or _HAS_WORD.search(raw):
                end = start + len(raw)
                carries_on |= (
                    start > left and bool(spans) and _SMALL_ACCENTED.match(flat, spans[-1].end - 1) is not None
                )
                spans.append(Span(spans.pop().start if carries_on else end - len(raw.lstrip()), end))
                carries_on = abbreviation.search(raw[-11:]) is not None
    return spans


def _without_list_markers(text: str, lang: str) -> str:
    """Spaces in their place. Numbers must count up from 1, and in Czech a lone one is an ordinal."""
    if not _LIST_MARKER.match(text) and not _LATER_MARKER.search(text):
        return text
    numbers = [int(number) for number in _LIST_MARKER.findall(text) if number]
    counts_up = all(number in (1, before + 1) for before, number in pairwise([0, *numbers]))
    listed = counts_up and (lang == "en" or len(set(numbers)) > 1)
    return _LIST_MARKER.sub(lambda m: " " * len(m[0]) if listed or not m[1] else m[0], text)


def _line_ends(text: str) -> Iterator[int]:
    """A line break ends a sentence (dialogue turns, highlights), unless the sentence plainly goes on."""
    lines = text.split("\n")
    if len(lines) == 1:
        return
    prose = not text.islower() and _FULL_STOP.search(text)  # other text has a sentence a line
    goes_on = [
        after.lstrip()[:1].islower() and line.rstrip()[-1:] not in ".!?" and not SPEAKER.match(after)
        for line, after in pairwise(lines)
    ]
    # Text that is wrapped at a fixed width goes on only after full lines, and there whatever letter comes next.
    width = max(map(len, lines))
    full = [len(line) >= _FULL_LINE * width for line in lines]
    wrapped = prose and width in _WRAP_WIDTHS and any(goes_on) and all(full[n] for n, on in enumerate(goes_on) if on)
    end = 0
    for number, line in enumerate(lines[:-1]):
        end += len(line) + 1
        unfinished = prose and _UNFINISHED.search(line[-8:]) and not SPEAKER.match(lines[number + 1])
        item = wrapped and _LIST_MARKER.match(lines[number + 1])
        if item or not (unfinished or (full[number] if wrapped else goes_on[number] and prose)):
            yield end
