"""What the collators of encoder-decoders share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from hf_factsum.data.columns import DOCUMENT, find_columns, has_text
from hf_factsum.data.steps import Columns
from hf_factsum.errors import InputError
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.training.sources import encode_rows


@dataclass
class SummaryCollator:
    """Reads plain text.

    Attributes:
        input_format: Overrides for the format saved with the tokenizer.
        model: If given, its limits and task prefix complete the format, as they do in the trainer.
    """

    tokenizer: Any
    input_format: InputFormat | None = None
    model: Any = None

    def __post_init__(self) -> None:
        self.format = (self.input_format or InputFormat()).completed(self.model, self.tokenizer)
        self.model = None  # data loader workers copy the collator

    def read(self, features: Sequence[Mapping[str, Any]]) -> tuple[Columns, list[list[int]]]:
        """The usual columns by their roles, and each source's tokens."""
        rows = {role: [row.get(name) for row in features] for role, name in find_columns(list(features[0])).items()}
        for number, document in enumerate(rows[DOCUMENT]):
            if not has_text(document):
                raise InputError(f"Row {number} of the batch: the document is empty.")
        return rows, [source.ids for source in encode_rows(rows, self.format, self.tokenizer)]
