"""The steps that a recipe can list."""

import logging
from abc import abstractmethod
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Self

import torch
from datasets import Dataset
from peft import LoraConfig
from pydantic import AfterValidator, Field, field_validator, model_validator
from transformers import AutoModelForSeq2SeqLM

from hf_factsum.brio.arguments import BrioTrainingArguments
from hf_factsum.brio.candidates import Strategy, generate_candidates, search_options
from hf_factsum.brio.preparation import references
from hf_factsum.brio.ranking import rank_candidates
from hf_factsum.brio.trainer import BrioTrainer
from hf_factsum.errors import InputError
from hf_factsum.hardware import default_device, fast_bf16
from hf_factsum.runner.progress import show_progress
from hf_factsum.runner.schema import Section, generation_options
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.registry import get_scorer_with
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.seq2seq.models import base_model
from hf_factsum.seq2seq.plan import make_plan
from hf_factsum.settings import require_known, typed_fields
from hf_factsum.training.decoding import decoding_options
from hf_factsum.training.evaluation import check_references
from hf_factsum.training.filtering import check_selection, filter_dataset
from hf_factsum.training.models import merge_adapter, with_adapter

logger = logging.getLogger(__name__)
GenerationOptions = Annotated[dict[str, Any], AfterValidator(generation_options)]
# Training arguments that a recipe sets in one place for all of its steps.
_SET_ELSEWHERE = {
    **dict.fromkeys((each.name for each in fields(InputFormat)), "under `format`"),
    **dict.fromkeys(("document_column", "summary_column"), "under `data`"),
    **dict.fromkeys(("output_dir", "cache_dir"), "with `output_dir` at the top level"),
    **dict.fromkeys(("num_candidates", "candidate_strategy", "candidate_options"), "in the `candidates` step"),
    "rank_by": "in the `rank` step",
    "seed": "at the top level",
}


@dataclass
class Run:
    """What the steps hand on to each other."""

    model: Any
    tokenizer: Any
    input_format: InputFormat
    data: Dataset
    eval_data: Dataset | None
    checker: Mapping[str, Any]
    seed: int
    work_dir: Path
    logs: list[list[dict[str, float]]] = field(default_factory=list)

    @property
    def cache_dir(self) -> Path:
        return self.work_dir / "cache"

    def check_generation(self, options: dict[str, Any]) -> None:
        one_token = torch.ones(1, 1, dtype=torch.long, device=self.model.device)
        try:
            options = decoding_options(self.model, self.tokenizer, self.input_format, options)
            make_plan(base_model(self.model), one_token, one_token, options)
        except (TypeError, ValueError) as error:
            raise InputError(f"The generation options do not work: {error}") from error

    def fast_precision(self) -> torch.autocast:
        device = self.model.device
        return torch.autocast(device.type, torch.bfloat16, enabled=fast_bf16(device))


class Step(Section):
    skip: bool = False

    def check(self, run: Run) -> None:
        """Raises what can be known from the model and the data, before the first long step."""

    @abstractmethod
    def apply(self, run: Run) -> None: ...


class ScoringStep(Step):
    by: str
    options: dict[str, Any] = {}

    def scorer(self, checker: Mapping[str, Any]) -> Scorer:
        return get_scorer_with(checker, self.by, **self.options)

    @model_validator(mode="after")
    def _scorer_exists(self) -> Self:
        self.scorer({})
        return self

    def check(self, run: Run) -> None:
        self.scorer(run.checker).settings()  # loads a model that the recipe names


class Filter(ScoringStep):
    by: str = "factsum"
    share: float | None = None
    count: int | None = None
    threshold: float | None = None

    @model_validator(mode="after")
    def _one_rule(self) -> Self:
        check_selection(self.share, self.count, self.threshold)
        return self

    def apply(self, run: Run) -> None:
        if not any(references(run.data)):
            logger.warning("Not filtering: the data has no reference summaries.")
            return
        rule = self.model_dump(include={"share", "count", "threshold"})
        run.data = filter_dataset(run.data, self.scorer(run.checker), **rule, cache_dir=run.cache_dir)


class Candidates(Step):
    num_candidates: int = 16
    strategy: Strategy = "diverse"
    batch_size: int | None = Field(None, gt=0)
    generation: GenerationOptions = {}

    @model_validator(mode="after")
    def _searchable(self) -> Self:
        self.search()
        return self

    def search(self) -> dict[str, Any]:
        return search_options(self.strategy, self.num_candidates, self.generation)

    def check(self, run: Run) -> None:
        run.check_generation(self.search())

    def apply(self, run: Run) -> None:
        with run.fast_precision():
            run.data = generate_candidates(
                run.model,
                run.tokenizer,
                run.data,
                self.num_candidates,
                strategy=self.strategy,
                input_format=run.input_format,
                seed=run.seed,
                batch_size=self.batch_size,
                cache_dir=run.cache_dir,
                **self.generation,
            )


