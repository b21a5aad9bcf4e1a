"""A judge's settings."""

from dataclasses import dataclass

from hf_factsum.errors import InputError
from hf_factsum.text.language import check_language
from hf_factsum.training.arguments import MethodArguments, option


@dataclass
class JudgeTrainingArguments(MethodArguments):
    """The stock arguments, and which heads to train."""

    arcs: bool = option(False, "Also train DAE's classifier of dependency arcs.")
    lang: str | None = option(None, "The documents' language. Default: detected for each one.")
    spacy_model: str | None = option(None, "The pipeline that parses. Default: `en_core_web_sm`, and none for Czech.")
    entailment_label: str | None = option(None, "For a classifier whose labels do not say which one means true.")

    # Stock arguments with other defaults.
    learning_rate: float = option(2e-5, "The peak learning rate.")
    num_train_epochs: float = option(1.0, "Corruptions are cheap, so more claims beat more passes.")

    def __post_init__(self) -> None:
        check_language(self.lang)
        if self.eval_scorers:
            raise InputError("`eval_scorers` does not apply: a judge writes no summaries. It reports `accuracy`.")
        super().__post_init__()
