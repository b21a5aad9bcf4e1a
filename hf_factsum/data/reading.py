"""The one reader: every recipe and command gets its rows here."""

import csv
import gzip
import json
import logging
import re
from collections.abc import Iterator
from importlib import resources
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any

import datasets
import pyarrow as pa
from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT
from hf_factsum.data.tables import as_dataset, collected
from hf_factsum.errors import InputError, unknown

logger = logging.getLogger(__name__)
_SAMPLE = "sample:"
FORMATS = (".jsonl", ".json", ".csv", ".tsv", ".parquet")
_TEXT = (".txt", ".md")
FORMULA = re.compile(r"(?![-+][\d.,]+\Z)'*[-=+@\t\r]")  # such a cell is written after one more apostrophe
_CHUNK = 1024  # rows
_MAX_CELL = 2**31 - 1  # the csv module's own limit would refuse a long document


def read_dataset(source: str | Path, split: str = "train", config: str | None = None) -> Dataset:
    """Reads a file, a `save_to_disk` folder, a Hub data set, or a bundled sample (`sample:en`, `sample:cs`).

    Files are JSON Lines, JSON, CSV or TSV (UTF-8, gzipped or not) or Parquet. A text file, and each one in a folder,
    is a row with `id` and `document`. `split` applies where there are splits, and `config` to Hub data sets.
    """
    name, path = str(source), Path(source).expanduser()
    if name.startswith(_SAMPLE):
        folder = resources.files("hf_factsum.data") / "samples"
        samples = {_SAMPLE + Path(file.name).stem: file for file in folder.iterdir()}
        if name not in samples:
            raise unknown("sample", name, samples)
        path = Path(str(samples[name]))
    suffix = file_format(path)
    try:
        if path.is_file():
            return _read_file(path, suffix)
        if path.is_dir():
            if not any((path / name).exists() for name in ("state.json", "dataset_dict.json")):
                return _read_folder(path)
            data = datasets.load_from_disk(str(path))
        elif suffix in FORMATS + _TEXT or path.is_absolute() or name.startswith("."):
            raise InputError(f"{name}: no such file or folder.")
        else:
            data = datasets.load_dataset(name, config, split=split)
    except InputError:
        raise
    except UnicodeDecodeError as error:
        raise _not_utf8(name) from error
    except (OSError, EOFError, ValueError, OverflowError, pa.ArrowException) as error:
        raise InputError(f"Cannot read {name}: {error}") from error
    if not isinstance(data, Dataset) and split not in data:
        raise unknown("split", split, data)
    return data if isinstance(data, Dataset) else data[split]


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), path)


def decode_text(data: bytes, name: str | Path) -> str:
    try:
        return TextIOWrapper(BytesIO(data), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise _not_utf8(name) from error


def file_format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _not_utf8(name: str | Path) -> InputError:
    return InputError(f"{name} is not UTF-8 text. Save it as UTF-8 (in Excel, as CSV UTF-8).")


def _text_files(folder: Path, paths: list[Path]) -> Dataset:
    ids = [path.relative_to(folder).as_posix() for path in paths]
    return Dataset.from_dict({"id": ids, DOCUMENT: list(map(read_text, paths))})


def _read_folder(folder: Path) -> Dataset:
    visible = [
        path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    files = sorted(path for path in visible if path.is_file())
    texts = [path for path in files if path.suffix.lower() in _TEXT]
    if not texts:
        raise InputError(f"{folder} holds neither text files (.txt, .md) nor a saved data set.")
    if len(texts) < len(files):
        logger.warning(f"{folder}: left out {len(files) - len(texts):,} files that are not .txt or .md.")
    return _text_files(folder, texts)


def _read_file(path: Path, suffix: str) -> Dataset:
    if path.suffix.lower() in (*_TEXT, ""):
        return _text_files(path.parent, [path])
    if suffix not in FORMATS:
        raise InputError(f"{path}: cannot read this kind of file. Save it as one of {', '.join(FORMATS + _TEXT)}.")
    if suffix == ".parquet":
        return Dataset.from_parquet(str(path))
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open

    def chunks() -> Iterator[list[dict[str, Any]]]:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = _json_rows(path, file) if suffix.startswith(".json") else _table_rows(path, file)
            while chunk := list(islice(rows, _CHUNK)):
                yield chunk

    # Read twice, so that the rows never stand in memory together.
    schema = _schema(chunks())
    if not schema.names:
        raise InputError(f"{path} has no rows.")
    return as_dataset(collected(_table(path, chunk, schema, n * _CHUNK) for n, chunk in enumerate(chunks())))


def _schema(chunks: Iterator[list[dict[str, Any]]]) -> pa.Schema:
    """A column with any text in it is text."""
    types: dict[str, set[pa.DataType]] = {}
    for chunk in chunks:
        for name in dict.fromkeys(name for row in chunk for name in row):
            values = [row.get(name) for row in chunk]
            kind = pa.string() if any(isinstance(value, str) for value in values) else pa.array(values).type
            types.setdefault(name, set()).add(kind)
    fields = [(name, kind) for name, own in types.items() for kind in ({pa.string()} & own or sorted(own, key=str))]
    return pa.unify_schemas([pa.schema([]), *(pa.schema([field]) for field in fields)], promote_options="permissive")


def _table(path: Path, rows: list[dict[str, Any]], schema: pa.Schema, first_row: int) -> pa.Table:
    """A bare number among texts (a summary that reads 2024) is text too."""
    for name in (field.name for field in schema if field.type == pa.string()):
        for number, row in enumerate(rows, first_row):
            if isinstance(value := row.get(name), list | dict):
                raise InputError(
                    f"{path}, row {number}: `{name}` is a {type(value).__name__}, but text in other rows."
                )
            if not isinstance(value, str | None):
                row[name] = json.dumps(value)
    return pa.Table.from_pylist(rows, schema)


def _json_rows(path: Path, file: IO[str]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        is_array = line.lstrip().startswith("[")
        try:
            rows = json.loads(line + file.read()) if is_array else [json.loads(line)]
        except json.JSONDecodeError as error:
            place = number + error.lineno - 1 if is_array else number
            raise InputError(
                f"{path}, line {place}: broken JSON ({error.msg}). Expected one object a line, or one list of objects."
            ) from error
        if not all(isinstance(row, dict) for row in rows):
            raise InputError(f"{path}, line {number}: each row must be a JSON object.")
        yield from rows


def _table_rows(path: Path, file: IO[str]) -> Iterator[dict[str, Any]]:
    """Every cell stays text: `NA` is no missing value, and `007` keeps its zeros."""
    csv.field_size_limit(_MAX_CELL)
    first_line = next((line for line in file if line.strip()), "")
    file.seek(0)
    reader = csv.reader(file, delimiter=max(",;\t", key=first_line.count), strict=True)
    rows = (cells for cells in reader if any(cell.strip() for cell in cells) or cells == [""])  # one quoted cell
    try:
        header = [name.strip() for name in next(rows, [])]
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise InputError(f"{path}: two columns are called {repeated[0]!r}. Rename one.")
        for cells in rows:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, line {reader.line_num}: {len(cells)} cells under {len(header)} column names. "
                    "The first line must be the header, and a text that holds the separator must be quoted."
                )
            texts = (cell.removeprefix("'") if FORMULA.match(cell) else cell for cell in cells)
            yield {name: cell for name, cell in zip(header, texts, strict=False) if name}
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check the quotation marks.") from error
