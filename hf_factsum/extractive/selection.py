"""From an order of sentences to a summary."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from hf_factsum.errors import InputError
from hf_factsum.text.sentences import Sentences, Span
from hf_factsum.text.words import ngrams, words

_USUAL_SENTENCES = 3


@dataclass(frozen=True)
class Selection:
    """How much to pick. With neither limit it is three sentences.

    Attributes:
        max_words: A budget of space-separated words. A sentence that would exceed it is passed over.
        block_trigrams: Passes over a sentence that shares three words in a row with one already picked.
    """

    num_sentences: int | None = None
    max_words: int | None = None
    block_trigrams: bool = True

    def __post_init__(self) -> None:
        for name in ("num_sentences", "max_words"):
            if (value := getattr(self, name)) is not None and not (isinstance(value, int) and value >= 1):
                raise InputError(f"`{name}` must be a whole number of at least 1, not {value!r}.")

    def changed(self, num_sentences: int | None, max_words: int | None, block_trigrams: bool | None) -> "Selection":
        """A new limit of either kind replaces both old ones."""
        kept = num_sentences is None and max_words is None
        limits = (self.num_sentences, self.max_words) if kept else (num_sentences, max_words)
        return Selection(*limits, self.block_trigrams if block_trigrams is None else block_trigrams)

    def pick(self, sentences: Sequence[str], best_first: Iterable[int], gaps: bool = True) -> list[int]:
        """Places in document order. Without `gaps`, the first sentence that does not fit ends the summary."""
        most = self.num_sentences or (len(sentences) if self.max_words else _USUAL_SENTENCES)
        room = self.max_words or float("inf")
        picked: list[int] = []
        said: set[tuple[str, ...]] = set()
        for place in best_first:
            size, tokens = len(sentences[place].split()), words(sentences[place])
            if len(picked) == most or (size > room and not gaps):
                break
            own = {*ngrams(tokens, 3), tuple(tokens)}
            if size <= room and not (self.block_trigrams and own & said):
                picked.append(place)
                said |= own
                room -= size
        return sorted(picked)


class Extract(NamedTuple):
    spans: list[Span]
    note: str = ""


class Extractor(ABC):
    """Anything that can order a document's sentences."""

    name: str
    selection = Selection()
    gaps = True

    def extract(self, documents: list[Sentences], references: Sequence[str] | None = None) -> list[Extract]:
        extracts = []
        for document, order in zip(documents, self.order(documents, references), strict=True):
            places = self.selection.pick(document.texts, order, self.gaps)
            note = self.note(document, order)
            if order and not places:
                note = f"No sentence fits in {self.selection.max_words} words."
            extracts.append(Extract([document.spans[place] for place in places], note))
        return extracts

    @abstractmethod
    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        """For each document, the places of the sentences that may be picked, best first."""

    def settings(self) -> Any:
        """All that its choice depends on besides the texts."""
        return [type(self).__qualname__, asdict(self.selection)]

    def note(self, document: Sentences, order: list[int]) -> str:
        """What a reader of the extract should know."""
        return ""


def best_first(scores: Sequence[float]) -> list[int]:
    """The earlier of two equal sentences comes first."""
    return sorted(range(len(scores)), key=lambda place: -scores[place])
