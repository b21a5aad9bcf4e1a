"""Faster linear layers for the few rows of one decoding step on a processor."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_MAX_ROWS = 256
# BLAS is slow on a number of rows that does not fill its tiles, and oneDNN is slow to start.
_ONEDNN_ROWS, _ONEDNN_WEIGHTS = range(5, 32), 2**18


class ThinMatmul(TorchFunctionMode):
    """Computes `x @ W.T` as `(W @ x.T).T`.

    With few rows, BLAS spends most of the usual form on repacking the large operand. A mode reaches the layers
    inside adapters and stock feed-forward blocks without changing any module.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if func is functional.linear and not kwargs and _is_thin(*args[:2]):
            rows, weight, *bias = args
            product = _product(weight, rows).T.contiguous()
            return product.add_(bias[0]) if bias and bias[0] is not None else product
        return func(*args, **(kwargs or {}))


def _product(weight: Tensor, rows: Tensor) -> Tensor:
    gains = len(rows) in _ONEDNN_ROWS and weight.numel() >= _ONEDNN_WEIGHTS
    if gains and torch.backends.mkldnn.is_available() and not torch.is_autocast_enabled("cpu"):
        return torch.ops.mkldnn._linear_pointwise(weight, rows.contiguous(), None, "none", [], "")
    return torch.mm(weight, rows.T)


def _is_thin(rows: Tensor, weight: Tensor) -> bool:
    return (
        type(weight) is torch.nn.Parameter  # not a quantized subclass
        and weight.dtype == torch.float32
        and rows.dim() == 2
        and 1 < len(rows) <= _MAX_ROWS
    )
