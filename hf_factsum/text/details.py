"""Names, numbers and dates: the details that summarizers most often invent."""

import unicodedata
from bisect import bisect_left
from collections.abc import Iterator

import regex
import simplemma
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from hf_factsum.text.sentences import Span

# A number with its separators (1,200.50; 1 200,5), or a word.
_TOKEN = regex.compile(r"\d{1,3}(?:[,.\p{Zs}]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?|\p{L}[\p{L}\p{M}]*")
_THOUSANDS = regex.compile(r"[,.\p{Zs}](?=\d{3}(?!\d))")
_SPLIT_NUMBER = regex.compile(r"(?<=\d) ?([.,]) (?=\d)")  # tokenized text has `235, 000`
_OPENS = regex.compile(r"(?:^|[\"“„‘:(]\s*|[.!?]\s+)$")  # where any word may have a capital

_NUMBERS = """0 zero nula; 2 two second dva dvě dvou dvěma; 3 three third tři tří třem třech třemi třetí;
4 four fourth čtyři čtyř čtyřem čtyřech čtyřmi; 5 five fifth pět pěti; 6 six sixth šest šesti;
7 seven seventh sedm sedmi; 8 eight eighth osm osmi; 9 nine ninth devět devíti; 10 ten tenth deset deseti;
11 eleven jedenáct jedenácti; 12 twelve dozen dvanáct dvanácti; 13 thirteen třináct třinácti;
14 fourteen čtrnáct čtrnácti; 15 fifteen patnáct patnácti; 16 sixteen šestnáct šestnácti;
17 seventeen sedmnáct sedmnácti; 18 eighteen osmnáct osmnácti; 19 nineteen devatenáct devatenácti;
20 twenty dvacet dvaceti; 30 thirty třicet třiceti; 40 forty čtyřicet čtyřiceti; 50 fifty padesát padesáti;
60 sixty šedesát šedesáti; 70 seventy sedmdesát sedmdesáti; 80 eighty osmdesát osmdesáti;
90 ninety devadesát devadesáti"""
_DATES = """january jan leden ledna lednu; february feb únor února únoru; march březen března březnu;
april apr duben dubna dubnu; may květen května květnu; june červen června červnu; july červenec července červenci;
august aug srpen srpna srpnu; september sept září; october oct říjen října říjnu;
november nov listopad listopadu; december dec prosinec prosince prosinci; monday pondělí pondělní;
tuesday úterý úterní; wednesday středa středy středeční; thursday čtvrtek čtvrtka čtvrteční;
friday pátek pátku páteční; saturday sobota sobotu soboty sobotní; sunday neděle neděli nedělní"""
_NUMBER_OF, _DATE_OF = (
    {form: line.split()[0] for line in table.split(";") for form in line.split()} for table in (_NUMBERS, _DATES)
)
_NO_NAMES = {"isn", "aren", "wasn", "weren", "don", "doesn", "didn", "hasn", "haven", "hadn", "couldn", "wouldn"}
_NO_NAMES |= {"my", "her", "his", "he", "she", "it", "its", "we", "our", "they", "their"}
_ALSO_PLAIN_WORDS = {
    "second",
    "third",
    "may",
    "march",
    "jan",
    "ten",
}  # not flagged in lower case; Czech `ten` is "that"


def number_value(word: str) -> str | None:
    """`1200` for `1,200`, `3.5` for `3,50`, and `40` for `forty`. None if the lower-cased word is no number."""
    if not word[0].isdecimal():
        return None if word in _ALSO_PLAIN_WORDS else _NUMBER_OF.get(word)
    digits = _THOUSANDS.sub("", word).replace(",", ".")
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits).lstrip("0") or "0"


def _plain(word: str) -> str:
    """Lower case, without accents: Czech endings change them (Havlíček, Havlíčkův)."""
    return "".join(c for c in unicodedata.normalize("NFD", word.lower()) if not unicodedata.combining(c))


class Details:
    """All that one source mentions."""

    def __init__(self, source: str, lang: str) -> None:
        source = unicodedata.normalize("NFC", source).lower()
        spellings = {source, _SPLIT_NUMBER.sub(r"\1", source)}  # mostly just one
        tokens = {token for text in spellings for token in _TOKEN.findall(text)}
        self._values = {value for word in tokens if (value := number_value(word) or _NUMBER_OF.get(word))}
        self._values |= {part for word in tokens for part in regex.findall(r"\d+", word)}  # `3, 100` in a list
        self._values |= {_DATE_OF[word] for word in tokens & _DATE_OF.keys()}
        self._words = sorted(set(map(_plain, tokens)))
        self._lang = lang

    def missing(self, sentence: str) -> list[Span]:
        """Where the sentence has a name, number or date that the source has nowhere. Neighbours are joined."""
        spans: list[Span] = []
        for start, end in self._missing(sentence):
            if spans and sentence[spans[-1].end : start] in (" ", "-"):
                start = spans.pop().start
            spans.append(Span(start, end))
        return spans

    def _missing(self, sentence: str) -> Iterator[tuple[int, int]]:
        uncased = sentence[1:].islower()
        for match in _TOKEN.finditer(sentence):
            written = unicodedata.normalize("NFC", match[0])
            word = written.lower()
            date = None if written in _ALSO_PLAIN_WORDS or word == "jan" else _DATE_OF.get(word)
            if value := number_value(word) or date:
                if value not in self._values:
                    yield match.span()
            elif ((written[0].isupper() and len(word) > 1) or (uncased and len(word) > 2)) and not self._has_word(
                word
            ):
                opens = uncased or _OPENS.search(sentence[max(0, match.start() - 4) : match.start()])
                if not opens or not _is_common(word, self._lang):
                    yield match.span()

    def _has_word(self, word: str) -> bool:
        """Whether the source has it, perhaps with another ending."""
        word = _plain(word)
        ending = 1 if self._lang == "en" else 3
        stem = word[: max(min(3, len(word)), len(word) - ending)]
        first = bisect_left(self._words, stem)
        last = bisect_left(self._words, stem + "\U0010ffff")
        return any(len(other) <= len(word) + ending for other in self._words[first:last])


def _is_common(word: str, lang: str) -> bool:
    """Whether it is an ordinary word. That tells it from a name where capitals do not."""
    if lang not in SUPPORTED_LANGUAGES or word in _NO_NAMES:
        return True
    return simplemma.is_known(word, lang) and simplemma.lemmatize(word, lang).islower()
