"""DASum's settings."""

from dataclasses import dataclass, replace

from hf_factsum.counterfactuals.corruption import Corruption
from hf_factsum.errors import unknown
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.training.arguments import SummaryTrainingArguments, option

SIGNALS = ("characters", "embedding", "off")


@dataclass
class DASumTrainingArguments(SummaryTrainingArguments):
    """The fields from `negative_share` to `spacy_model` apply to data that has no counterfactuals yet."""

    signal: str = option("characters", "How a source says whether its summary is true: also `embedding` or `off`.")
    negative_share: float = option(0.5, "Each row's chance of being corrupted.")
    max_edits: int = option(1, "The most corruptions in a summary.")
    true_arcs: int | None = option(10, "The most true arcs that a summary keeps.")
    false_arcs: int | None = option(5, "The most false ones.")
    spacy_model: str | None = option(None, "The pipeline that parses. Default: `en_core_web_sm`, and none for Czech.")

    # Stock arguments with other defaults.
    learning_rate: float = option(1e-4, "The peak learning rate. Models larger than base size want about 3e-5.")

    def __post_init__(self) -> None:
        if self.signal not in SIGNALS:
            raise unknown("`signal`", self.signal, SIGNALS)
        self.corruption  # noqa: B018 (checks its fields)
        super().__post_init__()

    @property
    def corruption(self) -> Corruption:
        return Corruption(
            self.negative_share, max_edits=self.max_edits, true_arcs=self.true_arcs, false_arcs=self.false_arcs
        )

    @property
    def input_format(self) -> InputFormat:
        return replace(super().input_format, signal=self.signal == "characters")
