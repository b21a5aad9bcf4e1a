"""A summarizer as one folder. The encoder-decoder stands at the top, and `summarizer.json` holds what it cannot."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from huggingface_hub import snapshot_download

from hf_factsum.checkpoints import find_file
from hf_factsum.errors import InputError
from hf_factsum.extractive.baselines import baseline
from hf_factsum.extractive.loading import TrainedExtractor
from hf_factsum.extractive.selection import Extractor, Selection
from hf_factsum.settings import read_settings, typed_fields, write_settings
from hf_factsum.summarizer.writer import Writer

SETTINGS, EXTRACTOR = "summarizer.json", TrainedExtractor.name
# Left over from an earlier model, these would be loaded in place of the new one or on top of it.
LOADED_WITH_A_MODEL = (
    *("model.safetensors", "model-?????-of-?????.safetensors", "model.safetensors.index.json"),
    *("adapter_config.json", "adapter_model.safetensors", "generation_config.json", SETTINGS),
    *("tokenizer.json", "special_tokens_map.json", "added_tokens.json"),
)


def load_extractor(extractor: Any, device: torch.device | None) -> Extractor:
    """From a baseline's name, a trained model or its name, or as it is."""
    if isinstance(extractor, Extractor):
        return extractor
    return (isinstance(extractor, str) and baseline(extractor)) or TrainedExtractor(extractor, device=device)


def saved_parts(name: str, device: torch.device | None) -> tuple[Extractor | None, dict[str, Any]]:
    """The extractor and the generation options that the checkpoint of this name was saved with."""
    path = find_file(name, SETTINGS)
    settings, extractor = read_settings(path) if path else {}, None
    if kind := settings.get("extractor"):
        if kind == EXTRACTOR and not Path(name).is_dir():
            name = snapshot_download(name, allow_patterns=f"{EXTRACTOR}/*")
        extractor = load_extractor(Path(name) / EXTRACTOR if kind == EXTRACTOR else kind, device)
        extractor.selection = Selection(**typed_fields(Selection, settings.get("selection", {})))
    return extractor, settings.get("generation", {})


def save_parts(folder: Path, extractor: Extractor | None, writer: Writer | None) -> None:
    if isinstance(extractor, TrainedExtractor):
        extractor.save(folder / EXTRACTOR if writer else folder)
    elif writer is None:
        raise InputError("A baseline has nothing to save. Use it by its name.")
    if writer is not None:
        settings: dict[str, Any] = {"generation": options} if (options := writer.save(folder)) else {}
        if extractor is not None:
            settings |= {"extractor": extractor.name, "selection": asdict(extractor.selection)}
        if settings:
            write_settings(folder / SETTINGS, settings)


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Gives a folder to save in. What it holds then replaces the model in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="_saving", dir=folder) as staging:
        yield Path(staging)
        _replace_model(folder, Path(staging))


def _replace_model(folder: Path, staging: Path) -> None:
    """Moves a saved summarizer into `folder`, whose other files stay. Any earlier one was whole until now."""
    if (staging / "adapter_config.json").exists() and (folder / "config.json").exists():
        raise InputError(f"{folder} holds a whole model, which a learned prompt cannot replace. Choose another.")
    if (staging / EXTRACTOR).is_dir():
        _replace_model(folder / EXTRACTOR, staging / EXTRACTOR)
    folder.mkdir(exist_ok=True)
    for stale in [path for pattern in LOADED_WITH_A_MODEL for path in folder.glob(pattern)]:
        stale.unlink()
    for file in [path for path in staging.iterdir() if path.is_file()]:
        file.replace(folder / file.name)
