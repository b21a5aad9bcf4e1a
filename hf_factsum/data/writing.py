"""The one writer of result rows."""

import csv
import json
import os
import re
from collections.abc import Iterable, Iterator
from math import isnan
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from datasets import Dataset
from pyarrow import parquet

from hf_factsum import processes
from hf_factsum.data.files import replacing
from hf_factsum.data.formats import FORMATS, FORMULA, TEXT, file_format, opened
from hf_factsum.data.reading import is_saved_dataset
from hf_factsum.data.tables import batches
from hf_factsum.errors import InputError

_SHEET_ROWS, _CELL_CHARACTERS = 2**20 - 1, 2**15 - 1  # Excel's limits
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")  # and what looks like their escape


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
            if _replaces(path, other):
                raise InputError(f"Writing {path} would replace an input or another result. Choose another name.")
        taken.append(path)


def _replaces(path: Path, other: Path) -> bool:
    if not (path.exists() and other.exists()):
        return path.resolve() == other.resolve()
    inside = path.resolve().is_relative_to(other.resolve()) and other.is_dir()
    return path.samefile(other) or (inside and (file_format(path) in TEXT or is_saved_dataset(other)))


def check_rows_file(path: Path | None, data: Dataset | None = None) -> None:
    """That the name is a known format's, and that `data` fits that format."""
    if path is None:
        return
    kind = file_format(path)
    if kind not in FORMATS or (kind in (".xlsx", ".parquet") and path.suffix.lower() == ".gz"):
        raise InputError(f"{path}: cannot write this kind of file. Use one of {', '.join(FORMATS)}.")
    if kind != ".xlsx" or data is None:
        return
    if len(data) > _SHEET_ROWS:
        raise InputError(f"{path}: a sheet holds at most {_SHEET_ROWS:,} rows. Write a .csv or .jsonl file.")
    for number, row in enumerate(data.with_format(None)):
        for name, value in row.items():
            if len(_escaped(str(_flat(value))).encode("utf-16-le")) > 2 * _CELL_CHARACTERS:
                raise InputError(
                    f"Row {number}: `{name}` does not fit the {_CELL_CHARACTERS:,} characters of a cell in {path}. "
                    "Write a .csv or .jsonl file."
                )


def write_dataset(data: Dataset, path: Path) -> None:
    """In the format that the name says, whole or not at all."""
    check_rows_file(path, data)
    if processes.rank():  # the first process has the same rows
        return
    kind, data = file_format(path), data.with_format(None)
    with replacing(path) as partial:
        if kind == ".xlsx":
            _write_sheet(data, partial)
        elif kind == ".parquet":
            try:
                with parquet.ParquetWriter(partial, data.features.arrow_schema) as parts:
                    for table in batches(data, 1024):
                        parts.write_table(table.cast(parts.schema))
            except pa.ArrowException as error:
                raise InputError(f"Cannot write {path}: {error}. JSON Lines can hold any row.") from error
        else:
            # Excel takes a CSV file without a byte-order mark for a legacy encoding.
            with opened(partial, "wt", path, encoding="utf-8" if "json" in kind else "utf-8-sig", newline="") as file:
                _write_text(data, file, kind)


def _write_text(data: Dataset, file: IO[str], kind: str) -> None:
    if kind == ".jsonl":
        file.writelines(_json(row) + "\n" for row in _rows(data))
    elif kind == ".json":
        file.write(_json(list(_rows(data))) + "\n")
    else:
        writer = csv.writer(file, delimiter="," if kind == ".csv" else "\t")
        writer.writerows(map(_csv_cell, row) for row in _with_header(data))


def _write_sheet(data: Dataset, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        # Excel keeps 15 digits of a number.
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        text = WriteOnlyCell(sheet, _escaped(str(value)))
        text.data_type = "s"  # never a formula or an error code
        return text

    for row in _with_header(data):
        sheet.append(list(map(cell, row)))
    book.save(path)


def _rows(data: Dataset) -> Iterator[dict[str, Any]]:
    """NaN is a missing value, which neither JSON nor a sheet has a number for."""
    return (
        {name: None if isinstance(each, float) and isnan(each) else each for name, each in row.items()} for row in data
    )


def _with_header(data: Dataset) -> Iterator[Iterable[Any]]:
    yield data.column_names
    yield from (map(_flat, row.values()) for row in _rows(data))


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _flat(value: Any) -> Any:
    return _json(value) if isinstance(value, list | dict) else value


def _escaped(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _csv_cell(value: Any) -> Any:
    """A spreadsheet would run a text that starts like a formula; after an apostrophe it stays text."""
    return "'" + value if isinstance(value, str) and FORMULA.match(value) else value
