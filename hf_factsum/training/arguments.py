"""The arguments that trainers share."""

from dataclasses import dataclass, field, fields
from typing import Any

from transformers import Seq2SeqTrainingArguments, TrainingArguments

from hf_factsum import processes
from hf_factsum.errors import InputError
from hf_factsum.hardware import default_device
from hf_factsum.seq2seq.input_format import InputFormat


def option(default: Any, text: str) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass
class MethodArguments(TrainingArguments):
    """The stock arguments, plus the columns and evaluation by scorers."""

    document_column: str | None = option(None, "The column of documents, if it has none of the usual names.")
    summary_column: str | None = option(None, "The column of references, if it has none of the usual names.")
    eval_scorers: list[str] | None = option(
        None,
        "Scorers for the summaries made in evaluation; `metric_for_best_model` adds its own. Default without "
        "`compute_metrics`: rouge if there are references, and factsum with `predict_with_generate`.",
    )
    greater_is_better: bool | None = option(None, "For the best checkpoint. Default: true, except for loss terms.")
    disable_dropout: bool = option(False, "Train without the model's dropout. The saved config keeps it.")
    cache_dir: str | None = option(None, "Where prepared data is kept for reuse. Default: `_cache` in `output_dir`.")

    # Stock arguments with other defaults.
    warmup_steps: float = option(0.1, "Below 1, the share of the run that warms up.")
    logging_steps: float = option(10, "Steps between log entries.")
    hub_private_repo: bool | None = option(True, "Whether a repo that `push_to_hub` creates is private.")
    hub_strategy: str = option("end", "Only the final model is uploaded.")

    def __post_init__(self) -> None:
        if self.hub_strategy != "end":
            raise InputError(
                "`hub_strategy` must be `end`: the others upload checkpoints, and all else in `output_dir`."
            )
        if processes.count() > 1 and default_device().type == "cpu":
            self.use_cpu = True  # or each process would silently train alone
        if self.use_cpu or default_device().type != "cuda":
            self.dataloader_pin_memory = False  # torch would only warn
        for name in ("per_device_train_batch_size", "per_device_eval_batch_size", "gradient_accumulation_steps"):
            if getattr(self, name) < 1:
                raise InputError(f"`{name}` must be at least 1; it is {getattr(self, name)}.")
        if self.learning_rate < 0:
            raise InputError(f"`learning_rate` must not be negative; it is {self.learning_rate}.")
        for name in ("deepspeed", "batch_eval_metrics"):
            if getattr(self, name):
                raise InputError(f"`{name}` is not supported.")
        if self.train_sampling_strategy == "group_by_length":
            raise InputError("`group_by_length` is not supported, and would gain little: padding is skipped anyway.")
        if self.greater_is_better is None and (self.metric_for_best_model or "").endswith("cross_entropy"):
            self.greater_is_better = False
        super().__post_init__()

    def get_warmup_steps(self, num_training_steps: int) -> int:
        """A warm-up starts at a rate of 0, so a run of one step would learn nothing."""
        return 0 if num_training_steps == 1 else int(super().get_warmup_steps(num_training_steps))


@dataclass
class SummaryTrainingArguments(MethodArguments, Seq2SeqTrainingArguments):
    """For encoder-decoders: the input format too."""

    max_source_tokens: int | None = option(None, "Where sources are cut. Default: the model's own limit.")
    max_target_tokens: int | None = option(None, "Where summaries are cut. Default: 128, or the checkpoint's if more.")
    prefix: str | None = option(None, "The task prefix. Default: the checkpoint's, such as T5's 'summarize: '.")
    headline: bool | None = option(None, "Put the `headline` column before each document.")
    lang: str | None = option(None, "The language token of mBART and its like. Default: detected from the documents.")

    @property
    def input_format(self) -> InputFormat:
        return InputFormat(
            **{each.name: getattr(self, each.name) for each in fields(InputFormat) if each.name != "signal"}
        )
