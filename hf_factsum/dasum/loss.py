"""DASum's language loss for counterfactual summaries."""

from torch import Tensor

_NEARLY_CERTAIN = 1e-6


def unlikelihood(log_probs: Tensor, wrong: Tensor) -> Tensor:
    """The sum of `-log(1 - p)` over the `wrong` tokens (Welleck et al., 2020), finite at `p = 1`.

    The paper's Eq. 2 takes the whole summary's probability, which is so near 0 that it gives no gradient.
    """
    # Shifted rather than clamped, so that a token that the model is certain of keeps its gradient.
    return -((_NEARLY_CERTAIN - log_probs.float().expm1()).log() * wrong).sum()
