"""The scorer interface."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from hf_factsum.errors import InputError

Scores = dict[str, list[float]]
Texts = Sequence[str] | None
SOURCES, REFERENCES = "sources", "references"


class Scorer(ABC):
    """Maps batches of (summary, source, reference) to numbers. Higher is better.

    Attributes:
        keys: The names of the numbers that it gives. The first one ranks and filters.
        needs: Which of `"sources"` and `"references"` it cannot do without.
    """

    keys: tuple[str, ...]
    needs: tuple[str, ...] = (SOURCES,)

    def score(self, summaries: Sequence[str], sources: Texts = None, references: Texts = None) -> Scores:
        """One value for each summary under each key."""
        summaries = check_texts("summaries", summaries, None, blank=True)
        given = {SOURCES: sources, REFERENCES: references}
        for name, texts in given.items():
            if texts is not None:
                given[name] = check_texts(name, texts, len(summaries), blank=name not in self.needs)
            elif name in self.needs:
                raise InputError(f"The scorer {self.keys[0]!r} needs `{name}`.")
        if not summaries:
            return {key: [] for key in self.keys}
        scores = self.compute(summaries, given[SOURCES], given[REFERENCES])
        for key in self.keys:
            if len(scores[key]) != len(summaries):
                raise InputError(f"The scorer {key!r} gave {len(scores[key])} values for {len(summaries)} summaries.")
            for summary, value in zip(summaries, scores[key], strict=True):
                if math.isnan(value):
                    raise InputError(f"The scorer {key!r} gave NaN for the summary {summary[:80]!r}.")
        return scores

    def __call__(self, summaries: Sequence[str], sources: Texts = None, references: Texts = None) -> list[float]:
        """The values under the first key."""
        return self.score(summaries, sources, references)[self.keys[0]]

    @abstractmethod
    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        """`score` on input that has been checked."""

    def settings(self) -> Any:
        """All that the scores depend on besides the texts, as JSON values. With None they are never cached."""
        return None

    def rows_at_a_time(self) -> int:
        """How many documents a data step scores before it saves and shows progress."""
        return 256


class Group(NamedTuple):
    """A source or reference, and the distinct summaries scored against it."""

    target: str
    summaries: list[str]


class GroupScorer(Scorer):
    """Scores against one kind of text, and does the work on each such text once."""

    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        targets = (sources if self.needs == (SOURCES,) else references) or []
        grouped: dict[str, dict[str, None]] = {}
        for target, summary in zip(targets, summaries, strict=True):
            grouped.setdefault(target, {})[summary] = None
        groups = [Group(target, list(distinct)) for target, distinct in grouped.items()]
        pairs = ((group.target, summary) for group in groups for summary in group.summaries)
        values = dict(zip(pairs, self.score_groups(groups), strict=True))
        rows = [values[pair] for pair in zip(targets, summaries, strict=True)]
        return {key: [row[index] for row in rows] for index, key in enumerate(self.keys)}

    @abstractmethod
    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        """For each summary of each group in turn, its values in the order of `keys`."""


class FunctionScorer(Scorer):
    """A user's `function(summaries, sources, references)`. It gets None where there are no references."""

    needs = ()

    def __init__(self, function: Callable[..., Sequence[float]], name: str | None = None) -> None:
        self.function, self.keys = function, (name or getattr(function, "__name__", "score"),)

    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        values = self.function(summaries, sources, references)
        try:
            return {self.keys[0]: [float(value) for value in values]}
        except (TypeError, ValueError) as error:
            raise InputError(f"The scorer {self.keys[0]!r} must return one number for each summary.") from error


def check_texts(name: str, texts: Sequence[str], count: int | None, blank: bool) -> list[str]:
    if isinstance(texts, str):
        raise InputError(f"`{name}` must be a list of texts, not one text.")
    texts = list(texts)
    if count is not None and len(texts) != count:
        raise InputError(f"There are {count} summaries but {len(texts)} `{name}`.")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"`{name}`, row {row}: expected text, got {type(text).__name__}.")
        if not blank and (not text or text.isspace()):
            raise InputError(f"`{name}`, row {row}: the text is empty.")
    return texts
