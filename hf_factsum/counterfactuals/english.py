"""The five corruptions of English, on a spaCy parse."""

from collections.abc import Hashable, Iterator
from typing import Any

import regex

from hf_factsum.counterfactuals.edits import Edit, Kind, cased_like
from hf_factsum.counterfactuals.swaps import Mention
from hf_factsum.text.numbers import DATE_OF, NUMBER_OF

# Only swaps that leave the verb's agreement alone. `they` and `their` can mean one person, so nothing becomes them.
_PRONOUNS = {
    **{"he": "she", "she": "he", "him": "her", "her": "him", "they": "we", "them": "us"},
    **{"his": "hers", "hers": "his", "himself": "herself", "herself": "himself"},
}
_POSSESSIVES = {"his": "her", "her": "his", "their": "our"}
NOT = {"not", "n't", "n’t"}
_UNCONTRACTED = {"wo": "will", "ca": "can", "sha": "shall"}
# With these, a negation is ungrammatical or changes nothing.
_NO_NEGATION = regex.compile(r"(?i)\b(no(body|thing|ne|r)?|n?e(ver|ither)|any(one|thing|more)?|yet|ain)\b|\?")
_HYPOTHETICAL = {"if", "whether", "unless", "until", "before", "than"}

_DATES, _QUANTITIES = {"DATE", "TIME"}, {"CARDINAL", "MONEY", "PERCENT", "QUANTITY", "ORDINAL"}
_NO_NAMES = {"WORK_OF_ART", "LAW", "PRODUCT", "MISC"}  # their types say too little
_NAME = regex.compile(
    r"(?:[Tt]he )?(\p{Lu}[\p{L}\p{M}.'’-]*?(?: (?:of |and |for |& )?\p{Lu}[\p{L}\p{M}.'’-]*?)*)(?:['’]s?)?"
)
_YEAR, _CLOCK = regex.compile(r"(1[5-9]|20)\d\d(\.\d\d?\.\d\d?)?"), regex.compile(r"\d\d?:\d\d")
_NUMBER = regex.compile(r"[1-9]\d*([,.]\d+)*")
_ORDINAL = regex.compile(r"\d+(st|nd|rd|th)|first|second|third|(four|fif|six|seven|eigh|nin|ten)th")
_SCALE = regex.compile(r" ?(m|bn|k|million|billion|thousand|hundred)\b")
_JOINED = regex.compile(r"\d[-–/]\d|\p{L}ty-\p{L}")  # scores, ranges and `twenty-five`
_PART_OF_A_NAME = regex.compile(r" \p{Lu}|\)|-")
_ARTICLE = regex.compile(r"\b([Aa]n?) $")
_VOWEL = regex.compile(r"(?!Eu|U[A-Zgkr.]|Uni|Uta|[Oo]ne\b)[AEIOUaeiou]|[FHLMNRSX][A-Z]{1,2}\b|8|1[18](,|\b)")


def rewrites(doc: Any) -> Iterator[Edit]:
    """Every pronoun swap and negation that the text allows."""
    for token in doc:
        if token.tag_ in ("PRP", "PRP$"):
            if new := (_POSSESSIVES if token.dep_ == "poss" else _PRONOUNS).get(token.lower_):
                yield Edit("pronoun", token.idx, token.idx + len(token), token.text, cased_like(token.text, new))
        elif token.pos_ == "AUX" and token.tag_ in ("MD", "VBD", "VBP", "VBZ") and token.i + 1 < len(doc):
            yield from _negation(token)


