"""Numbers and dates in English and Czech, however they are written."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

import regex

# A number with its separators (1,200.50; 1 200,5), or a word.
TOKEN = regex.compile(r"\d{1,3}(?:[,.\p{Zs}]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)?|\p{L}[\p{L}\p{M}]*")
_THOUSANDS = regex.compile(r"(?<!^0)[,.\p{Zs}](?=\d{3}(?!\d))")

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
_SCALES = """100 hundred sto stě sta set; 1000 thousand k tisíc tisíce tisíci tisíců;
1000000 million m mil milion milión miliony milionu milionů miliónů; 1000000000 billion bn mld miliarda miliardy
miliard miliardu"""
NUMBER_OF, DATE_OF, _SCALE_OF = (
    {form: line.split()[0] for line in table.split(";") for form in line.split()}
    for table in (_NUMBERS, _DATES, _SCALES)
)
ALSO_PLAIN_WORDS = {"second", "third", "may", "march"}  # in lower case


def number_value(word: str, lang: str = "en") -> str | None:
    """`1200` for `1,200`, `3.5` for `3,50`, and `40` for `forty`. None if the lower-cased word is no number."""
    if not word[0].isdecimal():
        plain = word in ALSO_PLAIN_WORDS or (word == "ten" and lang != "en")  # Czech for "that"
        return None if plain else NUMBER_OF.get(word)
    digits = _THOUSANDS.sub("", word).replace(",", ".")
    return (digits.rstrip("0").rstrip(".") if "." in digits else digits).lstrip("0") or "0"


def phrases(tokens: Sequence[str]) -> Iterator[tuple[range, str]]:
    """The numbers that take several lower-cased tokens (`twenty-five`, `1.5 million`): their places and values."""
    place = 0
    while place < len(tokens) - 1:
        start, place = place, place + 1
        if (first := _value(tokens[start])) is None:
            continue
        total, spelled = first, not tokens[start][0].isdecimal()
        while place < len(tokens):
            more = None if tokens[place][0].isdecimal() else _value(tokens[place])
            if tokens[place] in _SCALE_OF:
                total *= int(_SCALE_OF[tokens[place]])
            elif spelled and more and total and total % (10 if more < 10 else 100) == 0:
                total += more
            else:
                break
            place += 1
        if place - start > 1:
            yield range(start, place), number_value(f"{total:.6f}") or ""


def _value(token: str) -> Decimal | None:
    value = "1" if token == "one" else number_value(token) or NUMBER_OF.get(token)
    return Decimal(value) if value and len(value) < 20 and value.count(".") < 2 else None
