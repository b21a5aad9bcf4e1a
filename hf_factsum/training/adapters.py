"""Putting an adapter and heads on a model, and merging the adapter back."""

import warnings
from dataclasses import replace
from typing import Any

import torch

from hf_factsum.counterfactuals import heads
from hf_factsum.errors import InputError
from hf_factsum.seq2seq.models import base_model, inner_model


def with_adapter(model: Any, peft_config: Any) -> Any:
    from peft import get_peft_model

    try:
        return get_peft_model(model, peft_config)
    except ValueError as error:
        raise InputError(f"The adapter does not fit the model: {error}") from error


def with_heads(model: Any, names: list[str], peft_config: Any, task_type: str | None = None) -> Any:
    """Ready to train, with the named heads and any adapter. Other heads that it came with are frozen."""
    base = inner_model(model)
    if names and (hasattr(model, "peft_config") or (peft_config is not None and peft_config.is_prompt_learning)):
        raise InputError("Pass the plain model, and as `peft_config` an adapter on its weights, such as LoRA.")
    heads.attach(base, *names)
    for name in heads.attached(base):
        getattr(base, name).requires_grad_(name in names)
    if peft_config is None:
        return model
    whole = [*(getattr(peft_config, "modules_to_save", None) or ()), *names, *["pooler"] * (task_type == "SEQ_CLS")]
    changes = {"modules_to_save": whole or None, "task_type": task_type or peft_config.task_type}
    return with_adapter(model, replace(peft_config, **changes) if names or task_type else peft_config)


def merge_adapter(model: Any) -> Any:
    """A plain model that computes the same. An adapter on one use of a tied embedding must not reach the others."""
    base = base_model(model)
    uses = (base.get_output_embeddings(), *(part.get_input_embeddings() for part in (base, *_stacks(base))))
    untie = any(type(module).__module__.startswith("peft.") for module in uses)
    if untie:
        for module in {inner for use in uses for inner in use.modules() if "weight" in inner._parameters}:
            module.weight = torch.nn.Parameter(module.weight.detach().clone())
        if not hasattr(base.config, "scale_decoder_outputs"):  # T5 would read the flag as "do not scale"
            base.config.tie_word_embeddings = False
    with warnings.catch_warnings():  # peft says so of Flan-T5 too, whose embeddings never were tied
        warnings.filterwarnings("ignore", "Input and output embeddings are no longer tied")
        return model.merge_and_unload().requires_grad_(True)


def _stacks(model: Any) -> tuple[Any, Any]:
    return model.get_encoder(), model.get_decoder()