def _negation(auxiliary: Any) -> Iterator[Edit]:
    verb, following = auxiliary.head if auxiliary.dep_.startswith("aux") else auxiliary, auxiliary.nbor()
    subjects = [child for child in verb.children if "subj" in child.dep_ or child.dep_ == "expl"]
    if (
        _NO_NEGATION.search(auxiliary.sent.text)
        or any(child.lower_ in _HYPOTHETICAL for clause in (verb, *verb.ancestors) for child in clause.lefts)
        or (subjects and subjects[0].i > auxiliary.i)
        or any(child.dep_ in ("ccomp", "parataxis") for child in verb.lefts)  # `..., police have said`
    ):
        return
    start, text = auxiliary.idx, auxiliary.text
    if following.lower_ in NOT:
        if following.i + 1 == len(auxiliary.doc) or following.nbor().pos_ != "ADV":  # `not only`
            end = following.idx + len(following)
            new = cased_like(text, _UNCONTRACTED.get(auxiliary.lower_, text))
            yield Edit("negation", start, end, auxiliary.doc[auxiliary.i : following.i + 1].text, new)
    elif following.pos_ not in ("ADV", "PUNCT", "SPACE") and not any(each.lower_ in NOT for each in verb.children):
        yield Edit("negation", start, start + len(text), text, text + ("not" if auxiliary.lower_ == "can" else " not"))


def is_weak(edit: Edit) -> bool:
    """What may happen also may not."""
    return edit.kind == "negation" and edit.new.lower().startswith(("may", "might"))


def mentions(doc: Any) -> Iterator[Mention]:
    """It needs only the entities, and so also serves other languages' pipelines."""
    text = doc.text
    for entity in doc.ents:
        if entity.label_ in _DATES | _QUANTITIES:
            is_date = entity.label_ in _DATES or (entity.label_ == "CARDINAL" and _YEAR.fullmatch(entity.text))
            kind: Kind = "date" if is_date else "quantity"
            for token in () if _JOINED.search(text, max(0, entity.start_char - 2), entity.end_char + 2) else entity:
                if form := _form(token, entity, text, kind):
                    yield Mention(kind, token.idx, token.idx + len(token), token.text, form)
        elif _PART_OF_A_NAME.match(text, entity.end_char):
            continue
        elif entity.label_ not in _NO_NAMES and (name := _NAME.fullmatch(entity.text)):
            start, end = (entity.start_char + place for place in name.span(1))
            definite = text[max(0, start - 4) : start].lower() == "the "
            following = doc[entity.end] if entity.end < len(doc) else None
            if entity.label_ == "NORP":
                yield Mention("entity", start, end, name[1], (entity.label_, name[1].endswith("s")))
            elif not (definite and following is not None and following.is_alpha and not following.is_stop):
                # In `the London club`, the article says nothing about the name.
                full = entity.label_ == "PERSON" and " " in name[1]
                yield Mention(
                    "entity", start, end, name[1], (entity.label_, definite, full), entity.label_ in ("GPE", "LOC")
                )


def _form(token: Any, entity: Any, text: str, kind: Kind) -> Hashable:
    word, is_date = token.lower_, kind == "date"
    if is_date and token.is_title and word in DATE_OF:
        return "weekday" if DATE_OF[word].endswith("day") else "month"
    if is_date and _YEAR.fullmatch(word):
        return "year"
    if is_date and _CLOCK.fullmatch(word):
        return "clock"
    if _ORDINAL.fullmatch(word):
        return None if is_date else ("ordinal", word.isalpha())
    if word not in ("1", "zero", "dozen") and (_NUMBER.fullmatch(word) or word in NUMBER_OF):
        scale = _SCALE.match(text, token.idx + len(token))
        return entity.label_, any(each.lower_ in DATE_OF for each in entity), bool(scale), word.isalpha()
    return None


def agreeing(text: str, edit: Edit) -> Edit:
    """With the article before it, where `a` must become `an` or the reverse."""
    if article := _ARTICLE.search(text, max(0, edit.start - 3), edit.start):
        new = article[1][0] + "n" * bool(_VOWEL.match(edit.new))
        if new != article[1]:
            return edit._replace(start=article.start(), old=article[0] + edit.old, new=f"{new} {edit.new}")
    return edit
