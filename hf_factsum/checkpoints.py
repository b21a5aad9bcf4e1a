"""Loading checkpoints, and telling one model from another."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import xxhash
from transformers.utils import logging

from hf_factsum.errors import InputError


@contextmanager
def quietly() -> Iterator[None]:
    """Hides weights' progress bars and the load report. Download bars stay, and `load_trained` checks the weights."""
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    hook = logging.set_tqdm_hook(lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


def load(auto_class: Any, name: str, **options: Any) -> Any:
    """A config, tokenizer or model from a Hub id or a folder, without remote code."""
    try:
        with quietly():
            return auto_class.from_pretrained(name, trust_remote_code=False, **options)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the model {name!r}: {error}") from error


def load_trained(auto_class: Any, name: str, **options: Any) -> Any:
    """A model none of whose weights is left at a random value."""
    model, report = load(auto_class, name, output_loading_info=True, **options)
    if missing := sorted(
        key for key in report["missing_keys"] if "pooler" not in key or model.base_model is not model
    ):
        raise InputError(
            f"{name!r} has no trained weights for {', '.join(missing[:3])}. Is it the right kind of model?"
        )
    return model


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


_INCIDENTAL = {"_name_or_path", "use_cache", "hf_factsum"}
