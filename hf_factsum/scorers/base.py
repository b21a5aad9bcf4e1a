"""The scorer interface."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

from hf_factsum.errors import InputError
from hf_factsum.scorers.texts import REFERENCES, SOURCES, check_references, check_summaries, check_targets

Result = TypeVar("Result")
Scores = dict[str, list[float]]
Texts = Sequence[str] | None
References = Sequence[str | Sequence[str]] | None


class Table(NamedTuple):
    """Asks for the score of every sentence against every target."""

    targets: Sequence[str]
    sentences: Sequence[str]


class Scorer(ABC):
    """Maps batches of (summary, source, reference) to numbers. Higher is better.

    Attributes:
        keys: The names of the numbers that it gives. The first one ranks and filters.
        needs: Which of `"sources"` and `"references"` it cannot do without.
    """

    keys: tuple[str, ...]
    needs: tuple[str, ...] = (SOURCES,)

    def score(self, summaries: Sequence[str], sources: Texts = None, references: References = None) -> Scores:
        """One value for each summary under each key. A row with a list of references gets its best values."""
        summaries = check_summaries("summaries", summaries)
        for name, texts in ((SOURCES, sources), (REFERENCES, references)):
            if texts is None and name in self.needs:
                raise InputError(f"The scorer {self.keys[0]!r} needs `{name}`.")
        if sources is not None:
            sources = check_targets(SOURCES, sources, summaries, SOURCES in self.needs)
        if references is None:
            return self._computed(summaries, sources, None)
        groups = check_references(references, summaries, REFERENCES in self.needs)
        rows = [row for row, group in enumerate(groups) for _ in group]
        scores = self._computed(
            [summaries[row] for row in rows],
            None if sources is None else [sources[row] for row in rows],
            [text for group in groups for text in group],
        )
        values = {key: iter(scores[key]) for key in self.keys}
        return {key: [max(islice(values[key], len(group))) for group in groups] for key in self.keys}

    def _computed(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        if not summaries:
            return {key: [] for key in self.keys}
        scores = self.compute(summaries, sources, references)
        for key in self.keys:
            if len(scores[key]) != len(summaries):
                raise InputError(f"The scorer {key!r} gave {len(scores[key])} values for {len(summaries)} summaries.")
            for summary, value in zip(summaries, scores[key], strict=True):
                if math.isnan(value):
                    raise InputError(f"The scorer {key!r} gave NaN for the summary {summary[:80]!r}.")
        return scores

    def __call__(self, summaries: Sequence[str], sources: Texts = None, references: References = None) -> list[float]:
        """The values under the first key."""
        return self.score(summaries, sources, references)[self.keys[0]]

    @abstractmethod
    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        """`score` on input that has been checked."""

    def tables(self, tables: Sequence[Table]) -> list[list[list[float]]]:
        """The first key's values, with a row for each target. The target stands as both source and reference."""
        pairs = [(text, target) for table in tables for target in table.targets for text in table.sentences]
        targets = [target for _, target in pairs]
        values = iter(self([text for text, _ in pairs], targets, targets))
        return [[list(islice(values, len(table.sentences))) for _ in table.targets] for table in tables]

    def settings(self) -> Any:
        """All that the scores depend on besides the texts, as JSON values. With None they are never cached."""
        return None

    def rows_at_a_time(self) -> int:
        """How many documents a data step scores before it saves and shows progress."""
        return 256


def means(scorers: Iterable[Scorer], summaries: Sequence[str], sources: Texts, references: Texts) -> dict[str, float]:
    """The mean under every key of every scorer. A key that is taken becomes `KEY_2`, and so on."""
    found: dict[str, float] = {}
    uses: Counter[str] = Counter()
    for scorer in scorers:
        for key, values in scorer.score(summaries, sources, references).items():
            uses[key] += 1
            found[key if uses[key] == 1 else f"{key}_{uses[key]}"] = fmean(values)
    return found


class Group(NamedTuple):
    """A source or reference, and the distinct summaries scored against it."""

    target: str
    summaries: list[str]


def per_pair(
    targets: Sequence[str], summaries: Sequence[str], work: Callable[[list[Group]], Iterator[Result]]
) -> list[Result]:
    """Groups the distinct pairs by target, and gives `work`'s result for each pair in the order asked."""
    grouped: dict[str, dict[str, None]] = {}
    for target, summary in zip(targets, summaries, strict=True):
        grouped.setdefault(target, {})[summary] = None
    groups = [Group(target, list(distinct)) for target, distinct in grouped.items()]
    pairs = ((group.target, summary) for group in groups for summary in group.summaries)
    results = dict(zip(pairs, work(groups), strict=True))
    return [results[pair] for pair in zip(targets, summaries, strict=True)]


class GroupScorer(Scorer):
    """Scores against one kind of text, and does the work on each such text once."""

    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        targets = (sources if self.needs == (SOURCES,) else references) or []
        rows = per_pair(targets, summaries, self.score_groups)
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
