"""What tells one run from another, and what is recorded of it."""

import platform
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

from hf_factsum import __version__, processes
from hf_factsum.checkpoints import adapter_settings, find_file
from hf_factsum.data.steps import content_hash, stable_hash
from hf_factsum.hardware import default_device, fast_bf16
from hf_factsum.model_files import local_revision
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.splits import Splits
from hf_factsum.scorers.registry import scorer_file

_LIBRARIES = ("torch", "transformers", "datasets", "peft", "accelerate", "spacy", "huggingface_hub")
_WITHOUT_EFFECT = {"output_dir", "cache_dir", "hub", "job"}
MODEL_KEYS = {"model", "judge", "checkpoint", "model_type"}
DATA_KEYS = {"path", "data", "labelled"}
_OTHER_KEYS = {"spacy_model", "vectors", "antonyms", "resume_from_checkpoint"}


def inputs(values: Any) -> Iterator[tuple[dict[str, Any], str]]:
    """Each mapping and key of a recipe's values that names a model, a data set or another file."""
    for key, value in values.items() if isinstance(values, dict) else enumerate(values):
        if isinstance(value, dict | list):
            yield from inputs(value)
        elif isinstance(value, str) and (
            key in MODEL_KEYS | DATA_KEYS | _OTHER_KEYS or (key == "by" and scorer_file(value))
        ):
            yield values, key


def file_of(name: str) -> tuple[Path, str]:
    """The path that an input names, and what follows it: the `:NAME` of a scorer."""
    file, function = scorer_file(name) or (name, "")
    return Path(file).expanduser(), function and f":{function}"


def hardware() -> dict[str, Any]:
    device = default_device()
    return {"device": device.type, "bf16": fast_bf16(device), "processes": processes.count()}


def run_identity(recipe: Recipe, splits: Splits) -> str:
    """The rows count by their content, and models and other files by their revision or when they were written."""
    values = recipe.model_dump(mode="json", exclude=_WITHOUT_EFFECT)
    values["data"]["path"] = values["report"]["data"] = None
    for section, key in inputs(values):
        section[key] = _revision(section[key], key in MODEL_KEYS)
    rows = [None if data is None else content_hash(data) for data in splits]
    return f"{stable_hash(__version__, values, rows, hardware()):032x}"


def _revision(name: str, is_model: bool) -> Any:
    path, function = file_of(name)
    if is_model:
        config, adapter = (
            find_file(name, "config.json") or find_file(name, "adapter_config.json"),
            adapter_settings(name),
        )
        base = adapter and _revision(adapter["base_model_name_or_path"], True)
        return [local_revision(path) or [name, config and config.parent.name], base]
    files = [file for file in (path, *path.rglob("*")) if file.is_file()]
    return sorted((file.name + function, file.stat().st_size, file.stat().st_mtime_ns) for file in files) or name


def run_record(recipe: Recipe) -> dict[str, Any]:
    versions = {"hf_factsum": __version__, "python": platform.python_version()}
    return {
        "seed": recipe.seed,
        **hardware(),
        "versions": versions | {name: metadata.version(name) for name in _LIBRARIES},
    }
