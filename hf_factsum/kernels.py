"""Faster linear layers and attention than torch picks on a processor, for work without gradients."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_ONEDNN = torch.backends.mkldnn.is_available()
_WIDE = _ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512"  # on AMD's, BLAS uses half of the width
_THIN_ROWS, _FEW_ROWS = range(2, 257), range(2, 5)
# BLAS is slow on a number of rows that does not fill its tiles, and oneDNN is slow to start.
_ONEDNN_ROWS, _ONEDNN_WEIGHTS = range(5, 32), 2**18
_MAX_SCORES = 0 if torch.cpu._is_amx_tile_supported() else 2**24  # only with AMX is the fused kernel fast in bf16

# oneDNN and torch's wrapper each keep the kernels of 1,024 shapes, and texts of all lengths fill them with most of
# a GiB. Both read this at their first use. The layers of one pass share far fewer shapes.
for _name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_name, "64")


def fast_kernels(device: torch.device, precise: bool = False) -> AbstractContextManager[Any]:
    """`precise` keeps the fused attention, whose scores are fp32 even in a bf16 model."""
    return _Kernels(precise) if device.type == "cpu" and not torch.is_grad_enabled() else nullcontext()


class _Kernels(TorchFunctionMode):
    """A mode reaches the layers inside adapters and stock blocks without changing any module."""

    def __init__(self, precise: bool) -> None:
        super().__init__()
        self._precise = precise
        self._cast = cache(lambda weight: weight.to(torch.get_autocast_dtype("cpu")))

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result, kwargs = None, kwargs or {}
        if func is functional.linear:
            result = self._linear(*args, **kwargs)
        elif func is functional.scaled_dot_product_attention and not self._precise:
            result = _attention(*args, **kwargs)
        return func(*args, **kwargs) if result is None else result

    def _linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor | None:
        plain = type(weight) is torch.nn.Parameter and weight.is_cpu  # neither quantized nor elsewhere
        if not plain or weight.dtype != torch.float32 or not input.numel():
            return None
        if not torch.is_autocast_enabled("cpu"):
            return _fp32_linear(input, weight, bias)
        # Autocast keeps only trainable weights, and would cast an adapter's frozen ones again at every step.
        kept = weight.requires_grad and not torch.is_inference_mode_enabled()
        return None if kept else functional.linear(input, self._cast(weight), bias)


def _fp32_linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor | None:
    rows, large = input.numel() // input.shape[-1], _ONEDNN and weight.numel() >= _ONEDNN_WEIGHTS
    if input.dim() == 2 and rows in _ONEDNN_ROWS and large:
        product = _onednn(weight, input)
    elif _WIDE and large and rows not in _FEW_ROWS:
        return _onednn(input, weight, bias)
    elif input.dim() == 2 and rows in _THIN_ROWS:
        product = torch.mm(weight, input.T)  # the usual order spends most of its time on repacking the weight
    else:
        return None
    return product.T.contiguous() if bias is None else product.T.contiguous().add_(bias)


def _onednn(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(left.contiguous(), right.contiguous(), bias, "none", [], "")


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor | None:
    """As transformers' eager attention computes it. Only in bf16 is that faster than the fused kernel."""
    small = query.shape[:-1].numel() * key.shape[-2] <= _MAX_SCORES
    if query.dtype != torch.bfloat16 or not (small and query.is_cpu) or dropout_p or is_causal or enable_gqa:
        return None
    scores = (query * (query.shape[-1] ** -0.5 if scale is None else scale)) @ key.mT
    lowest = torch.finfo(scores.dtype).min  # not -inf, or a query that sees nothing would give NaN
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        scores.masked_fill_(~attn_mask, lowest)
    elif attn_mask is not None:
        scores.add_(attn_mask).clamp_(min=lowest)
    return scores.softmax(-1) @ value
