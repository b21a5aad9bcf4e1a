"""A summarizer as one folder. The encoder-decoder stands at the top, and `summarizer.json` holds what it cannot."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from transformers.utils import cached_file

from hf_factsum.errors import InputError
from hf_factsum.extractive.baselines import baseline
from hf_factsum.extractive.loading import TrainedExtractor
from hf_factsum.extractive.selection import Extractor, Selection
from hf_factsum.settings import read_settings, typed_fields, write_settings
from hf_factsum.summarizer.writer import Writer

SETTINGS, EXTRACTOR = "summarizer.json", TrainedExtractor.name
_LENGTHS = ("min_length", "min_new_tokens", "max_length", "max_new_tokens")


def load_extractor(extractor: Any, device: torch.device | None) -> Extractor:
    """From a baseline's name, a trained model or its name, or as it is."""
    if isinstance(extractor, Extractor):
        return extractor
    return (isinstance(extractor, str) and baseline(extractor)) or TrainedExtractor(extractor, device=device)


def saved_options(name: str, device: torch.device | None) -> dict[str, Any]:
    """The extractor and the length limits that the checkpoint of this name was saved with, as far as it has any."""
    try:
        path = cached_file(
            name, SETTINGS, _raise_exceptions_for_missing_entries=False, _raise_exceptions_for_connection_errors=False
        )
        if path is None:
            return {}
        settings = read_settings(Path(path))
        kind = settings.pop("extractor", None)
        if kind == EXTRACTOR and not Path(name).is_dir():
            name = snapshot_download(name, allow_patterns=f"{EXTRACTOR}/*")
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot load the model {name!r}: {error}") from error
    if kind is not None:
        extractor = settings["extractor"] = load_extractor(
            Path(name) / EXTRACTOR if kind == EXTRACTOR else kind, device
        )
        extractor.selection = Selection(**typed_fields(Selection, settings.pop("selection", {})))
    return settings


def save_parts(folder: Path, extractor: Extractor | None, writer: Writer | None) -> None:
    if isinstance(extractor, TrainedExtractor):
        extractor.save(folder / EXTRACTOR if writer else folder)
    elif writer is None:
        raise InputError("A baseline has nothing to save. Use it by its name.")
    if writer is not None:
        writer.save(folder)
        # A checkpoint's own limits give way to the input format's, so those that were asked for are kept apart.
        settings = {name: writer.generation[name] for name in _LENGTHS if name in writer.generation}
        if extractor is not None:
            settings |= {"extractor": extractor.name, "selection": asdict(extractor.selection)}
        if settings:
            write_settings(folder / SETTINGS, settings)


def replace_model(folder: Path, staging: Path) -> None:
    """Moves a saved summarizer into `folder`, whose other files stay. Any earlier one was whole until now."""
    for pattern in LOADED_WITH_A_MODEL:
        for stale in (*folder.glob(pattern), *folder.glob(f"{EXTRACTOR}/{pattern}")):
            stale.unlink()
    for file in [path for path in staging.rglob("*") if path.is_file()]:
        target = folder / file.relative_to(staging)
        target.parent.mkdir(exist_ok=True)
        file.replace(target)


# Left over from an earlier model, these would be loaded in place of the new one or on top of it.
LOADED_WITH_A_MODEL = (
    *("model*.safetensors", "model.safetensors.index.json", "adapter_config.json", "adapter_model.safetensors"),
    *("tokenizer.json", "special_tokens_map.json", "added_tokens.json", "generation_config.json", SETTINGS),
)
