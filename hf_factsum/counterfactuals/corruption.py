"""From what a summary allows to the edits and arcs that its row gets."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from hf_factsum.counterfactuals import czech, english
from hf_factsum.counterfactuals.arcs import find_arcs
from hf_factsum.counterfactuals.edits import KINDS, Edit, Kind, moved, overlap
from hf_factsum.counterfactuals.swaps import Mention, Source
from hf_factsum.errors import InputError, unknown
from hf_factsum.text.sentences import sentence_spans


@dataclass(frozen=True)
class Corruption:
    """`make_counterfactuals` describes the fields."""

    negative_share: float = 0.5
    kinds: Sequence[Kind] = KINDS
    max_edits: int = 1
    true_arcs: int | None = 10
    false_arcs: int | None = 5
    all_arcs: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.negative_share <= 1:
            raise InputError(f"`negative_share` must be from 0 to 1, not {self.negative_share}.")
        if isinstance(self.kinds, str) or not self.kinds:
            raise InputError(f"`kinds` must be a list of some of: {', '.join(KINDS)}.")
        for kind in set(self.kinds) - set(KINDS):
            raise unknown("kind of corruption", kind, KINDS)
        if self.max_edits is None:
            raise InputError("`max_edits` must be a number.")
        for name, least in (("max_edits", 1), ("true_arcs", 0), ("false_arcs", 0)):
            if (value := getattr(self, name)) is not None and value < least:
                raise InputError(f"`{name}` must be at least {least}, not {value}.")


def find_mentions(text: str, lang: str, doc: Any) -> list[Mention]:
    return list(czech.mentions(text) if lang == "cs" else english.mentions(doc) if doc is not None else ())


class Corruptible:
    """A summary, with its parse if there is one."""

    def __init__(self, text: str, lang: str, doc: Any, settings: Corruption) -> None:
        self.text, self.lang, self._doc, self._settings = text, lang, doc, settings
        self._sentences = sentence_spans(text, lang)
        rewrites = (
            czech.rewrites(text, self._sentences) if lang == "cs" else english.rewrites(doc) if lang == "en" else ()
        )
        self._rewrites = [edit for edit in rewrites if edit.kind in settings.kinds]
        self.mentions = [mention for mention in find_mentions(text, lang, doc) if mention.kind in settings.kinds]

    def edits(self, source: Source | None, random: Random) -> list[Edit]:
        """Each kind is as likely as any other that is possible. A sentence gets one edit: two might cancel."""
        possible = [*self._rewrites, *(e for each in self.mentions if source for e in source.swaps(self.text, each))]
        possible = [edit for edit in possible if not english.is_weak(edit)] or possible
        chosen: list[Edit] = []
        while possible and len(chosen) < self._settings.max_edits:
            kind = random.choice(sorted({edit.kind for edit in possible}))
            start = random.choice(sorted({edit.start for edit in possible if edit.kind == kind}))
            edit = random.choice([edit for edit in possible if (edit.kind, edit.start) == (kind, start)])
            chosen.append(english.agreeing(self.text, edit) if self.lang == "en" else edit)
            taken = [edit, *(sentence for sentence in self._sentences if overlap(sentence, edit))]
            possible = [other for other in possible if not any(overlap(other, span) for span in taken)]
        return sorted(chosen, key=lambda edit: edit.start)

    def arcs(self, edits: Sequence[Edit], random: Random) -> list[dict[str, Any]]:
        """With their places in the edited text."""
        arcs = [] if self._doc is None else find_arcs(self._doc)

        def touching(spans: Sequence[Any]) -> set[int]:
            return {n for n, arc in enumerate(arcs) if any(overlap(w, s) for w in arc[:2] for s in spans)}

        # Were the true ones any arcs, a head would only learn which words ever get corrupted.
        false = touching(edits)
        true = set(range(len(arcs))) if self._settings.all_arcs else touching([*self._rewrites, *self.mentions])
        kept = [
            number
            for numbers, most in ((true - false, self._settings.true_arcs), (false, self._settings.false_arcs))
            for number in random.sample(sorted(numbers), len(numbers))[:most]
        ]
        return [
            {
                "dependent": moved(arcs[number].dependent, edits),
                "head": moved(arcs[number].head, edits),
                "relation": arcs[number].relation,
                "factual": number not in false,
            }
            for number in sorted(kept)
        ]
