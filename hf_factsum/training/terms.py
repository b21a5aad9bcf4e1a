"""Losses made of terms that are each a sum over a count."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor


def stacked(values: Mapping[str, Tensor], names: Mapping[str, float]) -> Tensor:
    return torch.stack([values[name].float() for name in names])


class Tally:
    """Running sums and counts, kept on the device until they are read."""

    def __init__(self) -> None:
        self._total: Tensor | None = None

    def add(self, sums: Tensor, counts: Tensor) -> None:
        entry = torch.stack([sums.detach(), counts])
        self._total = entry if self._total is None else self._total + entry

    def pop(self, names: Mapping[str, float], over_processes: Callable[[Tensor], Tensor]) -> dict[str, float]:
        """The mean of each term that counted anything since the last call."""
        total, self._total = self._total, None
        if total is None:
            return {}
        sums, counts = over_processes(total).tolist()
        return {name: value / count for name, value, count in zip(names, sums, counts, strict=True) if count}
