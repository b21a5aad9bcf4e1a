"""A summarizer as one folder. The encoder-decoder stands at the top, and `summarizer.json` holds what it cannot."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download

from hf_factsum.checkpoints import find_file
from hf_factsum.errors import InputError
from hf_factsum.extractive.baselines import baseline
from hf_factsum.extractive.loading import TrainedExtractor
from hf_factsum.extractive.selection import Extractor, Selection
from hf_factsum.model_files import EXTRACTOR, SUMMARIZER
from hf_factsum.settings import read_settings, typed_fields, write_settings
from hf_factsum.summarizer.writer import Writer


def load_extractor(extractor: Any, device: torch.device | None) -> Extractor:
    """From a baseline's name, a trained model or its name, or as it is."""
    if isinstance(extractor, Extractor):
        return extractor
    return (isinstance(extractor, str) and baseline(extractor)) or TrainedExtractor(extractor, device=device)


def saved_parts(name: str, device: torch.device | None) -> tuple[Extractor | None, dict[str, Any]]:
    """The extractor and the generation options that the checkpoint of this name was saved with."""
    path = find_file(name, SUMMARIZER)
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
            write_settings(folder / SUMMARIZER, settings)
