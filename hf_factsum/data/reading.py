"""The one reader: every recipe and command gets its rows here."""

import json
import logging
import zlib
from collections.abc import Callable, Iterator
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
from datasets import Dataset
from pyarrow import parquet

from hf_factsum.data.columns import DOCUMENT, ID
from hf_factsum.data.formats import FORMATS, TEXT, decoding, file_format, opened, read_text
from hf_factsum.data.records import Record, WrittenFloat, csv_records, json_records, sheet_records
from hf_factsum.data.tables import as_dataset, collected
from hf_factsum.errors import InputError, unknown
from hf_factsum.text.limit import require_size

logger = logging.getLogger(__name__)
_SAMPLE = "sample:"
_CHUNK = 1024  # rows
_UNFIT = (ValueError, OverflowError, pa.ArrowException)  # what Arrow raises for a value


def read_dataset(
    source: str | Path, split: str = "train", config: str | None = None, encoding: str | None = None
) -> Dataset:
    """Reads a file, a `save_to_disk` folder, a Hub data set, or a bundled sample (`sample:en`, `sample:cs`).

    Files are JSON Lines, JSON, CSV or TSV (gzipped or not), .xlsx or Parquet. A text file, and each one in a folder,
    is a row with `id` and `document`.

    Args:
        split: Where there are several splits, or sheets.
        config: For a Hub data set.
        encoding: For files of text that are not UTF-8.
    """
    name, path = str(source), Path(source).expanduser()
    if name.startswith(_SAMPLE):
        folder = resources.files("hf_factsum.data") / "samples"
        samples = {_SAMPLE + Path(file.name).stem: file for file in folder.iterdir()}
        if name not in samples:
            raise unknown("sample", name, samples)
        path, encoding = Path(str(samples[name])), None
    suffix = file_format(path)
    try:
        if path.is_file():
            return _read_file(path, suffix, split, encoding)
        if path.is_dir():
            if not is_saved_dataset(path):
                return _read_folder(path, encoding)
            data = datasets.load_from_disk(str(path))
        elif suffix in FORMATS + TEXT or path.is_absolute() or name.startswith("."):
            raise InputError(f"{name}: no such file or folder.")
        else:
            data = datasets.load_dataset(name, config, split=split)
    except InputError:
        raise
    except (OSError, EOFError, zlib.error, *_UNFIT) as error:
        raise InputError(f"Cannot read {name}: {error}") from error
    if not isinstance(data, Dataset) and split not in data:
        raise unknown("split", split, data)
    return data if isinstance(data, Dataset) else data[split]


def is_saved_dataset(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("state.json", "dataset_dict.json"))


def _text_files(folder: Path, paths: list[Path], encoding: str | None) -> Dataset:
    ids = [path.relative_to(folder).as_posix() for path in paths]
    return Dataset.from_dict({ID: ids, DOCUMENT: [read_text(path, encoding) for path in paths]})


def _read_folder(folder: Path, encoding: str | None) -> Dataset:
    visible = [
        path for path in folder.rglob("*") if not any(p.startswith(".") for p in path.relative_to(folder).parts)
    ]
    files = sorted(path for path in visible if path.is_file())
    texts = [path for path in files if file_format(path) in TEXT]
    if not texts:
        raise InputError(f"{folder} holds neither text files (.txt, .md) nor a saved data set.")
    if len(texts) < len(files):
        logger.warning(f"{folder}: left out {len(files) - len(texts):,} files that are not .txt or .md.")
    return _text_files(folder, texts, encoding)


def _read_file(path: Path, suffix: str, sheet: str, encoding: str | None) -> Dataset:
    if suffix in TEXT or not path.suffix:
        return _text_files(path.parent, [path], encoding)
    if suffix not in FORMATS:
        raise InputError(f"{path}: cannot read this kind of file. Save it as one of {', '.join(FORMATS + TEXT)}.")
    if suffix == ".parquet":
        with parquet.ParquetFile(path) as file:
            tables = (pa.Table.from_batches([batch]) for batch in file.iter_batches(_CHUNK))
            return as_dataset(collected(tables) if file.metadata.num_rows else file.read())

    shortened: list[str] = []

    def records() -> Iterator[Record]:
        if suffix == ".xlsx":
            yield from sheet_records(path, sheet)
            return
        with opened(path, "rb") as file, decoding(file, path, encoding, newline="") as text:
            yield from json_records(path, text) if suffix.startswith(".json") else csv_records(path, text, shortened)

    # Read twice, so that the rows never stand in memory together.
    schema = pa.schema([])
    for chunk in _chunks(_checked(path, records())):
        schema = _converted(path, chunk, schema, _widened)
    if shortened:  # Excel leaves empty cells off a line's end, so this may be harmless
        logger.warning(
            f"{path}: {len(shortened):,} rows have fewer cells than the header, the first in {shortened[0]}. "
            "The missing cells count as empty. If a text has line breaks, it needs quotation marks."
        )
    if not schema.names:
        raise InputError(f"{path} has no rows.")
    return as_dataset(collected(_converted(path, chunk, schema, _table) for chunk in _chunks(records())))


def _checked(path: Path, records: Iterator[Record]) -> Iterator[Record]:
    empty = skipped = 0
    for place, row in records:
        if row is None:
            empty += 1
            continue
        for name, value in row.items():
            if isinstance(value, str):
                require_size(value, f"{path}, {place}: {name!r}")
        skipped = empty  # those after the last row are no rows
        yield place, row
    if skipped:
        logger.warning(f"{path}: skipped {skipped:,} empty rows.")


def _chunks(records: Iterator[Record]) -> Iterator[list[Record]]:
    rows = (record for record in records if record[1] is not None)
    return iter(lambda: list(islice(rows, _CHUNK)), [])


def _converted(path: Path, chunk: list[Record], schema: pa.Schema, convert: Callable[[Any, pa.Schema], Any]) -> Any:
    """Arrow names neither the row nor the column that it fails on, so they are searched for."""
    try:
        return convert([row for _, row in chunk], schema)
    except _UNFIT:
        for place, row in chunk:
            for name, value in (row or {}).items():
                try:
                    schema = _widened([{name: value}], schema)
                    convert([{name: value}], schema)
                except _UNFIT as error:
                    raise InputError(
                        f"{path}, {place}: cannot keep {name!r} ({error}). "
                        "A column must hold whole text, or values of one kind."
                    ) from error
        raise


def _widened(rows: list[dict[str, Any]], schema: pa.Schema) -> pa.Schema:
    """The schema that these rows fit too. A column with any text in it is text."""
    types = dict(zip(schema.names, schema.types, strict=True))
    for name in dict.fromkeys(name for row in rows for name in row):
        values, known = [row.get(name) for row in rows], types.get(name, pa.null())
        if known == pa.string() or any(isinstance(value, str) for value in values):
            types[name] = pa.string()
        else:
            both = [pa.schema([(name, kind)]) for kind in (known, pa.array(values).type)]
            types[name] = pa.unify_schemas(both, promote_options="permissive").types[0]
    return pa.schema(types)


def _table(rows: list[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    """A bare number among texts (a summary that reads 2024) is text too."""
    for name in (field.name for field in schema if field.type == pa.string()):
        for row in rows:
            if isinstance(value := row.get(name), int | float):
                row[name] = value.text if isinstance(value, WrittenFloat) else json.dumps(value)
    return pa.Table.from_pylist(rows, schema)
