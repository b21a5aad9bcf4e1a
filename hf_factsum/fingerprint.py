"""Tells one loaded model from another, so that saved work is never reused for the wrong one."""

from typing import Any

import torch
import xxhash

_INCIDENTAL = {"_name_or_path", "use_cache", "hf_factsum", "hf_factsum_extractive", "hf_factsum_judge"}


def fingerprint(model: Any, tokenizer: Any) -> str:
    """Changes with the weights, their precision, the settings, the adapters in use and the vocabulary."""
    digest = xxhash.xxh3_128()
    for name, tensor in model.state_dict().items():
        digest.update(f"{name}{tensor.dtype}".encode())
        digest.update(tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data)
    config = {name: value for name, value in model.config.to_dict().items() if name not in _INCIDENTAL}
    adapters = [
        (module.active_adapters, module.disable_adapters, getattr(module, "scaling", None))
        for module in model.modules()
        if hasattr(module, "adapter_layer_names")
    ]
    settings = config, getattr(model, "generation_config", None), adapters, sorted(tokenizer.get_vocab().items())
    digest.update(repr(settings).encode())
    return digest.hexdigest()
