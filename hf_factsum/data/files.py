"""Writing files whole or not at all, and where saved work goes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from hf_factsum.errors import InputError

# safetensors and torch report a full disk in errors of their own.
_FULL = re.compile(r"No space left|File too large|quota exceeded|file write failed|unexpected pos", re.IGNORECASE)


def shared_cache() -> Path:
    """For work that any run may reuse."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE) / "hf_factsum"


@contextmanager
def disk_errors(place: object) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if not _FULL.search(str(error)) or isinstance(error, InputError):
            raise
        raise InputError(f"There is no room to write {place}. Free some disk space, and run this again.") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a temporary path, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex}.partial")
    try:
        with disk_errors(path):
            yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as partial:
        partial.write_text(text, encoding="utf-8")
