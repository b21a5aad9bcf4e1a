"""The corruptions of Czech that need no parser. A replacement keeps its ending and preposition, and so its case."""

import unicodedata
from collections.abc import Iterator

import regex
import simplemma

from hf_factsum.counterfactuals.edits import Edit, cased_like
from hf_factsum.counterfactuals.swaps import Mention
from hf_factsum.text.czech import term
from hf_factsum.text.numbers import DATE_OF, NUMBER_OF, TOKEN, number_value
from hf_factsum.text.sentences import Span
from hf_factsum.text.words import words

_INFINITIVE = regex.compile(r"\w*([aáeěiíý]t|out|[áéíů]st|ct|ci)")
_FINITE = regex.compile(r"\w{2,}(l[aoiy]?|[áíeě]|ou)|má|ví|dá")
_PAST = regex.compile(r"l[aoiy]?$")
_OPPOSITE = {"je": "není", "není": "je", "jsou": "nejsou", "nejsou": "jsou"}
_NO_VERBS = {"jsme", "jste", "byste", "děti", "moci", "pomocí", "stále", "právě", "dále", "podle", "září"}
_NO_NEGATION = regex.compile(r"(?i)\b(ni(c|kd|ko|č|jak)\w*|žádn\w+|ani|zda\w*|jestli\w*|dokud|pokud|-li)\b|\?")
_REPORTING = {"uvést", "říci", "říct", "dodat", "sdělit", "informovat", "napsat", "říkat", "uvádět"}
_PREPOSITIONS = "bez do k ke kolem kvůli mezi na nad o od po pod podle pro proti před přes při s se u v ve z za ze"
_BEFORE = regex.compile(rf"(?i)\b({_PREPOSITIONS.replace(' ', '|')})\s$")
_NAME = regex.compile(r"(?<=[\p{Ll}\p{M},]\p{Zs})\p{Lu}[\p{Ll}\p{M}]{2,}(\p{Zs}\p{Lu}[\p{Ll}\p{M}]{2,})*(?![\w-])")
_ENDING = regex.compile(r"(ov(á|é|ou|i|a|y|ě)|[éí]ho|[éí]mu|[ýíeě]m|[ýíeá]ch|ou|ů|[sc]k[oau]|ie|ii|[aeěiouyáéíý])?$")
_WEEKDAY = regex.compile(r"(?i)\bve?\s(pondělí|úterý|středu|čtvrtek|pátek|sobotu|neděli)\b")
_DAY = regex.compile(r"\d\.\s?$")
_ORDINAL, _UNIT = regex.compile(r"\.\s?(\p{Ll}+)"), regex.compile(r"\s?(%|\p{Ll}+|Kč)")
_JOINED = regex.compile(r"[\w:/,.–-]")


def rewrites(text: str, sentences: list[Span]) -> Iterator[Edit]:
    """Negates each sentence's first verb, or takes its negation away."""
    for start, end in sentences:
        if _NO_NEGATION.search(text, start, end):
            continue
        for match in TOKEN.finditer(text, start, end):
            word = unicodedata.normalize("NFC", match[0]).lower()
            plain = (match[0].islower() or match.start() == start) and not _BEFORE.search(_before(text, match.start()))
            if word == "je" and any(map(_negated, words(text[match.end() : end].partition(",")[0]))):
                continue  # "them", as in `policie je zadržela`
            if (plain or _before(text, match.start()).endswith(" se ")) and (new := _negated(word)):
                yield Edit("negation", match.start(), match.end(), match[0], cased_like(match[0], new))
                break


def _negated(word: str) -> str | None:
    if word in _OPPOSITE:
        return _OPPOSITE[word]
    lemma, negated = term(word, "cs")
    positive = word[2:] if negated else word
    if not (_INFINITIVE.fullmatch(lemma) and _FINITE.fullmatch(positive)) or lemma in _REPORTING or word in _NO_VERBS:
        return None
    if positive.endswith(("ní", "ná", "né", "tí", "cí", "ně")) and not lemma.endswith(("nit", "nět", "tit", "nat")):
        return None  # a verbal noun or adjective
    if negated:
        return positive
    # Nouns end in -t too, and share the present tense's endings.
    return f"ne{word}" if _PAST.search(word) or simplemma.is_known(f"ne{word}", "cs") else None


def mentions(text: str) -> Iterator[Mention]:
    for match in _WEEKDAY.finditer(text):
        yield Mention("date", match.start(), match.end(), match[0], "weekday")
    for match in _NAME.finditer(text):
        preposition = _BEFORE.search(_before(text, match.start()))
        parts = unicodedata.normalize("NFC", match[0]).split()
        form = preposition and preposition[1].lower(), *(_ENDING.findall(part)[0][0] for part in parts)
        if preposition or len(parts) > 1 or form[1] not in ("a", "e", "i", "y", "u"):  # these could be any case
            yield Mention("entity", match.start(), match.end(), match[0], form)
    for match in TOKEN.finditer(text):
        word, before = unicodedata.normalize("NFC", match[0]).lower(), _before(text, match.start())
        if word in DATE_OF and not DATE_OF[word].endswith("day") and match[0].islower():
            if case := "genitive" if _DAY.search(before) else "locative" if before.lower().endswith(" v ") else None:
                yield Mention("date", match.start(), match.end(), match[0], case)
        elif (value := number_value(word, "cs")) and not _JOINED.match(before[-1:]):
            yield from _number(match, word, value, text)


def _number(match: regex.Match[str], word: str, value: str, text: str) -> Iterator[Mention]:
    ordinal, unit = _ORDINAL.match(text, match.end()), _UNIT.match(text, match.end())
    if len(word) == 4 and word.isdecimal() and 1500 < int(word) < 2100:
        yield Mention("date", match.start(), match.end(), match[0], "year")
    elif ordinal and word.isdecimal():
        is_day = ordinal[1] in DATE_OF
        yield Mention("date" if is_day else "quantity", match.start(), match.end(), match[0], ("ordinal", is_day))
    elif unit and value not in ("0", "1"):
        # A noun takes one form after 2 to 4, another after more, and a third after a fraction.
        agreement = "fraction" if "." in value else "few" if value in ("2", "3", "4") else "many"
        if agreement != "few" or word not in NUMBER_OF:  # spelled out, these decline in many ways
            yield Mention(
                "quantity", match.start(), match.end(), match[0], (agreement, word.endswith("i"), word in NUMBER_OF)
            )


def _before(text: str, place: int) -> str:
    return " " * (place < 12) + text[max(0, place - 12) : place]
