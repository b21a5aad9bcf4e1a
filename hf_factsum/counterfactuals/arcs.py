"""A parse's dependency arcs between words that carry facts."""

from typing import Any, NamedTuple

from hf_factsum.counterfactuals.english import NOT
from hf_factsum.text.sentences import Span

_PREPOSITIONS = {"prep", "agent"}
_FUNCTION_WORDS = {"punct", "det", "case", "cc", "mark", "expl", "prt", "dep", "", *_PREPOSITIONS}


class Arc(NamedTuple):
    dependent: Span
    head: Span
    relation: str


def find_arcs(doc: Any) -> list[Arc]:
    """An entity is one word, and so is an auxiliary with its `not`. A preposition is passed over: `died` to `2007`."""
    units = [Span(token.idx, token.idx + len(token)) for token in doc]
    for token in doc[1:]:
        if token.lower_ in NOT and token.nbor(-1).pos_ == "AUX":
            units[token.i] = units[token.i - 1] = Span(units[token.i - 1].start, units[token.i].end)
    for entity in doc.ents:
        units[entity.start : entity.end] = [Span(entity.start_char, entity.end_char)] * len(entity)
    arcs: dict[tuple[Span, Span], Arc] = {}
    for token in doc:
        head = token.head
        while head.dep_ in _PREPOSITIONS:
            head = head.head
        if (
            token.dep_ not in _FUNCTION_WORDS
            and units[token.i] != units[head.i]
            and not (token.is_space or head.is_space)
        ):
            arcs.setdefault((units[token.i], units[head.i]), Arc(units[token.i], units[head.i], token.dep_))
    return list(arcs.values())
