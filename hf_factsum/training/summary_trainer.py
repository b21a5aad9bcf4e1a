"""What the trainers of encoder-decoders share: the input format, and generation in evaluation."""

from functools import partial
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from transformers import Seq2SeqTrainer

from hf_factsum.errors import InputError
from hf_factsum.seq2seq.generation import generate
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.seq2seq.models import base_model
from hf_factsum.training.adapters import with_heads
from hf_factsum.training.arguments import SummaryTrainingArguments
from hf_factsum.training.decoding import decode_texts, decoding_options
from hf_factsum.training.models import load_summarizer, make_savable
from hf_factsum.training.modules import call_through
from hf_factsum.training.sources import add_seen_source, settle_format
from hf_factsum.training.trainer import Batch, MethodTrainer


class SummaryTrainer(MethodTrainer, Seq2SeqTrainer):
    arguments_class: type[SummaryTrainingArguments]
    default_scorers = ("factsum", "rouge")
    smaller_input = "max_source_tokens"

    def load_model(self, model: Any, tokenizer: Any, args: Any, peft_config: Any) -> tuple[Any, Any]:
        model, tokenizer = load_summarizer(model, tokenizer, args.device)
        self._use_cache = getattr(base_model(model).config, "use_cache", True)
        return with_heads(model, self.heads(args), peft_config), tokenizer

    def heads(self, args: Any) -> list[str]:
        """What the method trains besides the stock model."""
        return []

    def generation_inputs(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """The sources, their mask and the references."""
        return batch["input_ids"], batch["attention_mask"], batch["labels"]

    def settle(self, data: Dataset | None) -> None:
        args, model, tokenizer, base = self.args, self.model, self.processing_class, base_model(self.model)
        base.config.use_cache = self._use_cache  # `Trainer` switches it off, and that would be saved
        if args.generation_config is not None:
            base.generation_config = model.generation_config
        args.predict_with_generate |= bool(self._scorers or self.compute_metrics)
        self.input_format = (
            args.input_format.completed(model, tokenizer)
            if data is None
            else settle_format(model, tokenizer, data, args.input_format, args.document_column)
        )
        self.input_format.save_in(model, tokenizer)
        base.generation_config.update(**self.input_format.language_options(model, tokenizer))
        make_savable(base.generation_config)

    def prepare(self, data: Dataset, training: bool) -> Dataset:
        return add_seen_source(self.model, self.processing_class, data, input_format=self.input_format)

    @torch.no_grad()
    def prediction_step(
        self, model: Any, inputs: Batch, prediction_loss_only: bool, ignore_keys: Any = None, **gen_kwargs: Any
    ) -> tuple[Tensor, Tensor | None, Tensor | None]:
        inputs = self._prepare_inputs(inputs)
        loss = self.compute_loss(model, inputs)
        if prediction_loss_only:
            return loss, None, None
        given = gen_kwargs or getattr(self, "_gen_kwargs", {})
        if self.args.generation_config is not None:
            given = {"generation_config": base_model(self.model).generation_config} | given
        if given.get("num_return_sequences", 1) != 1:
            raise InputError("Evaluation scores one summary for each row: remove `num_return_sequences`.")
        options = decoding_options(self.model, self.processing_class, self.input_format, given)
        input_ids, attention_mask, labels = self.generation_inputs(inputs)
        with self.accelerator.autocast():
            return (
                loss,
                call_through(
                    self.model, self.model, partial(generate, attention_mask=attention_mask, **options), input_ids
                ),
                labels,
            )

    def wants_summaries(self) -> bool:
        return bool(self.args.predict_with_generate)

    def summaries_of(self, predictions: Any, data: Dataset) -> list[str]:
        predictions[predictions == IGNORED] = self.processing_class.pad_token_id
        return decode_texts(self.processing_class, predictions)
