"""The `faithful` order of candidates, after EFactSum (Dixit et al., 2023)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from hf_factsum.scorers.base import Scores, Texts
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.text.words import words


@dataclass
class Faithful(FactChecker):
    """Supported summaries first, by ROUGE (1 to 2); then the rest, by the checker's score (0 to 1).

    The checker alone would favour summaries that say nothing. Where there is no reference, ROUGE is taken against the
    source, and so favours the summary that says most of it. It takes the checker's options, with `fast` on.
    """

    fast: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._checker = FactChecker(**asdict(self))
        self.keys = ("faithful", *self._checker.keys)

    def settings(self) -> Any:
        return [self.keys, self._checker.settings()]

    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        assert sources is not None
        checked = self._checker.score(summaries, sources)
        targets = [
            reference if words(reference) else source
            for source, reference in zip(sources, references or [""] * len(sources), strict=True)
        ]
        rouge = Rouge(keys=("rouge",))(summaries, references=targets)
        rows = zip(checked["supported"], checked["factsum"], rouge, strict=True)
        return {"faithful": [1 + overlap if supported else score for supported, score, overlap in rows], **checked}
