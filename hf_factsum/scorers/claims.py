"""All that can be known about a summary sentence without a model."""

from dataclasses import dataclass

from hf_factsum.scorers.evidence import SourceIndex, stems
from hf_factsum.text.details import Details
from hf_factsum.text.sentences import Span, split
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
        self._sentences = {_wording(source[span.start : span.end]): span for span in reversed(self.index.spans)}

    def claims(self, summary: str) -> list[Claim]:
        return list(map(self._claim, split(summary, self.lang).texts))

    def pair(self, claim: Claim, spans: list[Span]) -> tuple[str, str]:
        """What an entailment model is asked."""
        return self.index.premise(spans), plain(claim.text)

    def _claim(self, text: str) -> Claim:
        if original := self._sentences.get(_wording(text)):
            return Claim(text, True, [original], [original], [original], [])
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


def _wording(sentence: str) -> tuple[str, ...]:
    """The same however it is cased, spaced or closed. A question is not the statement."""
    return tuple(words_and_marks(sentence.rstrip(" .")))
