"""The limit on one text's size."""

from hf_factsum.errors import InputError

MOST_CHARACTERS = 2_000_000  # about 330,000 words, or 1,000 pages


def require_size(text: str, place: str) -> str:
    if len(text) > MOST_CHARACTERS:
        raise InputError(f"{place} is over the limit of {MOST_CHARACTERS:,} characters. Divide it into several texts.")
    return text
