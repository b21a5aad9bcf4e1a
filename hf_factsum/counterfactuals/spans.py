"""From spans of characters to spans of tokens, and a classifier of arcs on those. DASum and DAE share both.

Shapes: B texts of up to L tokens, with up to A arcs each.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from hf_factsum.seq2seq.input_format import pad_rows
from hf_factsum.seq2seq.likelihood import IGNORED

_LONGEST_SPAN, _LENGTH_WIDTH = 16, 32  # tokens; longer spans share one embedding
Offsets = Sequence[tuple[int, int]]  # each token's characters; none for a token that is not of the text


def token_span(offsets: Offsets, start: int, end: int) -> tuple[int, int] | None:
    """The first and the last token of these characters. None if truncation took any of them."""
    tokens = [place for place, (left, right) in enumerate(offsets) if left < end and start < right]
    return (tokens[0], tokens[-1]) if tokens and offsets[tokens[-1]][1] >= end else None


def arc_tensors(rows: Iterable[tuple[Offsets, Sequence[Mapping[str, Any]]]]) -> dict[str, Tensor]:
    """`arcs` [B, A, 4], the first and last token of the dependent and of the head, and `arc_labels` [B, A]."""
    places, labels = [], []
    for offsets, arcs in rows:
        found = [(token_span(offsets, *arc["dependent"]), token_span(offsets, *arc["head"]), arc) for arc in arcs]
        kept = [(*dependent, *head, int(arc["factual"])) for dependent, head, arc in found if dependent and head]
        places.append([place for arc in kept for place in arc[:4]] or [0] * 4)
        labels.append([arc[4] for arc in kept])
    return {"arcs": pad_rows(places, 0).unflatten(1, (-1, 4)), "arc_labels": pad_rows(labels, IGNORED)}


class RelationHead(nn.Module):
    """Each word is its boundary states and its length's embedding. Their concatenation gives the logit of "true"."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lengths = nn.Embedding(_LONGEST_SPAN, _LENGTH_WIDTH)
        self.linear = nn.Linear(4 * width + 2 * _LENGTH_WIDTH, 1)
        nn.init.zeros_(self.linear.weight)
        nn.init.zeros_(self.linear.bias)

    def forward(self, states: Tensor, arcs: Tensor) -> Tensor:
        """`states` [B, L, width] give [B, A]."""
        boundaries = states[torch.arange(len(arcs), device=arcs.device)[:, None, None], arcs]
        # T5's states are a fraction of the size of BART's. One learning rate must suit both.
        boundaries = functional.layer_norm(boundaries.float(), boundaries.shape[-1:])
        lengths = self.lengths((arcs[..., 1::2] - arcs[..., ::2]).clamp(max=_LONGEST_SPAN - 1))
        return self.linear(torch.cat([boundaries.flatten(2).to(lengths.dtype), lengths.flatten(2)], 2))[..., 0].float()
