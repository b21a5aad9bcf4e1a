"""Trains a summarizer on true and counterfactual summaries together."""

import logging
from dataclasses import asdict
from itertools import compress
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor

from hf_factsum.counterfactuals.heads import FACTUAL_SIGNAL, RELATION_HEAD
from hf_factsum.counterfactuals.step import ARCS, COUNTERFACTUAL, EDITS, check_counterfactuals, make_counterfactuals
from hf_factsum.dasum.arguments import DASumTrainingArguments
from hf_factsum.dasum.collator import DataCollatorForDASum
from hf_factsum.dasum.loss import unlikelihood
from hf_factsum.data.columns import SUMMARY, column_values, missing_column, references, require_text
from hf_factsum.errors import InputError
from hf_factsum.seq2seq.likelihood import IGNORED, TokenLogProbs, cross_entropy, teacher_force
from hf_factsum.seq2seq.models import base_model
from hf_factsum.training.binary import binary_loss, right_answers
from hf_factsum.training.summary_trainer import SummaryTrainer
from hf_factsum.training.trainer import Batch

logger = logging.getLogger(__name__)


class DASumTrainer(SummaryTrainer):
    """Minimises `relation_loss` (the paper's L_fact) plus `cross_entropy` and `unlikelihood_loss` (its L_lang).

    It takes `Seq2SeqTrainer`'s arguments, with a model or its name and data sets of plain text. Data without
    counterfactuals gets them when the trainer is built. The model gains a `relation_head`, which is saved with it.

    Args:
        peft_config: Trains an adapter, such as LoRA, and the head, instead of all weights.
    """

    arguments_class = DASumTrainingArguments
    term_names = ("cross_entropy", "unlikelihood_loss", "relation_loss", "relation_accuracy")
    method = "dasum"
    unlabelled = {"labels": IGNORED, "arc_labels": IGNORED, "wrong": False}

    def heads(self, args: Any) -> list[str]:
        return [RELATION_HEAD, *[FACTUAL_SIGNAL] * (args.signal == "embedding")]

    def make_collator(self) -> DataCollatorForDASum:
        return DataCollatorForDASum(self.processing_class, self.input_format, self.model)

    def prepare(self, data: Dataset, training: bool) -> Dataset:
        data, args = super().prepare(data, training), self.args
        if training and SUMMARY not in data.column_names:
            raise missing_column(SUMMARY, data.column_names, "DASum learns from reference summaries. ")
        if training:
            require_text(data, SUMMARY)
        if {COUNTERFACTUAL, EDITS, ARCS} & set(data.column_names):
            check_counterfactuals(data)
        elif any(references(data)):
            options = {"spacy_model": args.spacy_model, "seed": args.seed, "cache_dir": self.cache_dir}
            data = make_counterfactuals(data, **asdict(args.corruption), **options)
        terms = self.terms_of(data)
        if training and "cross_entropy" not in terms:
            raise InputError("Every row is a counterfactual, so there is nothing to imitate. Lower `negative_share`.")
        if training and args.negative_share and "unlikelihood_loss" not in terms:
            logger.warning("No summary was corrupted, so this is plain fine-tuning.")
        elif training and "relation_loss" not in terms:
            logger.warning("The data has no arcs, so the relation head learns nothing. Name a `spacy_model`.")
        return data

    def terms_of(self, data: Dataset) -> list[str]:
        if EDITS not in data.column_names:
            return []
        negative, arcs = list(map(bool, column_values(data, EDITS))), any(column_values(data, ARCS))
        return list(compress(self.term_names, (not all(negative), any(negative), arcs, arcs)))

    def term_weights(self) -> dict[str, float]:
        return dict(zip(self.term_names, (1.0, 1.0, 1.0, 0.0), strict=True))

    def term_counts(self, batch: Batch) -> dict[str, Tensor]:
        imitated = (batch["labels"] != IGNORED) * batch["factual"][:, None]
        arcs = (batch["arc_labels"] != IGNORED).sum()
        return dict(zip(self.term_names, (imitated.sum(), batch["wrong"].sum(), arcs, arcs), strict=True))

    def term_sums(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        base, labels, factual = base_model(model), batch["labels"].clone(), batch["factual"]
        real = labels != IGNORED
        labels[:, 0] = torch.where(real[:, 0], labels[:, 0], batch["input_ids"][:, 0])  # a row without a summary
        shift = getattr(base, FACTUAL_SIGNAL)(factual) if self.args.signal == "embedding" else None
        rows = torch.arange(len(labels), device=labels.device)
        log_probs, states = teacher_force(model, batch["input_ids"], batch["attention_mask"], labels, rows, shift)
        # The decoder reads a token one step after it predicts it.
        logits = getattr(base, RELATION_HEAD)(states(), (batch["arcs"] + 1).clamp(max=labels.shape[1] - 1))
        imitated = TokenLogProbs(*(values * real * factual[:, None] for values in log_probs))
        return {
            "cross_entropy": cross_entropy(imitated, self.args.label_smoothing_factor),
            "unlikelihood_loss": unlikelihood(log_probs.label, batch["wrong"]),
            "relation_loss": binary_loss(logits, batch["arc_labels"]),
            "relation_accuracy": right_answers(logits, batch["arc_labels"]),
            "relation_logits": logits,
        }

    def generation_inputs(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        return batch["true_input_ids"], batch["true_attention_mask"], batch["true_labels"]
