"""Systems' means on the same documents, and their paired differences from a baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hf_factsum.analysis.measures import shown
from hf_factsum.data.steps import Columns, stable_hash
from hf_factsum.text.words import printable

_RESAMPLES = 2000
_FEWEST_DIFFERENCES = 6  # documents; with fewer, even a clean sweep fails a sign test


@dataclass(frozen=True)
class Change:
    """Two means, and a 95% interval for their difference."""

    before: float
    after: float
    low: float
    high: float

    @property
    def difference(self) -> float:
        return self.after - self.before

    @property
    def beyond_noise(self) -> bool:
        return self.low > 0 or self.high < 0


def paired_changes(before: Columns, after: Columns, documents: Sequence[str]) -> dict[str, Change]:
    """Resamples whole documents, since the rows of one are not independent. A row with None is left out."""
    keys, changes = np.array([stable_hash(text) % 2**63 for text in documents]), {}
    for key in before:
        pairs = np.array([before[key], after[key]], float)
        measured = ~np.isnan(pairs).any(0)
        pairs, document = pairs[:, measured], np.unique(keys[measured], return_inverse=True)[1]
        sums, counts, random = (
            np.bincount(document, pairs[1] - pairs[0]),
            np.bincount(document),
            np.random.default_rng(0),
        )
        draws = (random.integers(len(sums), size=len(sums)) for _ in range(_RESAMPLES))
        interval = np.quantile([sums[drawn].sum() / counts[drawn].sum() for drawn in draws], [0.025, 0.975])
        if np.count_nonzero(sums) < _FEWEST_DIFFERENCES:
            interval = np.array([min(interval[0], 0), max(interval[1], 0)])
        changes[key] = Change(*pairs.mean(1).tolist(), *interval.tolist())
    return changes


@dataclass(frozen=True)
class Table:
    """`means` and `changes` are by system, then by measure. The baseline has no changes."""

    rows: int
    judge: str
    decoding: dict[str, Any]
    note: str
    baseline: str
    means: dict[str, dict[str, float]]
    changes: dict[str, dict[str, Change]]

    @classmethod
    def of(
        cls,
        measures: Mapping[str, Columns],
        documents: Sequence[str],
        baseline: str,
        judge: str,
        decoding: dict[str, Any],
        note: str,
    ) -> Self:
        means = {
            name: {key: float(np.nanmean(np.array(values, float))) for key, values in own.items()}
            for name, own in measures.items()
        }
        others = {name: own for name, own in measures.items() if name != baseline}
        changes = {name: paired_changes(measures[baseline], own, documents) for name, own in others.items()}
        return cls(len(documents), judge, decoding, note, baseline, means, changes)

    def about(self) -> str:
        options = ", ".join(f"{name}={value}" for name, value in self.decoding.items())
        intervals = f" In brackets: the 95% interval of the difference from {self.baseline}." * bool(self.changes)
        decoding = f" Decoding: {options}." * bool(options)
        return f"{self.rows:,} rows, judged by {self.judge}.{decoding}{intervals} {self.note}".strip()

    def cells(self, key: str) -> list[tuple[str, str, bool]]:
        """For each system: its mean, the interval of its difference, and whether that leaves out 0."""
        factor, digits, cells = shown(key)[1], 2 if key.endswith("_details") else 1, []
        for name, means in self.means.items():
            change = self.changes.get(name, {}).get(key)
            interval = f"({factor * change.low:+.{digits}f} to {factor * change.high:+.{digits}f})" if change else ""
            cells.append((f"{factor * means[key]:.{digits}f}", interval, bool(change and change.beyond_noise)))
        return cells

    def __str__(self) -> str:
        lines = [["", *map(printable, self.means)]]
        for key in self.means[self.baseline]:
            lines.append([shown(key)[0], *(f"{mean:>5} {interval}".rstrip() for mean, interval, _ in self.cells(key))])
        return f"{printable(self.about())}\n\n{aligned(lines)}"


def aligned(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
