"""Batches for a judge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from hf_factsum.counterfactuals.step import ARCS
from hf_factsum.data.columns import LABEL, SUMMARY
from hf_factsum.judges.pairs import PREMISE
from hf_factsum.scorers.pair_model import Pair, encode_pairs


@dataclass
class DataCollatorForJudge:
    """Tokenizes rows of `premise`, `summary`, `label` and, for DAE, `arcs`.

    A batch has the tokenizer's own inputs, `labels` [B], `arcs` [B, A, 4] and `arc_labels` [B, A].
    """

    tokenizer: Any
    max_tokens: int = 512

    def __call__(self, features: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
        pairs = [Pair(row[PREMISE], row[SUMMARY], row.get(ARCS) or ()) for row in features]
        labels = torch.tensor([int(row[LABEL]) for row in features])
        return encode_pairs(self.tokenizer, pairs, self.max_tokens) | {"labels": labels}
