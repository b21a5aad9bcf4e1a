"""Loading and saving checkpoints, and what their configs say."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from transformers.utils import cached_file, logging

from hf_factsum.errors import InputError
from hf_factsum.settings import with_version, without_version

_USUAL_WINDOW = 512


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


def load_trained(auto_class: Any, name: str, new_head: bool = False, **options: Any) -> Any:
    """A model none of whose weights is left at a random value, except with `new_head` those above its encoder."""
    model, report = load(auto_class, name, output_loading_info=True, **options)
    if missing := sorted(
        key
        for key in report["missing_keys"]
        if ("pooler" not in key or not (new_head or model.base_model is model))
        and (not new_head or key.startswith(f"{model.base_model_prefix}."))
    ):
        raise InputError(
            f"{name!r} has no trained weights for {', '.join(missing[:3])}. Is it the right kind of model?"
        )
    return model


def merge_saved_adapter(base: Any, name: str) -> Any:
    from peft import PeftModel

    merged = PeftModel.from_pretrained(base, name).merge_and_unload().requires_grad_(True)
    merged.name_or_path = name  # a new adapter then records this one as its base
    return merged


def save_pretrained(folder: Path, model: Any, tokenizer: Any) -> None:
    with quietly():
        model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def text_positions(config: Any, side: str = "encoder") -> int | None:
    """How many tokens the "encoder" or "decoder" has positions for; None with relative positions."""
    limit = getattr(config, f"max_{side}_position_embeddings", getattr(config, "max_position_embeddings", None))
    if limit and ("roberta" in config.model_type or config.model_type in ("camembert", "mpnet", "longformer")):
        return int(limit - config.pad_token_id - 1)  # they count from after the padding id
    return limit


def window_tokens(config: Any, tokenizer: Any) -> int:
    """How many tokens an encoder reads at once."""
    return int(min(tokenizer.model_max_length, text_positions(config) or _USUAL_WINDOW))


def saved_settings(key: str, config: Any, tokenizer: Any) -> dict[str, Any]:
    """What `save_settings` stored, if anything."""
    settings = tokenizer.init_kwargs.get(key) or getattr(config, key, None) or {}
    return without_version(settings, tokenizer.name_or_path)


def save_settings(key: str, settings: dict[str, Any], config: Any, tokenizer: Any) -> None:
    """In the tokenizer's config too, because an adapter is saved without the model's."""
    tokenizer.init_kwargs[key] = with_version(settings)
    setattr(config, key, with_version(settings))


def find_file(name: str, file: str, **where: Any) -> Path | None:
    """A checkpoint's file, if it has one. A checkpoint that cannot be reached fails later, when it is loaded."""
    lenient = {f"_raise_exceptions_for_{kind}": False for kind in ("missing_entries", "connection_errors")}
    try:
        path = cached_file(name, file, **lenient, **where)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the model {name!r}: {error}") from error
    return None if path is None else Path(path)


def adapter_settings(name: str) -> dict[str, Any] | None:
    """None unless the checkpoint is a PEFT adapter."""
    path = find_file(name, "adapter_config.json")
    return None if path is None else dict(json.loads(path.read_bytes()))
