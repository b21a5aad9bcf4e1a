"""What every step of a recipe that trains shares."""

import logging
from abc import abstractmethod
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar, Self

from datasets import Dataset
from peft import LoraConfig
from pydantic import field_validator

from hf_factsum import processes
from hf_factsum.data.columns import DOCUMENT, HEADLINE, SUMMARY, references
from hf_factsum.errors import InputError
from hf_factsum.extractive.labels import LABELS
from hf_factsum.hardware import default_device, fast_bf16
from hf_factsum.runner.progress import show_progress
from hf_factsum.runner.steps import Run, Step
from hf_factsum.settings import require_known, typed_fields
from hf_factsum.training import sharding
from hf_factsum.training.resuming import TimedSaving, last_whole_checkpoint

logger = logging.getLogger(__name__)


class Training(Step):
    """Its keys are those of its trainer's arguments, and `lora`, which takes those of `peft.LoraConfig`."""

    arguments_class: ClassVar[Any]
    # Training arguments that a recipe sets in one place for all of its steps.
    set_elsewhere: ClassVar[dict[str, str]] = {
        **dict.fromkeys(("document_column", "summary_column"), "under `data`"),
        **dict.fromkeys(("output_dir", "cache_dir", "seed"), "at the top level"),
        **dict.fromkeys(("push_to_hub", "hub_model_id", "hub_private_repo"), "with the keys under `hub`"),
        "hub_token": "with `hf auth login` or HF_TOKEN, never in a recipe",
    }
    lora: dict[str, Any] | None = None
    arguments: dict[str, Any] = {}

    @classmethod
    def from_keys(cls, values: dict[str, Any]) -> Self:
        own_keys = cls.model_fields.keys() - {"arguments"}
        require_known(values, [*own_keys, *(each.name for each in fields(cls.arguments_class))])
        for key in values.keys() & cls.set_elsewhere.keys():
            raise InputError(f"Set `{key}` {cls.set_elsewhere[key]}.")
        own = {key: values.pop(key) for key in own_keys if key in values}
        step = cls(**own, arguments=typed_fields(cls.arguments_class, values))
        step.training_arguments()
        return step

    @field_validator("lora")
    @classmethod
    def _lora_keys(cls, values: dict[str, Any] | None) -> dict[str, Any] | None:
        return None if values is None else typed_fields(LoraConfig, values)

    @property
    def keeps_checkpoints(self) -> bool:
        return bool(self.arguments.keys() & {"save_steps", "save_strategy"})

    def training_arguments(self, **fixed: Any) -> Any:
        device = default_device()
        defaults: dict[str, Any] = {
            "bf16": fast_bf16(device) and not self.arguments.get("fp16"),
            "use_cpu": device.type == "cpu",
            "save_steps": 2**31,  # saved by the clock, and at the end
            "save_total_limit": None if self.keeps_checkpoints else 2,
            "report_to": "none",
        }
        if self.arguments.get("load_best_model_at_end"):
            defaults["save_strategy"] = self.arguments.get("eval_strategy", "no")
            defaults["save_steps"] = self.arguments.get("eval_steps", 500)
        return self.arguments_class(**defaults | self.arguments | fixed)

    def arguments_for(self, run: Run, **fixed: Any) -> Any:
        folder = run.work_dir / f"training-{len(run.logs) + 1}"
        return self.training_arguments(output_dir=str(folder), cache_dir=str(run.cache_dir), seed=run.seed, **fixed)

    def peft_config(self) -> LoraConfig | None:
        return None if self.lora is None else LoraConfig(**{"task_type": "SEQ_2_SEQ_LM", **self.lora})

    def check(self, run: Run) -> None:
        checkpoint = self.arguments.get("resume_from_checkpoint")
        if checkpoint and not Path(checkpoint).is_dir():
            raise InputError(f"`resume_from_checkpoint`: {checkpoint} is not a folder.")
        if self.arguments.get("metric_for_best_model") and run.eval_data is None:
            raise InputError("`metric_for_best_model` needs an `eval_strategy`.")
        with TemporaryDirectory() as folder:
            try:
                self.trainer(
                    replace(run, work_dir=Path(folder), eval_data=run.eval_data and self.stand_in(run.eval_data))
                )
            except (RuntimeError, ImportError, ValueError) as error:
                raise InputError(str(error)) from error

    def stand_in(self, data: Dataset) -> Dataset:
        """One short row with a reference and labels if these have any: enough to check the arguments against."""
        columns = [name for name in (DOCUMENT, HEADLINE, SUMMARY) if name in data.column_names]
        row: dict[str, Any] = {name: "A" for name in columns if name != SUMMARY or any(references(data))}
        return Dataset.from_list([row | ({LABELS: [1]} if LABELS in data.column_names else {})])

    def apply(self, run: Run) -> None:
        trainer = self.trainer(run, train_dataset=run.data)
        show_progress(trainer, self.name)
        if not self.keeps_checkpoints:
            trainer.add_callback(TimedSaving)
            run.spent_checkpoints.append(Path(trainer.args.output_dir))
        # `RunFolder` has removed those of any other run.
        if checkpoint := processes.on_first(lambda: last_whole_checkpoint(trainer.args.output_dir)):
            logger.info(f"Training goes on from step {checkpoint.rpartition('-')[2]}.")
        spare = sharding.spare_copy(trainer.model) if trainer.is_fsdp_enabled else None
        trainer.train(checkpoint or trainer.args.resume_from_checkpoint)
        run.logs.append(trainer.state.log_history)
        model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False, keep_torch_compile=False)
        self.keep(run, model if spare is None else sharding.gathered_into(spare, model), trainer.processing_class)

    @abstractmethod
    def trainer(self, run: Run, **options: Any) -> Any:
        """Without a `train_dataset` among the options, it must leave the run's model as it is."""

    @abstractmethod
    def keep(self, run: Run, model: Any, tokenizer: Any) -> None:
        """Hands the trained model on."""
