"""Merges the prefixes that a document's hypotheses share, so that each is decoded once."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass
class PrefixTree:
    """N nodes, ordered by document, for C sequences of up to L tokens."""

    tokens: Tensor  # [N]
    positions: Tensor  # [N]
    nodes_per_document: list[int]
    node_of_token: Tensor  # [C, L]; arbitrary past a sequence's end
    paths: Tensor  # [distinct sequences, L]: the same for each distinct sequence
    place_in_paths: Tensor  # [N]: where in the flattened `paths` each node first stands


def build_prefix_tree(sequences: Tensor, real: Tensor, document: Tensor, documents: int) -> PrefixTree:
    """`sequences` and `real` are [C, L], padded on the right; `document` [C] says whose each sequence is."""
    # In sorted order, a sequence shares its longest prefix with the one before it.
    keyed, path_of_sequence = torch.cat([document[:, None], sequences.masked_fill(~real, -1)], 1).unique(
        dim=0, return_inverse=True
    )
    shared = functional.pad((keyed[1:] == keyed[:-1]).cumprod(1).bool(), (0, 0, 1, 0))[:, 1:]
    tokens = keyed[:, 1:]
    new = ~shared & (tokens >= 0)
    paths = ((new.flatten().cumsum(0).view_as(new) - 1) * new).cummax(0).values
    path, positions = new.nonzero().unbind(1)
    return PrefixTree(
        tokens=tokens[path, positions],
        positions=positions,
        nodes_per_document=keyed[path, 0].bincount(minlength=documents).tolist(),
        node_of_token=paths[path_of_sequence],
        paths=paths,
        place_in_paths=path * new.shape[1] + positions,
    )
