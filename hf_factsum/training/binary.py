"""Yes-or-no labels against logits. A negative label is padding."""

from torch import Tensor
from torch.nn import functional


def binary_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The summed cross-entropy. DASum's Eq. 1, as printed, lacks the term for false arcs."""
    counted = labels >= 0
    return functional.binary_cross_entropy_with_logits(logits[counted], labels[counted].float(), reduction="sum")


def right_answers(logits: Tensor, labels: Tensor) -> Tensor:
    return ((logits > 0).long() == labels).sum()
