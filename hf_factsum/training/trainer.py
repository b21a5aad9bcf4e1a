"""What all trainers share: raw data in, exact accumulation, a log of each loss term, and evaluation by scorers."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from copy import deepcopy
from functools import cached_property
from math import isfinite
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import set_seed

from hf_factsum import processes
from hf_factsum.checkpoints import quietly
from hf_factsum.data.columns import with_usual_names
from hf_factsum.data.files import disk_errors
from hf_factsum.errors import InputError
from hf_factsum.hardware import memory_advice
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.registry import get_scorer_with
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.training import evaluation, sharding
from hf_factsum.training.arguments import MethodArguments
from hf_factsum.training.modules import call_through, without_dropout
from hf_factsum.training.publishing import Publishing
from hf_factsum.training.resuming import last_whole_checkpoint
from hf_factsum.training.terms import Tally, stacked

logger = logging.getLogger(__name__)
Batch = dict[str, Tensor]


class MethodTrainer(Publishing):
    """A method supplies its arguments' class, its model, its collator, its data preparation and its loss terms.

    Each term is a sum divided by its count over the whole accumulation window and all processes, so an update does not
    depend on how its rows were split into batches.

    Args:
        checker: `FactChecker` options, for wherever `factsum` or `faithful` is used by name.
        scorers: Built ones, such as a judge with its checkpoint, for the arguments to name by a key.
    """

    arguments_class: type[MethodArguments]
    unlabelled: Mapping[str, int] = {"labels": IGNORED}  # what a batch holds for a row that must not count
    term_names: tuple[str, ...]
    default_scorers: tuple[str, ...]
    smaller_input: str  # the argument to lower when memory runs out

    def __init__(
        self,
        model: Any = None,
        args: Any = None,
        data_collator: Any = None,
        train_dataset: Dataset | None = None,
        eval_dataset: Any = None,
        processing_class: Any = None,
        *,
        peft_config: Any = None,
        checker: Mapping[str, Any] | None = None,
        scorers: Sequence[Scorer] = (),
        **kwargs: Any,
    ) -> None:
        args = self.arguments_class() if args is None else args
        if not isinstance(args, self.arguments_class):
            raise InputError(f"`args` must be {self.arguments_class.__name__}, not {type(args).__name__}.")
        if model is None or kwargs.get("model_init") or kwargs.get("compute_loss_func"):
            raise InputError("Pass `model` (a model or its name). `model_init` and `compute_loss_func` do not apply.")
        if args.n_gpu > 1:
            logger.warning("Training on one GPU. Start the script with torchrun or `accelerate launch` to use all.")
            args._n_gpu = 1
        args.remove_unused_columns = False  # the collator reads text
        set_seed(args.seed)
        model, tokenizer = self.load_model(model, processing_class, args, peft_config)
        tokenizer = deepcopy(tokenizer)  # it gets the input format, and the caller's may serve other models
        super().__init__(model, args, data_collator, train_dataset, eval_dataset, tokenizer, **kwargs)
        self.model_accepts_loss_kwargs = False
        if self.is_fsdp_enabled:
            sharding.check_plugin(self.accelerator.state.fsdp_plugin)
            self.model.to(args.device)  # `Trainer` leaves that to FSDP, and the data is prepared before
        self._tallies: dict[bool, Tally] = defaultdict(Tally)  # for training and for evaluation
        self._evaluated_rows = 0
        self.checker = {"fast": True, **(checker or {})}
        self._scorers = evaluation.evaluation_scorers(args, self.checker, scorers)
        self.cache_dir = Path(args.cache_dir or Path(args.output_dir) / "_cache")

        eval_sets = eval_dataset if isinstance(eval_dataset, dict) else {"": eval_dataset}
        self.settle(next((data for data in (train_dataset, *eval_sets.values()) if data is not None), None))
        self.data_collator = data_collator or self.make_collator()
        if eval_dataset is not None:
            prepared = {name: self._prepared(data, training=False) for name, data in eval_sets.items()}
            self.eval_dataset = prepared if isinstance(eval_dataset, dict) else prepared[""]
            if not self.compute_metrics:
                terms = {name: self.terms_of(data) for name, data in prepared.items()}
                evaluation.check_best_metric(args, terms, self._scorers or [])
        if train_dataset is not None:
            self.train_dataset = self._prepared(train_dataset, training=True)

    def load_model(self, model: Any, tokenizer: Any, args: Any, peft_config: Any) -> tuple[Any, Any]:
        raise NotImplementedError

    def settle(self, data: Dataset | None) -> None:
        """Decides the input format, given the first data set if there is one, and stores it with the model."""
        raise NotImplementedError

    def make_collator(self) -> Any:
        raise NotImplementedError

    def prepare(self, data: Dataset, training: bool) -> Dataset:
        """Adds whatever columns the collator needs and `data` lacks."""
        raise NotImplementedError

    def terms_of(self, data: Dataset) -> list[str]:
        """The terms that prepared `data` has anything to count for."""
        raise NotImplementedError

    def term_weights(self) -> dict[str, float]:
        """Each logged term's weight in the loss; 0 for one that is only logged."""
        raise NotImplementedError

    def term_counts(self, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError

    def term_sums(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        raise NotImplementedError

    def wants_summaries(self) -> bool:
        """Whether evaluation goes beyond the loss."""
        raise NotImplementedError

    def summaries_of(self, predictions: Any, data: Dataset) -> list[str]:
        raise NotImplementedError

    def _prepared(self, data: Dataset, training: bool, scored: bool = True) -> Dataset:
        data = with_usual_names(data, document=self.args.document_column, summary=self.args.summary_column)
        if scored and not training:
            evaluation.check_references(data, self._scorers or [])
        return self.prepare(data, training)

    @cached_property
    def _scorers_in_use(self) -> list[Scorer]:
        if self._scorers is not None or self.compute_metrics or not self.wants_summaries():
            return self._scorers or []
        return [get_scorer_with(self.checker, name) for name in self.default_scorers]

    def train(self, resume_from_checkpoint: str | bool | None = None, **kwargs: Any) -> Any:
        if resume_from_checkpoint is True:
            resume_from_checkpoint = processes.on_first(lambda: last_whole_checkpoint(self.args.output_dir))
            if resume_from_checkpoint is None:
                raise InputError(f"{self.args.output_dir} holds no whole checkpoint to resume from.")
        advice = (
            f"Lower `per_device_train_batch_size` (now {self.args.per_device_train_batch_size}) and raise "
            f"`gradient_accumulation_steps`, which gives the same updates; or lower `{self.smaller_input}`, "
            "or use LoRA."
        )
        self._shard()
        dropout = without_dropout(self.model) if self.args.disable_dropout else nullcontext()
        with memory_advice(advice), disk_errors(self.args.output_dir), dropout:
            output = super().train(resume_from_checkpoint, **kwargs)
        self._require_finite(all(weight.isfinite().all() for weight in self.model.parameters()))
        return output

    def _shard(self) -> None:
        """Not before now: preparing the data needs the whole model."""
        if self.is_fsdp_enabled:
            sharding.shard(self.model)

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        with quietly(), disk_errors(output_dir or self.args.output_dir):
            super().save_model(output_dir, _internal_call)

    def _require_finite(self, finite: bool) -> None:
        if not finite:
            precision = ", or use `bf16` instead of `fp16`" if self.args.fp16 else ""
            raise InputError(f"Training diverged by step {self.state.global_step}. Lower `learning_rate`{precision}.")

    def get_batch_samples(self, epoch_iterator: Iterator[Batch], num_batches: int, device: Any) -> tuple[Any, Any]:
        if self.state.global_step >= self.state.max_steps:  # resumed at the end, `Trainer` would take one more step
            return [], None
        batches, _ = super().get_batch_samples(epoch_iterator, num_batches, device)
        if not batches:
            return batches, None
        batches[-1] = self._without_filler(batches[-1], len(self.train_dataset), self._train_batch_size)
        counts = torch.stack([stacked(self.term_counts(batch), self.term_weights()) for batch in batches]).sum(0)
        # `Trainer` averages the window's losses, and DDP the processes' gradients.
        return batches, self._summed(counts.to(device)).clamp(min=1) / (len(batches) * self.args.world_size)

    def _without_filler(self, batch: Batch, rows: int, batch_size: int) -> Batch:
        """To give every process a full last batch, accelerate repeats rows. Those must not count twice."""
        left = rows % (batch_size * self.args.world_size)
        at_end = self.args.world_size > 1 and self.accelerator.gradient_state.end_of_dataloader
        if not (at_end and left) or self.args.dataloader_drop_last:
            return batch
        batch = batch | {name: batch[name].clone() for name in self.unlabelled}
        for name, value in self.unlabelled.items():
            batch[name][max(0, left - self.args.process_index * batch_size) :] = value
        return batch

    def compute_loss(
        self, model: Any, inputs: Batch, return_outputs: bool = False, num_items_in_batch: Tensor | None = None
    ) -> Any:
        weights = self.term_weights()
        if not model.training:
            inputs = self._without_filler(inputs, self._evaluated_rows, self.args.eval_batch_size)
        with self.accelerator.autocast():
            terms = call_through(model, self.accelerator.unwrap_model(model), self.term_sums, inputs)
        sums, counts = stacked(terms, weights), stacked(self.term_counts(inputs), weights)
        self._tallies[model.training].add(sums, counts)
        divisors = counts.clamp(min=1) if num_items_in_batch is None else num_items_in_batch
        loss = (sums / divisors * sums.new_tensor(list(weights.values()))).sum()
        return (loss, terms) if return_outputs else loss

    @torch.no_grad()
    def prediction_step(
        self, model: Any, inputs: Batch, prediction_loss_only: bool, ignore_keys: Any = None
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        inputs = self._prepare_inputs(inputs)
        loss, outputs = self.compute_loss(model, inputs, return_outputs=True)
        if prediction_loss_only:
            return loss, None, None
        return loss, outputs["logits"].nan_to_num(torch.nan, neginf=IGNORED), inputs["labels"]

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            terms = self._tallies[True].pop(self.term_weights(), self._summed)
            self._require_finite(all(map(isfinite, terms.values())))
            logs.update(terms)
        super().log(logs, start_time)

    def _summed(self, values: Tensor) -> Tensor:
        return self.accelerator.reduce(values, "sum")

    def get_eval_dataloader(self, eval_dataset: Any = None) -> Any:
        is_new = isinstance(eval_dataset, Dataset) and eval_dataset is not self.eval_dataset
        return super().get_eval_dataloader(self._prepared(eval_dataset, training=False) if is_new else eval_dataset)

    def get_test_dataloader(self, test_dataset: Dataset) -> Any:
        return super().get_test_dataloader(self._prepared(test_dataset, training=False, scored=False))

    def evaluation_loop(
        self,
        dataloader: Any,
        description: str,
        prediction_loss_only: bool | None = None,
        ignore_keys: Any = None,
        metric_key_prefix: str = "eval",
    ) -> Any:
        self._shard()
        self._evaluated_rows = len(dataloader.dataset)
        self.gather_function = self.accelerator.gather_for_metrics  # `Seq2SeqTrainer` would keep the filler rows
        loss_only = self.args.prediction_loss_only or not (description == "Prediction" or self.wants_summaries())
        with memory_advice(f"Lower `per_device_eval_batch_size` (now {self.args.per_device_eval_batch_size})."):
            output = super().evaluation_loop(dataloader, description, loss_only, ignore_keys, metric_key_prefix)
        weights = self.term_weights()
        metrics = self._tallies[False].pop(weights, self._summed)
        output.metrics.pop(f"{metric_key_prefix}_loss", None)
        if metrics:  # documents alone have no loss
            metrics["loss"] = sum(weights[name] * value for name, value in metrics.items())
        if output.predictions is not None:
            summaries = self.summaries_of(output.predictions, dataloader.dataset)
            metrics |= evaluation.mean_scores(summaries, dataloader.dataset, self._scorers_in_use)
        for name, value in metrics.items():  # what `compute_metrics` gave under the same name stays
            output.metrics.setdefault(f"{metric_key_prefix}_{name}", value)
        return output
