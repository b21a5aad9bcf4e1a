"""The one writer of result rows."""

import csv
import gzip
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset
from pyarrow import parquet

from hf_factsum import processes
from hf_factsum.data.files import replacing
from hf_factsum.data.reading import FORMATS, FORMULA, file_format
from hf_factsum.data.tables import batches
from hf_factsum.errors import InputError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Called before the work, so that none is wasted and no input is lost."""
    taken = [Path(name).expanduser() for name in inputs if name]
    for path in filter(None, outputs):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file to write.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write {path}: {folder} is not a folder that you may write in.")
        for other in taken:
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise InputError(f"Writing {path} would replace an input or another result. Choose another name.")
        taken.append(path)


def check_rows_file(path: Path | None) -> None:
    if path is not None and file_format(path) not in FORMATS:
        raise InputError(f"{path}: cannot write this kind of file. Use one of {', '.join(FORMATS)}.")


def write_dataset(data: Dataset, path: Path) -> None:
    """In the format that the name says, whole or not at all."""
    check_rows_file(path)
    if processes.rank():  # the first process has the same rows
        return
    kind, data = file_format(path), data.with_format(None)
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with replacing(path) as partial:
        if kind == ".parquet":
            try:
                with parquet.ParquetWriter(partial, data.features.arrow_schema) as parts:
                    for table in batches(data, 1024):
                        parts.write_table(table.cast(parts.schema))
            except pa.ArrowException as error:
                raise InputError(f"Cannot write {path}: {error}. JSON Lines can hold any row.") from error
            return
        # Excel takes a CSV file without a byte-order mark for a legacy encoding.
        with opener(partial, "wt", encoding="utf-8" if "json" in kind else "utf-8-sig", newline="") as file:
            if kind == ".jsonl":
                file.writelines(_json(row) + "\n" for row in data)
            elif kind == ".json":
                file.write(_json(data.to_list()) + "\n")
            else:
                writer = csv.writer(file, delimiter="," if kind == ".csv" else "\t")
                writer.writerow(map(_cell, data.column_names))
                writer.writerows(map(_cell, row.values()) for row in data)


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula; after an apostrophe it stays text."""
    if isinstance(value, list | dict):
        return _json(value)
    return "'" + value if isinstance(value, str) and FORMULA.match(value) else value
