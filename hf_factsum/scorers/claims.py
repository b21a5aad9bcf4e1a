"""All that can be known about a summary sentence without a model."""

from dataclasses import dataclass

from hf_factsum.scorers.evidence import SourceIndex, stems
from hf_factsum.text.details import Details
from hf_factsum.text.sentences import LONGEST, SPEAKER, Span, split
from hf_factsum.text.words import plain, words_and_marks

_NEAREST, _NEAREST_CHARACTERS = 4, 1500
# English models spend twice the tokens on Czech.
_CONTEXT, _CONTEXT_CHARACTERS = 6, {"en": 1000, "cs": 600}
_NEAR_COPY = 0.9  # the share of a claim's words in its two best sentences


@dataclass(frozen=True)
class Claim:
    text: str
    copied: bool  # it is a whole sentence of the source
    evidence: list[Span]  # the sentences that its words come from
    nearest: list[Span]  # those, filled up with related ones
    context: list[Span]  # those, with what their pronouns may refer to
    missing: list[Span]  # its names, numbers and dates that the source lacks


class SourceReader:
    """Reads one source for any number of summaries."""

    def __init__(self, source: str, lang: str) -> None:
        self.lang, self.index, self._details = lang, SourceIndex(source, lang), Details(source, lang)
        self._wordings = [_wording(source[start:end]) for start, end in self.index.spans]
        self._places: dict[tuple[str, ...], list[int]] = {}
        for place, wording in enumerate(self._wordings):
            self._places.setdefault(wording, []).append(place)

    def claims(self, summary: str) -> list[Claim]:
        return [
            self._claim(summary[run[0].start : run[-1].end], [summary[start:end] for start, end in run])
            for run in statements(summary, self.lang)
        ]

    def pair(self, claim: Claim, spans: list[Span]) -> tuple[str, str]:
        """What an entailment model is asked."""
        return self.index.premise(spans), plain(claim.text)

    def _claim(self, text: str, sentences: list[str]) -> Claim:
        wordings = list(map(_wording, sentences))
        for place in self._places.get(wordings[0], ()):
            if self._wordings[place : place + len(wordings)] == wordings:
                original = self.index.spans[place : place + len(wordings)]
                return Claim(text, True, original, original, original, [])
        index, own = self.index, stems(text, self.lang)
        found = index.search(text, _CONTEXT)
        best = found[:2]
        before = [number - 1 for number in best]
        near_copy = len(own & index.stems_in(index.fitting(best, _NEAREST_CHARACTERS))) >= _NEAR_COPY * len(own)
        context = [*best, *before] if near_copy else [*best, 0, *found[2:4], *before, *found[4:]]
        uncovered = {stem for stem in own if len(stem) > 3 or stem.isdigit()} or own
        evidence: list[Span] = []
        for span in (index.spans[number] for number in found[:_NEAREST]):
            covered = uncovered & index.stems_in([span])
            if covered or not evidence:
                evidence.append(span)
                uncovered -= covered
        return Claim(
            text,
            copied=False,
            evidence=sorted(evidence),
            nearest=index.fitting(found[:_NEAREST], _NEAREST_CHARACTERS),
            context=index.fitting(context, _CONTEXT_CHARACTERS.get(self.lang, 0)),
            missing=self._details.missing(text),
        )


def nearest_premise(index: SourceIndex, claim: str) -> str:
    """What a trained judge reads of a source, in training and in use."""
    return index.premise(index.fitting(index.search(claim, _NEAREST), _NEAREST_CHARACTERS))


def statements(summary: str, lang: str) -> list[list[Span]]:
    """Its sentences, in runs where one means nothing alone: a bare name, or more of a speaker's turn.

    A name is what an unknown abbreviation leaves over, and by itself any name of the source would pass.
    """
    runs: list[list[Span]] = []
    for span in split(summary, lang).spans:
        if runs and "\n" not in summary[runs[-1][-1].end : span.start] and span.end - runs[-1][0].start <= LONGEST:
            tokens = summary[span.start : span.end].split()
            is_name = len(tokens) <= 3 and all(token[0].isupper() for token in tokens)
            if is_name or SPEAKER.match(summary, runs[-1][0].start):
                runs[-1].append(span)
                continue
        runs.append([span])
    return runs


def _wording(sentence: str) -> tuple[str, ...]:
    """The same however it is cased, spaced or closed. A question is not the statement."""
    return tuple(words_and_marks(sentence.rstrip(" .")))
