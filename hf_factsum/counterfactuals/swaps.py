"""Swaps a name, date or number for another of the source's, where that makes the summary false."""

from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from hf_factsum.counterfactuals.edits import Edit, Kind, cased_like
from hf_factsum.text.numbers import number_value
from hf_factsum.text.words import words

_AT_LEAST = regex.compile(
    r"(?i)\b(more than|over|at least|above|(více|víc) než|přes|nejméně|alespoň|nad) (\p{Lu}{0,2}\W)?$"
)
_AT_MOST = regex.compile(
    r"(?i)\b(up to|(less|fewer) than|under|within|below|past|méně než|až|do|nejvýše|pod) (\p{Lu}{0,2}\W)?$"
)
_OR_MORE, _OR_LESS = regex.compile(r"\+| (or|a) (more|older|over|víc)"), regex.compile(r" (or|a) (less|fewer|méně)")
_ABOUT = regex.compile(
    r"(?i)\b(about|around|nearly|almost|some|roughly|asi|zhruba|téměř|kolem|přibližně|skoro) (\p{Lu}{0,2}\W)?$"
)
_WHERE = regex.compile(r"(?i)(\b(in|of|across|near|\w+ern|south|north|east|west)|,) (the )?$")
_CLEARLY_OTHER = 1.3  # times a round figure
_LISTED = r"(?:,|\W{0,2} (?:and|or|in|of|a|i|nebo|v|ve)|) \(?(?:the )?"
_STEM = 4  # letters
_ONE_COUNTRY = (
    {"us", "u", "usa", "america", "american", "americans", "states", "washington"},
    {"uk", "u", "britain", "british", "briton", "britons", "england", "english", "kingdom", "scotland", "wales"},
    {"čr", "česko", "česka", "česku", "čechy", "čechách"},
)


class Mention(NamedTuple):
    kind: Kind
    start: int
    end: int
    text: str
    form: Hashable  # what a replacement must share to be of the same type and to fit the sentence
    is_place: bool = False


class Source:
    def __init__(self, text: str, mentions: Sequence[Mention], lang: str) -> None:
        self._text, self._lang, self._counts = text, lang, Counter(mention.text for mention in mentions)
        self._forms: dict[str, set[Hashable]] = {}
        for mention in mentions:
            self._forms.setdefault(mention.text, set()).add(mention.form)

    def swaps(self, summary: str, mention: Mention) -> list[Edit]:
        old, before, after = mention.text, summary[: mention.start], summary[mention.end :]
        is_name = mention.kind == "entity"
        # If the source lacks the old words, the new ones may be its own for the same thing. Czech ones just inflect.
        if self._lang != "cs" and not (self._forms.get(old) == {mention.form} if is_name else self._says(words(old))):
            return []
        if mention.is_place and _WHERE.search(before[-20:]):
            return []  # the source's other places mostly lie in this one
        left, right = words(before[-40:])[-1:], words(after[:40])[:1]
        said = _spaced(words(summary))
        found = [
            new
            for new, forms in self._forms.items()
            if mention.form in forms
            and _differs(old, new, before[-20:], after[:12], mention.kind)
            and _spaced(words(new)) not in said
            and not (left and right and self._says([*left, *words(new), *right]))
            and not (is_name and (self._is_doubtful(new) or self._side_by_side(old, new)))
        ]
        if is_name:  # one that is found twice is seldom mistyped
            found = [new for new in found if self._counts[new] > 1] or found
        return [
            Edit(mention.kind, mention.start, mention.end, old, new if is_name else cased_like(old, new))
            for new in found
        ]

    def _is_doubtful(self, name: str) -> bool:
        """Taken for two kinds of thing, a dateline, or a word that only has a capital."""
        is_word = name.istitle() and self._counts[name] == 1 and f" {name.split()[0].lower()} " in self._text
        return len(self._forms[name]) > 1 or (name.isupper() and len(name) > 5) or is_word

    def _says(self, phrase: list[str]) -> bool:
        return _spaced(phrase) in self._words

    @cached_property
    def _words(self) -> str:
        return _spaced(words(self._text))

    def _side_by_side(self, old: str, new: str) -> bool:
        """As in a list or an address, where what is said of one is mostly true of the other."""
        return any(
            regex.compile(_LISTED + regex.escape(second)).match(self._text, at + len(first))
            for first, second in ((old, new), (new, old))
            for at in _places(self._text, first)
            if second in self._text[at : at + len(first) + len(second) + 16]
        )


def _places(text: str, part: str) -> list[int]:
    places = [text.find(part)]
    while places[-1] >= 0:
        places.append(text.find(part, places[-1] + 1))
    return places[:-1]


def _spaced(tokens: list[str]) -> str:
    return " ".join(["", *tokens, ""])


def _differs(old: str, new: str, before: str, after: str, kind: Kind) -> bool:
    if old.lower() in new.lower() or new.lower() in old.lower():
        return False
    if kind == "entity":
        own, other = set(words(old)), set(words(new))
        return not (
            {word[:_STEM] for word in own} & {word[:_STEM] for word in other}
            or any(own & names and other & names for names in _ONE_COUNTRY)
            or _initials(old) == _initials(new) != ""
        )
    true, false = _value(old), _value(new)
    if true is None or false is None:
        return True
    if _AT_LEAST.search(before) or _OR_MORE.match(after):
        return false > _CLEARLY_OTHER * true
    if _AT_MOST.search(before) or _OR_LESS.match(after):
        return _CLEARLY_OTHER * false < true
    return max(true, false) > min(true, false) * (_CLEARLY_OTHER if _ABOUT.search(before) else 1)


def _initials(name: str) -> str:
    capitals = "".join(filter(str.isupper, name))
    return capitals if len(capitals) > 1 else ""


def _value(text: str) -> float | None:
    try:
        return float(number_value(text.lower()) or "")
    except ValueError:
        return None
