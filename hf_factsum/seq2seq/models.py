"""What the engine needs to know about any encoder-decoder, whatever wraps it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import nn
from transformers import PreTrainedModel

from hf_factsum.checkpoints import text_positions
from hf_factsum.errors import InputError


def require_encoder_decoder(config: Any) -> None:
    if not getattr(config, "is_encoder_decoder", False):
        raise InputError(
            f"{config.name_or_path or 'The model'} ({config.model_type}) is not an encoder-decoder model. "
            "Use one that AutoModelForSeq2SeqLM loads, such as BART, mBART, Pegasus, Marian or T5."
        )


def inner_model(model: nn.Module) -> Any:
    """The transformers model inside PEFT, DDP or `torch.compile` wrappers, if any. Injected adapters stay in it."""
    return next((module for module in model.modules() if isinstance(module, PreTrainedModel)), None)


def base_model(model: nn.Module) -> Any:
    """`inner_model`, which must be an encoder-decoder."""
    base = inner_model(model)
    if base is None:
        raise InputError(f"Expected a transformers model, got {type(model).__name__}.")
    require_encoder_decoder(base.config)
    return base


def learns_prompts(model: nn.Module) -> bool:
    """Prompt and prefix tuning act in the PEFT wrapper's own `forward`, so the base model alone would miss them."""
    return bool(getattr(getattr(model, "active_peft_config", None), "is_prompt_learning", False))


def max_positions(model: nn.Module, side: str) -> int | None:
    """How many tokens of text the "encoder" or "decoder" has positions for; None with relative positions."""
    config = base_model(model).config
    config = getattr(config, side, config)
    if (limit := text_positions(config, side)) is None:
        return None
    peft_config: Any = getattr(model, "active_peft_config", None)
    return int(limit - (peft_config.num_virtual_tokens if learns_prompts(model) else 0))


def require_positions(limit: int | None, length: int) -> None:
    if limit is not None and length > limit:
        raise InputError(
            f"A summary needs {length} positions and the model has {limit}. Lower `max_length` or `max_target_tokens`."
        )


@contextmanager
def evaluating(model: nn.Module) -> Iterator[None]:
    """Switches dropout off, then leaves every module in the mode that it had."""
    modes = [(module, module.training) for module in model.modules()]
    model.eval()
    try:
        yield
    finally:
        for module, training in modes:
            module.training = training
