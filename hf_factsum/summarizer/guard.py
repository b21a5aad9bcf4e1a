"""Lets through only what the source supports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache

from hf_factsum.scorers.base import Table
from hf_factsum.scorers.checker import FactChecker, SentenceVerdict, Verdict
from hf_factsum.scorers.claims import statements
from hf_factsum.scorers.matching import match_sentences
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.summarizer.results import Outcome, Summary, copied
from hf_factsum.text.details import Details
from hf_factsum.text.sentences import Sentences, Span
from hf_factsum.text.words import plain

# Above the checker's own: of many candidates, some false one nearly always scrapes past 0.5.
GUARD_THRESHOLD = 0.7
_BY_SEVERITY: tuple[Outcome, ...] = ("supported", "trimmed", "fallback")


@dataclass
class Part:
    """A stretch of a document, and the model's summaries of it."""

    row: int
    spans: list[Span]  # its sentences
    text: str  # what the model reads
    is_extract: bool = False  # it is a summary already
    candidates: list[str] = field(default_factory=lambda: [""])  # the most likely first


class Guard:
    """Checks each part's candidates in turn, all parts in one batch, and no sentence twice."""

    def __init__(self, checker: FactChecker, documents: Sequence[Sentences]) -> None:
        self._checker, self._documents = checker, documents
        self._passed: dict[tuple[int, str], SentenceVerdict | None] = {}
        self._sentences: Callable[[int, str], list[str]] = cache(
            lambda row, text: [text[run[0].start : run[-1].end] for run in statements(text, documents[row].lang)]
        )
        self._details: Callable[[int], Details] = cache(lambda row: Details(*documents[row][:2]))

    def summaries(self, parts: Sequence[Part]) -> dict[int, Summary]:
        """For each row that has parts."""
        chosen: dict[int, Summary] = {}
        for turn in range(max((len(part.candidates) for part in parts), default=0)):
            open_parts = {n: part for n, part in enumerate(parts) if n not in chosen and turn < len(part.candidates)}
            self._check([(part.row, part.candidates[turn]) for part in open_parts.values()])
            for number, part in open_parts.items():
                kept, dropped = self._sorted(part.row, part.candidates[turn])
                if kept and not dropped:
                    chosen[number] = Summary(part.candidates[turn], "supported", Verdict.of(kept))
        rows: dict[int, list[Summary]] = {}
        for number, part in enumerate(parts):
            rows.setdefault(part.row, []).append(chosen.get(number) or self._trimmed(part) or self._fallback(part))
        return {row: _joined(summaries) for row, summaries in rows.items()}

    def _check(self, candidates: list[tuple[int, str]]) -> None:
        sentences = dict.fromkeys((row, each) for row, text in candidates for each in self._sentences(row, text))
        new = [key for key in sentences if key not in self._passed]
        self._passed |= dict.fromkeys(new)
        # Another candidate is cheap, so a name or number that the source lacks is not even put to the models.
        asked = [(row, text) for row, text in new if not self._details(row).missing(text)]
        verdicts = self._checker.check_many([self._documents[row].text for row, _ in asked], [s for _, s in asked])
        for key, verdict in zip(asked, verdicts, strict=True):
            if verdict.supported and len(verdict.sentences) == 1:
                self._passed[key] = verdict.sentences[0]

    def _sorted(self, row: int, candidate: str) -> tuple[list[SentenceVerdict], list[str]]:
        """Its supported sentences, and the others."""
        verdicts = {text: self._passed[row, text] for text in self._sentences(row, candidate)}
        return list(filter(None, verdicts.values())), [text for text, verdict in verdicts.items() if not verdict]

    def _trimmed(self, part: Part) -> Summary | None:
        """The candidate that keeps most. One that keeps its opening goes first: later sentences refer back to it."""

        def merit(candidate: str) -> tuple[bool, int]:
            kept = [each.text for each in self._sorted(part.row, candidate)[0]]
            return bool(kept) and kept[0] == self._sentences(part.row, candidate)[0], sum(map(len, kept))

        kept, dropped = self._sorted(part.row, max(part.candidates, key=merit))
        return Summary(_text(kept), "trimmed", Verdict.of(kept), dropped=dropped) if kept else None

    def _fallback(self, part: Part) -> Summary:
        """The source's sentences that come nearest to what the model meant to say."""
        source, meant, spans = (
            self._documents[part.row].text,
            self._sentences(part.row, part.candidates[0]),
            part.spans,
        )
        if not part.is_extract:
            [places] = match_sentences(Rouge(), [Table(meant, [source[start:end] for start, end in spans])])
            spans = [spans[place] for place in sorted(places) or [0]]
        sentences = copied(source, spans)
        return Summary(_text(sentences), "fallback", Verdict.of(sentences), spans, meant)


def _text(sentences: Sequence[SentenceVerdict]) -> str:
    return "\n".join(sentence.text for sentence in sentences)


def _joined(parts: list[Summary]) -> Summary:
    if len(parts) == 1:
        return parts[0]
    distinct: dict[str, SentenceVerdict] = {}
    for sentence in (sentence for part in parts for sentence in part.sentences):
        distinct.setdefault(plain(sentence.text), sentence)
    sentences = list(distinct.values())
    return Summary(
        _text(sentences),
        max((part.outcome for part in parts), key=_BY_SEVERITY.index),
        Verdict.of(sentences),
        [span for part in parts for span in part.spans if any(each.evidence == [span] for each in sentences)],
        [text for part in parts for text in part.dropped],
        len(parts),
    )
