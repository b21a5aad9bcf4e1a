"""The kinds of file that are read and written, and the way from their bytes to text."""

import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import IO, Any

from hf_factsum.errors import InputError
from hf_factsum.text.limit import MOST_CHARACTERS, require_size

FORMATS = (".jsonl", ".json", ".csv", ".tsv", ".xlsx", ".parquet")
TEXT = (".txt", ".md")
FORMULA = re.compile(r"(?![-+][\d.,]+\Z)'*[-=+@\t\r]")  # such a CSV cell is written after one more apostrophe


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def opened(path: Path, mode: str, name: Path | None = None, **options: Any) -> Any:
    """Through gzip if the `name`, by default its own, says so."""
    opener: Any = gzip.open if (name or path).suffix.lower() == ".gz" else open
    return opener(path, mode, **options)


@contextmanager
def decoding(
    file: IO[bytes], name: str | Path, encoding: str | None, newline: str | None = None
) -> Iterator[TextIOWrapper]:
    """`file` as text: UTF-8, with or without a byte-order mark, unless another `encoding` is named."""
    try:
        # One encoding is named for all of a command's files, and its own CSV output may be among them.
        codec = codecs.lookup("utf-8" if file.read(3) == codecs.BOM_UTF8 else encoding or "utf-8").name
        file.seek(0)
        text = TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline=newline)
    except LookupError as error:
        raise InputError(f"Unknown `encoding` {encoding!r}. Usual ones are cp1250, cp1252 and utf-16.") from error
    try:
        yield text
    except UnicodeError as error:
        file.seek(0)
        line = next((number for number, each in enumerate(file, 1) if not _decodes(each, codec)), 1)
        raise InputError(
            f"{name}, line {line}: this is not {encoding or 'UTF-8'} text. Save the file as UTF-8 (in Excel, as "
            "CSV UTF-8), or name its `encoding`, such as cp1250 for Czech Windows, cp1252 or utf-16."
        ) from error


def _decodes(line: bytes, codec: str) -> bool:
    return "\ufffd" not in line.replace("\ufffd".encode(), b"").decode(codec, "replace")


def read_text(path: Path, encoding: str | None = None) -> str:
    """One document."""
    with opened(path, "rb") as file:
        return _document(file, str(path), encoding)


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    with opened(path, "rb") as file, decoding(file, path, encoding) as text:
        return [line.removesuffix("\n") for line in text]


def read_stream(stream: IO[bytes], name: str, encoding: str | None = None) -> str:
    """One document, from what can be read only once."""
    return _document(BytesIO(stream.read(4 * MOST_CHARACTERS + 8)), name, encoding)


def _document(file: IO[bytes], name: str, encoding: str | None) -> str:
    with decoding(file, name, encoding) as text:
        return require_size(text.read(MOST_CHARACTERS + 1), name)
