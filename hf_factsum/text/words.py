"""Words in any script."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex

# These scripts put no spaces between words, so each character (with its marks) counts as one.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+", regex.V1)
_WORD_OR_MARK = regex.compile(rf"{_WORD.pattern}|[^\s\p{{C}}]", regex.V1)
_CONTROL = regex.compile(r"[\p{Cc}\u202a-\u202e\u2066-\u2069]")
_ASCII_WORDS = bytes(ord(chr(code).lower()) if code < 128 and chr(code).isalnum() else 32 for code in range(256))


def words(text: str) -> list[str]:
    """Lower-cased runs of letters, marks and digits. Composed and decomposed accents give the same words."""
    if text.isascii():
        return ascii_words(text)
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def words_and_marks(text: str) -> list[str]:
    """The same words, and each punctuation mark or symbol."""
    return _WORD_OR_MARK.findall(unicodedata.normalize("NFC", text).lower())


def ascii_words(text: str) -> list[str]:
    """Runs of a-z and 0-9, as in `rouge_score`."""
    return text.lower().encode("ascii", "replace").translate(_ASCII_WORDS).decode().split()


def spaced(text: str) -> str:
    """With ordinary spaces for those that do not break, and every character in its place."""
    return text.replace("\xa0", " ").replace("\u202f", " ")


def tidy(text: str) -> str:
    """The same lines however their accents, spaces and line ends were saved. It is what models read."""
    return spaced(unicodedata.normalize("NFC", text)).replace("\r\n", "\n")


def tidy_places(text: str) -> Sequence[int]:
    """For each place in `tidy(text)`, its end included, the same place in `text`."""
    if tidy(text) == spaced(text):
        return range(len(text) + 1)
    letters = regex.finditer(r"\X", text)
    return [*(min(each.start() + n, each.end()) for each in letters for n in range(len(tidy(each[0])))), len(text)]


def printable(text: str) -> str:
    """One line, safe for a terminal."""
    return _CONTROL.sub(" ", text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def plain(text: str) -> str:
    """The same text however its accents and spaces were typed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def ngrams(tokens: Sequence[str], size: int) -> Counter[tuple[str, ...]]:
    return Counter(zip(*(tokens[start:] for start in range(size)), strict=False))


def under_headline(document: str, headline: str | None) -> str:
    return f"{headline}\n{document}" if headline else document
