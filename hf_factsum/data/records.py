"""The rows of JSON files and spreadsheets, each with its place in the file."""

import csv
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import datetime, time
from itertools import count
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile

from hf_factsum.data.columns import is_usual_header, is_usual_name
from hf_factsum.data.formats import FORMULA, file_format
from hf_factsum.errors import InputError

# Such as "line 3", and the values by column. An empty row of a spreadsheet has None.
Record = tuple[str, dict[str, Any] | None]
_MAX_CELL = 2**31 - 1  # the csv module's own limit would refuse a long document
_TITLE_LINES = 10
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")  # how a workbook stores a control character
_BY_ROWS = "The file must hold one object a line, or one list of objects (in pandas, orient='records')."
_DEFAULT_SPLITS = ("train", "validation")  # asked for by commands and recipes, not by the user


class WrittenFloat(float):
    """A JSON number that remembers how it was written, in case its column is text: 3.10 is not 3.1."""

    __slots__ = ("text",)

    def __init__(self, text: str) -> None:
        self.text = text


# NaN is how pandas and `json.dumps` write a missing value.
_JSON = json.JSONDecoder(parse_float=WrittenFloat, parse_constant=lambda name: None if name == "NaN" else float(name))


def json_records(path: Path, file: IO[str]) -> Iterator[Record]:
    for number, line in enumerate(file, 1):
        if not line.strip():
            continue
        is_array = line.lstrip().startswith("[")
        try:
            rows = _JSON.decode(line + file.read()) if is_array else [_JSON.decode(line)]
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {number + error.lineno - 1 if is_array else number}: broken JSON ({error.msg}). "
                f"Mend or remove it. {_BY_ROWS}"
            ) from error
        for item, row in enumerate(rows, 1):
            place = f"item {item}" if is_array else f"line {number}"
            if not isinstance(row, dict):
                raise InputError(f"{path}, {place}: each row must be a JSON object.")
            if row and not is_array and all(isinstance(value, dict) for value in row.values()):
                raise InputError(f"{path}, {place}: these are columns, not a row. {_BY_ROWS}")
            yield place, row


def csv_records(path: Path, file: IO[str], shortened: list[str]) -> Iterator[Record]:
    """Every cell stays text: `NA` is no missing value, and `007` keeps its zeros.

    `shortened` collects the places of rows with too few cells.
    """
    csv.field_size_limit(_MAX_CELL)
    first_line = next((line for line in file if line.strip()), "")
    hint = re.fullmatch(r"sep=(.)\s*", first_line)  # for Excel
    if not hint:
        file.seek(0)
    separator = hint[1] if hint else "\t" if file_format(path) == ".tsv" else _separator(first_line)
    reader = csv.reader(file, delimiter=separator, strict=True)

    def lines() -> Iterator[tuple[str, list[str]]]:
        start = 1 + bool(hint)
        try:
            for cells in reader:
                yield f"line {start}", [cell.removeprefix("'") if FORMULA.match(cell) else cell for cell in cells]
                start = reader.line_num + 1 + bool(hint)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {start}: {error}. A cell that starts with a quotation mark must end with one, "
                "and the quotation marks inside it must be doubled."
            ) from error

    return _under_header(path, lines(), shortened)


def _separator(header: str) -> str:
    """The one that sets off a known column's name, or else the most frequent."""
    if is_usual_name(header):
        return "\x1f"  # there is one column, so no sign divides a line
    unquoted = re.sub('"[^"]*"', "", header)
    return max(",;\t", key=lambda sign: (any(map(is_usual_name, header.split(sign))), unquoted.count(sign)))


def sheet_records(path: Path, sheet: str) -> Iterator[Record]:
    """The only visible sheet that has anything in it, or else the one called `sheet`."""
    import openpyxl

    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and rules that it does not keep
        try:
            books = [
                openpyxl.load_workbook(stack.enter_context(path.open("rb")), read_only=True, data_only=results)
                for results in (True, False)
            ]
            for each in (each for book in books for each in book.worksheets):
                each.reset_dimensions()  # some programs state them wrongly
            name = _sheet_name(path, books[1], sheet)
            rows = enumerate(zip(*(book[name] for book in books), strict=True), 1)
            yield from _under_header(path, ((f"row {n}", list(map(_shown, *row))) for n, row in rows), [])
        except (BadZipFile, KeyError, SyntaxError) as error:  # the last is broken XML
            raise InputError(f"{path} is not a whole workbook. Save it as .xlsx, without a password.") from error


def _sheet_name(path: Path, book: Any, wanted: str) -> str:
    if wanted in book.sheetnames:
        return wanted
    filled = [each.title for each in book.worksheets if each.sheet_state == "visible" and any(map(any, each.values))]
    if len(filled) > 1 or wanted not in _DEFAULT_SPLITS:
        raise InputError(f"{path} has the sheets {filled}. Name one as the `split`.")
    return str((filled or book.sheetnames)[0])


def _shown(cell: Any, as_typed: Any) -> str:
    """A cell as text. A formula without a saved result is a text that some library took for one."""
    value = cell.value
    if value is None and cell.data_type != "str":  # which is an empty result
        value = as_typed.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if type(value) is int and re.fullmatch("0+", cell.number_format):  # 7, shown as 007
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    return "" if value is None else str(value)


def _under_header(path: Path, lines: Iterable[tuple[str, list[str]]], shortened: list[str]) -> Iterator[Record]:
    lines = iter(lines)
    top, header = next((line for line in lines if any(map(str.strip, line[1]))), ("", []))
    header = [name.strip() for name in header]
    if repeated := [name for name in header if name and header.count(name) > 1]:
        raise InputError(f"{path}, {top}: two columns are called {repeated[0]!r}. Rename one.")
    stand_ins = (name for name in map("unnamed_{}".format, count(1)) if name not in header)
    names = [name or next(stand_ins) for name in header]
    doubtful = 0 if any(map(is_usual_name, header)) else _TITLE_LINES
    for seen, (place, cells) in enumerate(lines):
        filled = [number for number, cell in enumerate(cells) if cell.strip()]
        if filled and filled[-1] >= (len(header) if any(header[1:]) else 1):
            raise InputError(
                f"{path}, {place}: {filled[-1] + 1} cells under {sum(map(bool, header))} column names ({top}). "
                "Remove any title above the header, name every column, and quote any text that holds the separator."
            )
        if seen < doubtful and is_usual_header(cells):
            raise InputError(f"{path}, {place} looks like the header. Remove the title above it ({top}).")
        if filled and any(header[len(cells) :]):
            shortened.append(place)
        row = {name: cell for name, given, cell in zip(names, header, cells, strict=False) if given or cell.strip()}
        is_row = filled or (cells == [""] and len(header) == 1)  # one quoted empty cell
        yield place, dict.fromkeys(filter(None, header), "") | row if is_row else None
