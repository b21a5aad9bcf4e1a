"""Which files of a folder make up a model. All else in it, such as the user's data, is left alone."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hf_factsum.data.files import disk_errors
from hf_factsum.errors import InputError
from hf_factsum.uploads import public_name

SUMMARIZER, EXTRACTOR = "summarizer.json", "extractor"
# Left over from an earlier model, these would be loaded in place of the new one or on top of it.
LOADED_WITH_A_MODEL = (
    *("config.json", "model.safetensors", "model-?????-of-?????.safetensors", "model.safetensors.index.json"),
    *("adapter_config.json", "adapter_model.safetensors", "generation_config.json", SUMMARIZER),
    *("tokenizer.json", "special_tokens_map.json", "added_tokens.json"),
)
_OTHERS = (
    "tokenizer_config.json",
    "pytorch_model*.bin*",
    "*vocab.json",
    "vocab.txt",
    "merges.txt",
    "*.spm",
    "*.model",
)
_NAMES_A_MODEL, _NAMES_A_FILE = ("name_or_path", "spacy_model"), ("_file", "_spm")


def model_files(folder: Path) -> dict[str, list[int]]:
    """Each one's size and time of writing, by its name in a repo. They change whenever the model does."""
    patterns = [start + pattern for start in ("", f"{EXTRACTOR}/") for pattern in (*LOADED_WITH_A_MODEL, *_OTHERS)]
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern))
    return {path.relative_to(folder).as_posix(): [path.stat().st_size, path.stat().st_mtime_ns] for path in paths}


def local_revision(name: object) -> str | None:
    """Tells a folder's model from one that was saved there later. None for anything but a folder."""
    return str(model_files(Path(name))) if isinstance(name, str | Path) and os.path.isdir(name) else None  # noqa: PTH112


def shareable_files(folder: Path, names: Iterable[str] | None = None) -> dict[str, Path | bytes]:
    """The named files, or all of the model's, with any local path in a config cut to its last part."""
    files: dict[str, Path | bytes] = {}
    for name in names or model_files(folder):
        files[name] = folder / name
        if name.endswith("config.json"):
            text = (folder / name).read_bytes()
            if name == "adapter_config.json" and not public_name(json.loads(text)["base_model_name_or_path"]):
                raise InputError("An adapter or a learned prompt can be shared only if its base model is on the Hub.")
            files[name] = json.dumps(json.loads(text, object_hook=_no_paths), indent=2).encode()
    return files


def _no_paths(values: dict[str, Any]) -> dict[str, Any]:
    """A tokenizer finds its own files again without theirs."""
    return {
        key: (public_name(value) or Path(value).name)
        if key.endswith(_NAMES_A_MODEL) and isinstance(value, str)
        else value
        for key, value in values.items()
        if not (key.endswith(_NAMES_A_FILE) and isinstance(value, str))
    }


@contextmanager
def replacing_model(folder: Path) -> Iterator[Path]:
    """Gives a folder to save in. Only when that is whole does it replace the model in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="_saving", dir=folder) as staging, disk_errors(folder):
        yield Path(staging)
        _move_in(folder, Path(staging))


def _move_in(folder: Path, staging: Path) -> None:
    if (staging / "adapter_config.json").exists() and (folder / "config.json").exists():
        raise InputError(f"{folder} holds a whole model, which a learned prompt cannot replace. Choose another.")
    folder.mkdir(exist_ok=True)
    had_extractor = (folder / SUMMARIZER).exists() and (folder / EXTRACTOR).is_dir()
    for stale in [path for pattern in LOADED_WITH_A_MODEL for path in folder.glob(pattern)]:
        stale.unlink()
    if (staging / EXTRACTOR).is_dir() or had_extractor:
        (staging / EXTRACTOR).mkdir(exist_ok=True)
        _move_in(folder / EXTRACTOR, staging / EXTRACTOR)
    # Nothing loads without its config, so a stop on the way leaves no mix of two models.
    for file in sorted(filter(Path.is_file, staging.iterdir()), key=lambda file: file.name == "config.json"):
        file.replace(folder / file.name)
