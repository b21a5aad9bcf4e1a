"""From a name or a model to a summarizer that is ready to use."""

from typing import Any

import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer

from hf_factsum.checkpoints import adapter_settings, find_file, load, load_trained
from hf_factsum.counterfactuals import heads
from hf_factsum.errors import InputError
from hf_factsum.hardware import default_device
from hf_factsum.seq2seq.models import base_model, require_encoder_decoder
from hf_factsum.training.adapters import merge_adapter

_SAMPLING_SETTINGS = ("temperature", "top_k", "top_p", "min_p", "top_h", "typical_p", "epsilon_cutoff", "eta_cutoff")


def load_summarizer(model: Any, tokenizer: Any = None, device: torch.device | None = None) -> tuple[Any, Any]:
    """A name is loaded in fp32, with a saved adapter merged in. A missing tokenizer is the model's own."""
    if isinstance(model, torch.nn.Module):
        return model, own_tokenizer(base_model(model).name_or_path, tokenizer)
    return _load_weights(str(model)).to(device or default_device()), own_tokenizer(str(model), tokenizer)


def own_tokenizer(name: str, tokenizer: Any) -> Any:
    if tokenizer is None and not name:
        raise InputError("The model has no name to find its tokenizer by. Pass the tokenizer too.")
    if tokenizer is None and (adapter := adapter_settings(name)) and not find_file(name, "tokenizer_config.json"):
        return own_tokenizer(adapter["base_model_name_or_path"], None)
    if tokenizer is None or isinstance(tokenizer, str):
        tokenizer = load(AutoTokenizer, tokenizer or name)
    return tokenizer


def make_savable(config: Any) -> None:
    """Clears the generation settings that have no effect: transformers refuses to save a model that has any."""
    inert = [] if config.do_sample else list(_SAMPLING_SETTINGS)
    if (config.num_beams or 1) == 1:
        inert += ["early_stopping", "length_penalty"]
    for name in inert:
        setattr(config, name, None)


def _load_weights(name: str) -> Any:
    if adapter := adapter_settings(name):
        from peft import PeftConfig, PeftModel

        base = _load_weights(adapter["base_model_name_or_path"])
        heads.attach_for_adapter(base, adapter)
        if PeftConfig.from_pretrained(name).is_prompt_learning:  # a prompt cannot be merged
            return PeftModel.from_pretrained(base, name)
        merged = merge_adapter(PeftModel.from_pretrained(base, name))
        merged.name_or_path = name  # a new adapter then records this one as its base
        return merged
    require_encoder_decoder(load(AutoConfig, name))
    return heads.restore(load_trained(AutoModelForSeq2SeqLM, name, dtype=torch.float32), name)
