"""The steps of a recipe that train an encoder-decoder."""

from copy import deepcopy
from dataclasses import fields
from typing import Any, ClassVar

import torch
from datasets import Dataset
from transformers import AutoModelForSeq2SeqLM

from hf_factsum.brio.arguments import BrioTrainingArguments
from hf_factsum.brio.trainer import BrioTrainer
from hf_factsum.counterfactuals.step import make_counterfactuals
from hf_factsum.dasum.arguments import DASumTrainingArguments
from hf_factsum.dasum.trainer import DASumTrainer
from hf_factsum.data.columns import DOCUMENT, SUMMARY, dataset_columns, require_text
from hf_factsum.errors import InputError
from hf_factsum.runner.steps import Run
from hf_factsum.runner.training import Training
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.training.adapters import merge_adapter, with_adapter

_FORMAT = [each.name for each in fields(InputFormat) if each.name != "signal"]


class Writing(Training):
    """Trains the recipe's encoder-decoder."""

    trainer_class: ClassVar[Any]
    set_elsewhere: ClassVar[dict[str, str]] = Training.set_elsewhere | dict.fromkeys(_FORMAT, "under `format`")

    def check(self, run: Run) -> None:
        if self.lora is not None:
            with torch.device("meta"):
                with_adapter(AutoModelForSeq2SeqLM.from_config(deepcopy(run.model.config)), self.peft_config())
        super().check(run)

    def trainer(self, run: Run, **options: Any) -> Any:
        return self.trainer_class(
            run.model,
            self.arguments_for(run, **{name: getattr(run.input_format, name) for name in _FORMAT}),
            scorers=run.rankers,
            eval_dataset=run.eval_data,
            processing_class=run.tokenizer,
            checker=run.checker,
            peft_config=self.peft_config() if options else None,
            **options,
        )

    def keep(self, run: Run, model: Any, tokenizer: Any) -> None:
        run.model, run.tokenizer = model if self.lora is None else merge_adapter(model), tokenizer
        run.input_format = InputFormat.saved_in(run.model, tokenizer)


class Dasum(Writing):
    arguments_class: ClassVar[Any] = DASumTrainingArguments
    trainer_class: ClassVar[Any] = DASumTrainer

    def check(self, run: Run) -> None:
        dataset_columns(run.data, (DOCUMENT, SUMMARY))
        require_text(run.data, SUMMARY)
        make_counterfactuals(run.data.select([0]), 0, spacy_model=self.arguments.get("spacy_model"))  # loads spaCy
        super().check(run)

    def stand_in(self, data: Dataset) -> Dataset:
        return data.select(range(min(len(data), 50)))  # only real summaries have arcs


class Brio(Writing):
    arguments_class: ClassVar[Any] = BrioTrainingArguments
    trainer_class: ClassVar[Any] = BrioTrainer
    set_elsewhere: ClassVar[dict[str, str]] = Writing.set_elsewhere | {
        **dict.fromkeys(("num_candidates", "candidate_strategy", "candidate_options"), "in the `candidates` step"),
        "rank_by": "in the `rank` step",
    }


class Finetune(Brio):
    """Plain fine-tuning: the same trainer without its ranking term."""

    def training_arguments(self, **fixed: Any) -> BrioTrainingArguments:
        if self.arguments.get("ranking_weight"):
            raise InputError("Plain fine-tuning has no `ranking_weight`. Use a `brio` step.")
        dropout = {"disable_dropout": self.arguments.get("disable_dropout", False)}
        return super().training_arguments(ranking_weight=0.0, **dropout, **fixed)
