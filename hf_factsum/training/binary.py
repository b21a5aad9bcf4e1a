"""Yes-or-no labels against logits. A negative label is padding."""

from torch import Tensor
from torch.nn import functional


def binary_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The summed cross-entropy. DASum's Eq. 1, as printed, lacks the term for false arcs."""
    counted = labels >= 0
    # Weighted rather than indexed, which would wait for a GPU. A padded logit may be infinite.
    return functional.binary_cross_entropy_with_logits(
        logits.masked_fill(~counted, 0), labels.clamp(min=0).float(), counted.float(), reduction="sum"
    )


def right_answers(logits: Tensor, labels: Tensor) -> Tensor:
    return ((logits > 0).long() == labels).sum()
