"""Steers candidates towards words that their source can support.

Left alone, a weak model writes few supported candidates, and those say little.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor

from hf_factsum.seq2seq.input_format import InputFormat, Source
from hf_factsum.text.details import Details
from hf_factsum.text.language import detect_language


def masked(reference: str, source: str) -> str:
    """The reference without the names, numbers and dates that the source lacks."""
    missing = Details(source, detect_language(source)).missing(reference)
    edges = [0, *(edge for span in missing for edge in span), len(reference)]
    return "".join(reference[start:end] for start, end in list(pairwise(edges))[::2])


@dataclass(frozen=True)
class Grounding:
    """Takes `penalty` off the log-probability of each token that is in neither the source nor the masked reference."""

    penalty: float = 2.0

    def __call__(
        self, tokenizer: Any, input_format: InputFormat, sources: Sequence[Source], references: Sequence[str | None]
    ) -> LogitsProcessor:
        texts = [masked(text, each.seen) if text else "" for each, text in zip(sources, references, strict=True)]
        pairs = zip(sources, input_format.encode_targets(tokenizer, texts), strict=True)
        return _Penalty([[*source.ids, *target] for source, target in pairs], self.penalty)


class _Penalty(LogitsProcessor):
    def __init__(self, free: list[list[int]], penalty: float) -> None:
        self._free, self._penalty = free, penalty
        self._bias: Tensor | None = None

    def __call__(self, input_ids: Tensor, scores: Tensor) -> Tensor:
        if self._bias is None:
            self._bias = scores.new_full((len(self._free), scores.shape[1]), -self._penalty)
            for bias, ids in zip(self._bias, self._free, strict=True):
                bias[torch.tensor([each for each in ids if each < len(bias)], dtype=torch.long)] = 0
        return (scores.unflatten(0, (len(self._bias), -1)) + self._bias[:, None]).flatten(0, 1)
