"""Names, numbers and dates: the details that summarizers most often invent."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property

import regex
import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from hf_factsum.text.numbers import ALSO_PLAIN_WORDS, DATE_OF, NUMBER_OF, TOKEN, number_value, phrases
from hf_factsum.text.sentences import Span
from hf_factsum.text.words import spaced, tidy

_SPLIT_NUMBER = regex.compile(r"(?<=\d) ?([.,]) (?=\d)")  # tokenized text has `235, 000`
_OPENS = regex.compile(r"(?:^\P{L}*|[\"“„‘:(]\s*|\s'|[.!?]\s+)$")  # where any word may have a capital
_NOT = regex.compile(r"\\?['’]t\b")
_CAPITALIZED = regex.compile(r"\p{Lu}\p{Ll}+(?:\s(?:(?:of|and|the|for)\s)*\p{Lu}\p{Ll}+)+")
_WITHIN_A_SENTENCE = regex.compile(r"(?<=\p{Ll} )\p{Lu}\p{L}*")
_PRONOUNS = {"my", "her", "his", "he", "she", "it", "its", "we", "our", "they", "their"}
_ENGLISH_ENDINGS = ("", "s", "es", "n", "ns", "an", "ans", "ian", "ians", "ese", "ish", "i", "a", "ia", "y", "ed")
_OTHER_ENDING = 3  # letters


def _plain(word: str) -> str:
    """Lower case, without accents: Czech endings change them (Havlíček, Havlíčkův)."""
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFD", word.lower()) if not unicodedata.combining(c))


class Details:
    """All that one source mentions."""

    def __init__(self, source: str, lang: str) -> None:
        self._source, self._lang = tidy(source), lang
        spellings = {self._source, _SPLIT_NUMBER.sub(r"\1", self._source)}  # mostly just one
        written = [token for text in spellings for token in TOKEN.findall(text)]
        tokens = [token.lower() for token in written]
        distinct = set(tokens)
        self._values = {value for word in distinct if (value := number_value(word) or NUMBER_OF.get(word))}
        self._values |= {value for _, value in phrases(tokens)}
        self._values |= {part for word in distinct for part in word.split() if part.isdecimal()}  # `3 100` in a list
        self._values |= {DATE_OF[word] for word in distinct & DATE_OF.keys()}
        self._words = set(map(_plain, distinct))
        self._names = {_plain(word) for word in set(written) if word[0].isupper()} or self._words

    def missing(self, sentence: str) -> list[Span]:
        """Where the sentence has a name, number or date that the source has nowhere. Neighbours are joined."""
        return _joined(sentence, self._missing(sentence))

    def found(self, sentence: str) -> list[Span]:
        """Where it has one that the source has too."""
        spans = set(Details("", self._lang)._missing(sentence))
        # An ordinary word at the start is a name if the source gives it a capital within a sentence.
        if (first := TOKEN.search(sentence)) and first[0].istitle() and first[0] in self._capitals:
            spans.add(first.span())
        return _joined(sentence, sorted(spans - set(self._missing(sentence))))

    @cached_property
    def _capitals(self) -> set[str]:
        return set(_WITHIN_A_SENTENCE.findall(self._source)) - {"The", "A", "An", "I"}

    def _missing(self, sentence: str) -> Iterator[tuple[int, int]]:
        sentence = spaced(sentence)
        uncased, matches = sentence[1:].islower(), list(TOKEN.finditer(sentence))
        tokens = [unicodedata.normalize("NFC", match[0]) for match in matches]
        lowered = [token.lower() for token in tokens]
        found = {place for places, value in phrases(lowered) if value in self._values for place in places}
        for place, (match, written, word) in enumerate(zip(matches, tokens, lowered, strict=True)):
            date = None if written in ALSO_PLAIN_WORDS or word == "jan" else DATE_OF.get(word)
            if place in found or _NOT.match(sentence, match.end()):
                continue
            if value := number_value(word, self._lang) or date:
                if value not in self._values:
                    yield match.span()
            elif ((written[0].isupper() and len(word) > 1) or (uncased and len(word) > 2)) and not self._has(written):
                opens = uncased or _OPENS.search(sentence, 0, match.start())
                if not opens or not is_common(word, self._lang):
                    yield match.span()

    def _has(self, written: str) -> bool:
        """Whether the source has the word, perhaps with another ending, or the name that it abbreviates."""
        word = _plain(written)
        if word in self._words or (written.isupper() and any(written in each for each in self._initials)):
            return True
        if self._lang == "en":
            stems = (word.removesuffix(ending) for ending in _ENGLISH_ENDINGS)
            return any(stem + end in self._words for stem in stems if len(stem) > 2 for end in _ENGLISH_ENDINGS)
        stem = word[: max(min(3, len(word)), len(word) - _OTHER_ENDING)]
        first, last = (bisect_left(self._sorted_words, edge) for edge in (stem, stem + "\U0010ffff"))
        # Three or four letters are too few to tell a name from an ordinary word (Novák, nová).
        return any(
            len(other) <= len(word) + _OTHER_ENDING and (len(stem) > 4 or other in self._names)
            for other in self._sorted_words[first:last]
        )

    @cached_property
    def _sorted_words(self) -> list[str]:
        return sorted(self._words)

    @cached_property
    def _initials(self) -> set[str]:
        return {"".join(filter(str.isupper, name)) for name in _CAPITALIZED.findall(self._source)}


def _joined(sentence: str, tokens: Iterable[tuple[int, int]]) -> list[Span]:
    spans: list[Span] = []
    for start, end in tokens:
        if spans and spaced(sentence[spans[-1].end : start]) in (" ", "-"):
            start = spans.pop().start
        spans.append(Span(start, end))
    return spans


def is_common(word: str, lang: str) -> bool:
    """Whether it is an ordinary word. That tells it from a name where capitals do not."""
    if lang not in SUPPORTED_LANGUAGES or word in _PRONOUNS:
        return True
    return simplemma.is_known(word, lang) and simplemma.lemmatize(word, lang).islower()
