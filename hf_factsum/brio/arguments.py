"""BRIO's settings."""

from dataclasses import dataclass
from typing import Any

from hf_factsum.brio.candidates import search_options
from hf_factsum.errors import InputError
from hf_factsum.training.arguments import SummaryTrainingArguments, option


@dataclass
class BrioTrainingArguments(SummaryTrainingArguments):
    """The defaults are those that made a small model more factual, not the papers'."""

    ranking_weight: float = option(1.2, "The ranking loss's weight beside cross-entropy. 0 is plain fine-tuning.")
    margin: float = option(0.12, "How much higher a candidate must score than another, for each rank between them.")
    length_penalty: float = option(1.0, "Alpha: a candidate's log-probability is divided by its length to this power.")
    supported_targets: bool | None = option(
        None,
        "Imitate a row's best supported candidate in place of an unsupported reference. "
        "Default: if the checker ranked the candidates, and many references invent names or numbers.",
    )
    rank_by: str | None = option(None, "The scorer that orders candidates. Default: their ranks, or else `faithful`.")
    num_candidates: int = option(8, "How many candidates to write for data that has none.")
    candidate_strategy: str = option("grounded", "How to write them: also `diverse` or `sampling`.")
    candidate_options: dict[str, Any] | None = option(None, "Further options for `generate` when writing them.")

    # Stock arguments with other defaults.
    learning_rate: float = option(1e-4, "The peak learning rate. Models larger than base size want about 3e-5.")
    num_train_epochs: float = option(1.0, "Candidates go stale as the model changes, so one pass is usual.")
    per_device_train_batch_size: int = option(4, "Documents in a batch, each with all of its candidates.")
    disable_dropout: bool = option(True, "Dropout's noise is larger than the margins between candidates.")

    def __post_init__(self) -> None:
        for name in ("ranking_weight", "margin"):
            if getattr(self, name) < 0:
                raise InputError(f"`{name}` must not be negative; it is {getattr(self, name)}.")
        search_options(self.candidate_strategy, self.num_candidates, self.candidate_options or {})
        super().__post_init__()
