"""Edits of a text, and where its spans stand afterwards."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from hf_factsum.text.sentences import Span

Kind = Literal["pronoun", "negation", "date", "quantity", "entity"]
KINDS: tuple[Kind, ...] = get_args(Kind)


class Edit(NamedTuple):
    """`new` takes the place of `old`, which stands from `start` to `end`."""

    kind: Kind
    start: int
    end: int
    old: str
    new: str


def cased_like(old: str, new: str) -> str:
    if old[0].isdigit():
        return new
    if old.isupper() and len(old) > 1:
        return new.upper()
    return new[0].upper() + new[1:] if old[0].isupper() else new.lower()


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    """The edits must be in order, and not overlap."""
    for edit in reversed(edits):
        text = text[: edit.start] + edit.new + text[edit.end :]
    return text


def overlap(one: Any, other: Any) -> bool:
    return bool(one.start < other.end and other.start < one.end)


def moved(span: Span, edits: Sequence[Edit]) -> Span:
    """Where the span stands in the edited text. One that touches an edit grows to hold all of it."""
    touched: list[Span | Edit] = [span, *(edit for edit in edits if overlap(edit, span))]
    start, end = min(each.start for each in touched), max(each.end for each in touched)
    return Span(*(at + sum(len(e.new) - len(e.old) for e in edits if e.end <= at) for at in (start, end)))


def record(edit: Edit, edits: Sequence[Edit]) -> dict[str, Any]:
    """As a row holds it: with its place in the edited text too."""
    new_start, new_end = moved(Span(edit.start, edit.end), edits)
    return edit._asdict() | {"new_start": new_start, "new_end": new_end}