class Rank(ScoringStep):
    by: str = "faithful"

    def check(self, run: Run) -> None:
        super().check(run)
        check_references(run.data, [self.scorer(run.checker)])

    def apply(self, run: Run) -> None:
        run.data = rank_candidates(run.data, self.scorer(run.checker), cache_dir=run.cache_dir)


class Brio(Step):
    """Its keys are those of `BrioTrainingArguments`, and `lora`, which takes those of `peft.LoraConfig`."""

    lora: dict[str, Any] | None = None
    arguments: dict[str, Any] = {}

    @classmethod
    def from_keys(cls, values: dict[str, Any]) -> Self:
        require_known(values, ["skip", "lora", *(each.name for each in fields(BrioTrainingArguments))])
        for key in values.keys() & _SET_ELSEWHERE.keys():
            raise InputError(f"Set `{key}` {_SET_ELSEWHERE[key]}.")
        if values.get("push_to_hub"):
            raise InputError("Recipes do not push to the Hub. Upload the saved model with `model.push_to_hub`.")
        own = {key: values.pop(key) for key in ("skip", "lora") if key in values}
        step = cls(**own, arguments=typed_fields(BrioTrainingArguments, values))
        step.training_arguments()
        return step

    @field_validator("lora")
    @classmethod
    def _lora_keys(cls, values: dict[str, Any] | None) -> dict[str, Any] | None:
        return None if values is None else typed_fields(LoraConfig, values)

    def training_arguments(self, **fixed: Any) -> BrioTrainingArguments:
        device = default_device()
        defaults: dict[str, Any] = {
            "bf16": fast_bf16(device) and not self.arguments.get("fp16"),
            "dataloader_pin_memory": device.type == "cuda",
            "use_cpu": device.type == "cpu",
            "save_strategy": "steps" if self.arguments.get("save_steps") else "no",
            "report_to": "none",
        }
        if self.arguments.get("load_best_model_at_end"):
            defaults["save_strategy"] = self.arguments.get("eval_strategy", "no")
            defaults["save_steps"] = self.arguments.get("eval_steps", 500)
        return BrioTrainingArguments(**defaults | self.arguments | fixed)

    def peft_config(self) -> LoraConfig | None:
        return None if self.lora is None else LoraConfig(**{"task_type": "SEQ_2_SEQ_LM", **self.lora})

    def check(self, run: Run) -> None:
        if self.lora is not None:
            with torch.device("meta"):
                with_adapter(AutoModelForSeq2SeqLM.from_config(deepcopy(run.model.config)), self.peft_config())
        checkpoint = self.arguments.get("resume_from_checkpoint")
        if checkpoint and not Path(checkpoint).is_dir():
            raise InputError(f"`resume_from_checkpoint`: {checkpoint} is not a folder.")
        if self.arguments.get("metric_for_best_model") and run.eval_data is None:
            raise InputError("`metric_for_best_model` needs an `eval_strategy`.")
        with TemporaryDirectory() as folder:
            try:
                self._trainer(replace(run, work_dir=Path(folder)))
            except (RuntimeError, ImportError, ValueError) as error:
                raise InputError(str(error)) from error

    def apply(self, run: Run) -> None:
        trainer = self._trainer(run, train_dataset=run.data, peft_config=self.peft_config())
        show_progress(trainer, type(self).__name__)
        trainer.train(trainer.args.resume_from_checkpoint)
        run.logs.append(trainer.state.log_history)
        model = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False, keep_torch_compile=False)
        run.model, run.tokenizer = model if self.lora is None else merge_adapter(model), trainer.processing_class

    def _trainer(self, run: Run, **options: Any) -> BrioTrainer:
        args = self.training_arguments(
            output_dir=str(run.work_dir / f"training-{len(run.logs) + 1}"),
            cache_dir=str(run.cache_dir),
            seed=run.seed,
            **vars(run.input_format),
        )
        return BrioTrainer(
            run.model, args, eval_dataset=run.eval_data, processing_class=run.tokenizer, checker=run.checker, **options
        )


class Finetune(Brio):
    """Plain fine-tuning: the same trainer without its ranking term."""

    def training_arguments(self, **fixed: Any) -> BrioTrainingArguments:
        if self.arguments.get("ranking_weight"):
            raise InputError("Plain fine-tuning has no `ranking_weight`. Use a `brio` step.")
        dropout = {"disable_dropout": self.arguments.get("disable_dropout", False)}
        return super().training_arguments(ranking_weight=0.0, **dropout, **fixed)


STEPS: dict[str, type[Step]] = {step.__name__.lower(): step for step in (Filter, Finetune, Candidates, Rank, Brio)}
