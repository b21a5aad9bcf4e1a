"""The columns that steps read and write, and how the user's are found."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

from datasets import Dataset

from hf_factsum.errors import InputError, unknown
from hf_factsum.text.limit import MOST_CHARACTERS, require_size
from hf_factsum.text.words import plain, under_headline

DOCUMENT, SUMMARY, HEADLINE = "document", "summary", "headline"
REFERENCE = "reference"  # where `summary` is what gets scored
ID = "id"
LABEL = "label"  # 1 where the document supports the summary
SEEN_SOURCE = "seen_source"  # the part of the source that the model reads

_USUAL_NAMES = {
    DOCUMENT: ("document", "article", "text", "dialogue"),
    SUMMARY: ("summary", "highlights", "abstract"),
    HEADLINE: ("headline",),
    REFERENCE: ("reference", "references"),
}


def is_usual_name(name: str) -> bool:
    return any(name.strip().lower() in usual for usual in _USUAL_NAMES.values())


def is_usual_header(cells: Sequence[str]) -> bool:
    """One such name alone may be a row's value, as in a column of kinds that says "article"."""
    names = {cell.strip().lower() for cell in cells}
    return sum(not names.isdisjoint(usual) for usual in _USUAL_NAMES.values()) > 1


def column_called(names: Sequence[str], name: str) -> str | None:
    """The column of that name, or else the only one that differs from it in case or spaces."""
    similar = [each for each in names if plain(each).lower() == plain(name).lower()]
    return name if name in names else similar[0] if len(similar) == 1 else None


def named_column(names: Sequence[str], name: str, kind: str = "column") -> str:
    if (found := column_called(names, name)) is None:
        raise unknown(kind, name, names)
    return found


def find_columns(names: Sequence[str], required: Sequence[str] = (DOCUMENT,), **chosen: str | None) -> dict[str, str]:
    """Maps each role (`document`, `summary` and so on) that the data has to the name of its column."""
    found = {role: named_column(names, name, f"{role} column") for role, name in chosen.items() if name is not None}
    free = [name for name in names if name not in found.values()]
    for role, usual in _USUAL_NAMES.items():
        if role in found:
            continue
        own = column_called(free, role)
        matches = [own] if own else [name for name in free if name.strip().lower() in usual]
        if len(matches) > 1:
            raise InputError(f"Any of the columns {matches} could be the {role}. Name one with `{role}_column`.")
        if matches:
            found[role] = matches[0]
    for role in required:
        if role not in found:
            raise missing_column(role, names)
    return {role: found[role] for role in _USUAL_NAMES if role in found}


def missing_column(role: str, names: Sequence[str], why: str = "") -> InputError:
    return InputError(
        f"{why}The data has no {role} column: found {list(names)}, expected one of {list(_USUAL_NAMES[role])}. "
        f"Rename the column, or name it with `{role}_column`."
    )


def dataset_columns(data: Any, required: Sequence[str] = (DOCUMENT,), **chosen: str | None) -> dict[str, str]:
    if not isinstance(data, Dataset):
        hint = " Pick a split, as in data['train']." if isinstance(data, Mapping) else ""
        raise InputError(f"Expected a datasets.Dataset, got {type(data).__name__}.{hint}")
    if data.format["type"] == "custom":
        raise InputError("The data has a transform, which steps would not apply. Use `map`, not `with_transform`.")
    if not len(data):
        raise InputError("The data has no rows.")
    return find_columns(data.column_names, required, **chosen)


def column_values(data: Dataset, name: str) -> Iterator[Any]:
    for batch in data.select_columns([name]).with_format(None).iter(1000):
        yield from batch[name]


def has_text(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip())


def whole_sources(data: Dataset, columns: Mapping[str, str]) -> list[str]:
    """Each document under any headline, which a model may have read."""
    headlines = column_values(data, columns[HEADLINE]) if HEADLINE in columns else repeat(None)
    return list(map(under_headline, column_values(data, columns[DOCUMENT]), headlines))


def references(data: Dataset) -> list[str | None]:
    """None for each row that has none."""
    if SUMMARY not in data.column_names:
        return [None] * len(data)
    return [text if has_text(text) else None for text in column_values(data, SUMMARY)]


def require_text(
    data: Dataset, name: str, optional: bool = False, lists: bool = False, beside: str | None = None
) -> None:
    """Checks the whole column first, so that a long step does not stop at a late row.

    A cell may be empty where the one in the column `beside` is too.
    """
    others = column_values(data, beside) if beside else repeat(name)
    for row, (cell, other) in enumerate(zip(column_values(data, name), others, strict=False)):
        for value in (cell or [None]) if lists and isinstance(cell, list) else [cell]:
            if value is not None and not isinstance(value, str):
                raise InputError(f"Row {row}: `{name}` must be text, not {type(value).__name__}.")
            if value is not None and len(value) > MOST_CHARACTERS:
                require_size(value, f"Row {row}: `{name}`")
            if not optional and not has_text(value) and (isinstance(other, list) or has_text(other)):
                raise InputError(f"Row {row}: `{name}` is empty. Fill it in or remove the row.")


def without(data: Dataset, *names: str) -> Dataset:
    present = [name for name in names if name in data.column_names]
    return data.remove_columns(present) if present else data


def with_usual_names(data: Any, **chosen: str | None) -> Dataset:
    """The same rows with their columns called `document`, `summary`, `headline` and `label`."""
    columns = dataset_columns(data, (DOCUMENT,), **chosen)
    columns[LABEL] = (
        column_called([name for name in data.column_names if name not in columns.values()], LABEL) or LABEL
    )
    renamed = {name: role for role, name in columns.items() if name != role}
    data = data.with_format(None)
    return without(data, *(set(renamed.values()) - set(renamed))).rename_columns(renamed) if renamed else data


def read_labels(data: Dataset, column: str) -> list[float]:
    column, labels = named_column(data.column_names, column, "label column"), []
    for row, value in enumerate(data[column][:]):
        text = str(value).strip().lower()
        try:
            labels.append(
                float({"true": "1", "false": "0", "pravda": "1", "nepravda": "0"}.get(text, text.replace(",", ".")))
            )
        except ValueError:
            labels.append(float("nan"))
        if not abs(labels[-1]) < float("inf"):
            raise InputError(f"Row {row}: `{column}` is {value!r}. A label is 1 or 0, or a graded number.")
    return labels


def require_free(data: Dataset, names: Iterable[str]) -> None:
    """Results never replace a column of the input."""
    if taken := [name for name in names if name in data.column_names]:
        raise InputError(f"The input already has the result columns {taken}. Rename or remove them.")
