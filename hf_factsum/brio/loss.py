"""BRIO's loss (Liu et al., 2022, "BRIO: Bringing Order to Abstractive Summarization").

Shapes: B documents, C candidates for each, L tokens. Each function returns a sum; the trainer divides by the count.
"""

import torch
from torch import Tensor

NO_CANDIDATE = -1  # the rank of padding


def candidate_scores(log_probs: Tensor, lengths: Tensor, alpha: float) -> Tensor:
    """`f = sum of token log-probabilities / length ** alpha`: [B, C, L] and [B, C] give [B, C]."""
    return log_probs.sum(2) / lengths.clamp(min=1).float() ** alpha


def rank_gaps(ranks: Tensor) -> Tensor:
    """[B, C, C]: by how many ranks candidate `i` is better than `j`; 0 if it is not, and for padding."""
    gaps = ranks[:, None, :] - ranks[:, :, None]
    return gaps.clamp(min=0) * (ranks != NO_CANDIDATE)[:, :, None]


def ranking_loss(scores: Tensor, gaps: Tensor, margin: float) -> Tensor:
    """For each document, the sum over gaps `k` of the mean over their pairs of `max(0, f[j] - f[i] + k * margin)`.

    This is the authors' code; the thesis's plain sum over pairs (Eq. 3.2) is several times larger. Tied candidates
    form no pair.
    """
    hinge = (scores[:, None, :] - scores[:, :, None] + gaps * margin).relu().flatten(1)
    gaps = gaps.flatten(1)
    pairs_with_gap = torch.zeros_like(gaps).scatter_add_(1, gaps, torch.ones_like(gaps)).gather(1, gaps)
    return (hinge * (gaps > 0) / pairs_with_gap).sum()


def ordered_pairs(scores: Tensor, gaps: Tensor) -> Tensor:
    """In how many pairs the model prefers the better candidate."""
    return ((scores[:, :, None] > scores[:, None, :]) & (gaps > 0)).sum()
