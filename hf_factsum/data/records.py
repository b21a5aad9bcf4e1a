"""The rows of JSON files and spreadsheets, each with its place in the file."""

import csv
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import count
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from hf_factsum.data.formats import FORMULA
from hf_factsum.errors import InputError

# Such as "line 3", and the values by column. An empty row of a spreadsheet has None.
Record = tuple[str, dict[str, Any] | None]
_MAX_CELL = 2**31 - 1  # the csv module's own limit would refuse a long document


def json_records(path: Path, file: IO[str]) -> Iterator[Record]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        is_array = line.lstrip().startswith("[")
        try:
            rows = json.loads(line + file.read()) if is_array else [json.loads(line)]
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {number + error.lineno - 1 if is_array else number}: broken JSON ({error.msg}). "
                "Mend or remove it. The file must hold one object a line, or one list of objects."
            ) from error
        for item, row in enumerate(rows, 1):
            place = f"item {item}" if is_array else f"line {number}"
            if not isinstance(row, dict):
                raise InputError(f"{path}, {place}: each row must be a JSON object.")
            yield place, row


def csv_records(path: Path, file: IO[str]) -> Iterator[Record]:
    """Every cell stays text: `NA` is no missing value, and `007` keeps its zeros."""
    csv.field_size_limit(_MAX_CELL)
    first_line = next((line for line in file if line.strip()), "")
    file.seek(0)
    reader = csv.reader(file, delimiter=max(",;\t", key=re.sub('"[^"]*"', "", first_line).count), strict=True)

    def lines() -> Iterator[tuple[str, list[str]]]:
        start = 1
        try:
            for cells in reader:
                yield f"line {start}", [cell.removeprefix("'") if FORMULA.match(cell) else cell for cell in cells]
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {start}: {error}. A cell that starts with a quotation mark must end with one, "
                "and the quotation marks inside it must be doubled."
            ) from error

    return _under_header(path, lines())


def sheet_records(path: Path, sheet: str) -> Iterator[Record]:
    """The only visible sheet that has anything in it, or else the one called `sheet`. Formulas give their results."""
    import openpyxl

    with warnings.catch_warnings(), path.open("rb") as file:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and rules that it does not keep
        try:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        except (BadZipFile, KeyError) as error:
            raise InputError(f"{path} is not a whole workbook. Save it as .xlsx, without a password.") from error
        with closing(book):
            for each in book.worksheets:
                each.reset_dimensions()  # some programs state them wrongly
            filled = {
                each.title: each
                for each in book.worksheets
                if each.title == sheet or (each.sheet_state == "visible" and any(map(any, each.values)))
            }
            if len(filled) > 1 and sheet not in filled:
                raise InputError(f"{path} has the sheets {list(filled)}. Name one as the `split`.")
            rows = filled.get(sheet, next(iter(filled.values()), ()))
            yield from _under_header(path, ((f"row {n}", list(map(_shown, row))) for n, row in enumerate(rows, 1)))


def _shown(cell: Any) -> str:
    """A cell as text."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, str):
        return str(unescape(value))
    if type(value) is int and re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)


def _under_header(path: Path, lines: Iterable[tuple[str, list[str]]]) -> Iterator[Record]:
    lines = iter(lines)
    top, header = next((line for line in lines if any(map(str.strip, line[1]))), ("", []))
    header = [name.strip() for name in header]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}, {top}: two columns are called {repeated[0]!r}. Rename one.")
    stand_ins = (name for name in map("unnamed_{}".format, count(1)) if name not in header)
    names = [name or next(stand_ins) for name in header]
    for place, cells in lines:
        filled = [number for number, cell in enumerate(cells) if cell.strip()]
        if filled and filled[-1] >= (len(header) if any(header[1:]) else 1):
            raise InputError(
                f"{path}, {place}: {filled[-1] + 1} cells under {sum(map(bool, header))} column names ({top}). "
                "Remove any title above the header, name every column, and quote any text that holds the separator."
            )
        row = {name: cell for name, given, cell in zip(names, header, cells, strict=False) if given or cell.strip()}
        is_row = filled or (cells == [""] and len(header) == 1)  # one quoted empty cell
        yield place, dict.fromkeys(filter(None, header), "") | row if is_row else None
