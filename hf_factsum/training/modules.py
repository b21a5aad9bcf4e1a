"""Two temporary changes to a model that is being trained."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import nn

from hf_factsum.training.sharding import is_sharded

Result = TypeVar("Result")


@contextmanager
def without_dropout(model: nn.Module) -> Iterator[None]:
    """Evaluation mode would also switch off gradient checkpointing. An adapter's own dropout stays."""
    rates = [
        (module, name, rate)
        for path, module in model.named_modules()
        for name in (("p",) if isinstance(module, nn.Dropout) else _RATES)
        if isinstance(rate := getattr(module, name, None), float) and "lora_dropout" not in path
    ]
    for module, name, _ in rates:
        setattr(module, name, 0.0)
    try:
        yield
    finally:
        for module, name, rate in rates:
            setattr(module, name, rate)


_RATES = ("dropout", "activation_dropout", "attention_dropout", "layerdrop")


def call_through(wrapper: nn.Module, model: nn.Module, function: Callable[..., Result], inputs: Any) -> Result:
    """Runs `function(model, inputs)` in the place of `model.forward`, inside `wrapper`.

    DDP synchronises gradients, and FSDP gathers weights, only for work that went through their own `forward`.
    """
    if wrapper is model and not is_sharded(model):
        return function(model, inputs)
    attributes, previous = vars(model), vars(model).get("forward")

    def restore() -> None:
        attributes.pop("forward", None)
        if previous is not None:
            attributes["forward"] = previous

    def forward(batch: Any) -> Result:
        restore()  # `function` may need the real one
        return function(model, batch)

    attributes["forward"] = forward
    try:
        return wrapper(inputs)
    finally:
        restore()
        if is_sharded(model) and not torch.is_grad_enabled():  # no backward pass will
            model.reshard()  # type: ignore[operator]
