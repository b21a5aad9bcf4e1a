"""The error for everything that a user can mend."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or a bad option. The message names the cause; the command line prints it without a traceback."""


def unknown(kind: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    choices = sorted(valid)
    nearest = get_close_matches(str(name), choices, n=1, cutoff=0.4)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f" Choices: {', '.join(choices)}." if len(choices) <= 20 else ""
    return InputError(f"Unknown {kind} {name!r}.{hint}{listing}")


@contextmanager
def about(name: str) -> Iterator[None]:
    """Names the input in an error about its rows or columns."""
    try:
        yield
    except InputError as error:
        counting = " (Rows count from 0, below any header.)" * str(error).startswith("Row ")
        raise InputError(f"{name}: {error}{counting}") from error
