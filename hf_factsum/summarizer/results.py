"""What a summarizer returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from hf_factsum.scorers.checker import SentenceVerdict, Verdict
from hf_factsum.text.sentences import Span

Outcome = Literal["supported", "trimmed", "fallback", "extracted", "unchecked", "empty"]
EXPLANATIONS: dict[Outcome, str] = {
    "supported": "the model's summary, which the source supports",
    "trimmed": "the model's summary, without the sentences that the source does not support",
    "fallback": "with the source's own sentences, because the model wrote nothing supported",
    "extracted": "the source's own sentences",
    "unchecked": "the model's plain output, not checked",
    "empty": "no summary",
}


@dataclass(frozen=True)
class Summary:
    """A summary, and how it came about.

    Attributes:
        outcome: One of `EXPLANATIONS`. For a document in parts, it is the furthest that the guard went in any.
        verdict: The checker's, unless the guard is off.
        spans: Where the sentences that were taken from the source stand in it. For a rewriter, what it was given.
        dropped: The sentences that the guard removed, or that the source's own replaced.
        parts: How many parts the document was summarized in.
        note: Why there is no summary, or what else a reader should know.
    """

    text: str
    outcome: Outcome
    verdict: Verdict | None = None
    spans: list[Span] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    parts: int = 1
    note: str = ""

    @property
    def score(self) -> float | None:
        return None if self.verdict is None else self.verdict.score

    @property
    def supported(self) -> bool | None:
        return None if self.verdict is None else self.verdict.supported

    @property
    def sentences(self) -> list[SentenceVerdict]:
        return [] if self.verdict is None else self.verdict.sentences

    def __str__(self) -> str:
        return self.text


def copied(source: str, spans: Sequence[Span]) -> list[SentenceVerdict]:
    """The source's own sentences need no model to check them."""
    return [SentenceVerdict(source[span.start : span.end], 1.0, True, False, [span], []) for span in spans]
