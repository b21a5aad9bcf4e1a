"""BRIO's step 3: fine-tuning on references and on the order of candidates together."""

from itertools import compress
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor
from torch.nn import functional

from hf_factsum.brio import loss, preparation
from hf_factsum.brio.arguments import BrioTrainingArguments
from hf_factsum.brio.candidates import generate_candidates
from hf_factsum.brio.collator import DataCollatorForBrio
from hf_factsum.brio.columns import CANDIDATES, RANKS, SUPPORTED
from hf_factsum.brio.ranking import rank_candidates, require_candidates
from hf_factsum.data.columns import SUMMARY, column_values, references, require_text, without
from hf_factsum.errors import InputError
from hf_factsum.scorers.registry import ScorerLike, get_scorer_with
from hf_factsum.seq2seq.likelihood import IGNORED, TokenLogProbs, cross_entropy, token_log_probs
from hf_factsum.training.evaluation import check_references
from hf_factsum.training.summary_trainer import SummaryTrainer
from hf_factsum.training.trainer import Batch


class BrioTrainer(SummaryTrainer):
    """Minimises `cross_entropy + ranking_weight * ranking_loss`, and logs both with `ranking_accuracy`.

    It takes `Seq2SeqTrainer`'s arguments, with a model or its name and data sets of plain text. Missing candidates are
    written and unranked ones are ranked when it is built. Evaluation data gets no new candidates.

    Args:
        rank_by: A scorer, its name, or a `function(summaries, sources, references)`, in place of `args.rank_by`.
            It replaces any ranks that the data has.
        peft_config: Trains an adapter, such as LoRA, instead of all weights.
    """

    arguments_class = BrioTrainingArguments
    method = "brio"
    unlabelled = {"labels": IGNORED, "candidate_labels": IGNORED, RANKS: loss.NO_CANDIDATE}
    term_names = ("cross_entropy", "ranking_loss", "ranking_accuracy")

    def __init__(self, *args: Any, rank_by: ScorerLike | None = None, **kwargs: Any) -> None:
        self._rank_by = rank_by
        super().__init__(*args, **kwargs)

    def make_collator(self) -> DataCollatorForBrio:
        return DataCollatorForBrio(self.processing_class, self.input_format, self.model)

    def prepare(self, data: Dataset, training: bool) -> Dataset:
        data = super().prepare(data, training)
        args, chosen = self.args, self._rank_by or self.args.rank_by
        ranker = get_scorer_with(self.checker, chosen or "faithful")
        if SUMMARY in data.column_names:
            require_text(data, SUMMARY, optional=True)
        needs_targets = training and (args.supported_targets or None in references(data))
        if needs_targets or (args.ranking_weight and (training or CANDIDATES in data.column_names)):
            if chosen or not {CANDIDATES, RANKS} <= set(data.column_names):
                check_references(data, [ranker])
                data = rank_candidates(self._with_candidates(data), ranker, cache_dir=self.cache_dir)
            require_candidates(data)
            for row, pair in enumerate(zip(column_values(data, CANDIDATES), column_values(data, RANKS), strict=True)):
                preparation.check_ranks(row, *pair)
        if training and self._replaces_references(data):
            checker = get_scorer_with(self.checker, "faithful")
            data = preparation.without_unsupported_references(data, checker, self.cache_dir)
        if training and None in references(data):
            data = preparation.fill_targets(data, get_scorer_with(self.checker, "factsum"), self.cache_dir)
        if training:
            preparation.report_long_references(data, self.input_format, self.processing_class)
        if training and args.ranking_weight and "ranking_loss" not in self.terms_of(data):
            raise InputError(
                "No row has two candidates of different rank, so there is no order to learn. Raise `num_candidates`, "
                "rank by another scorer, or set `ranking_weight` to 0 for plain fine-tuning."
            )
        return data if args.ranking_weight and CANDIDATES in data.column_names else without(data, CANDIDATES, RANKS)

    def _replaces_references(self, data: Dataset) -> bool:
        if self.args.supported_targets is not None:
            return bool(self.args.supported_targets)
        checked = self.args.ranking_weight and SUPPORTED in data.column_names
        return bool(checked) and preparation.references_invent(data)

    def _with_candidates(self, data: Dataset) -> Dataset:
        if CANDIDATES in data.column_names:
            return data
        with self.accelerator.autocast():
            return generate_candidates(
                self.model,
                self.processing_class,
                data,
                self.args.num_candidates,
                strategy=self.args.candidate_strategy,
                input_format=self.input_format,
                seed=self.args.seed,
                cache_dir=self.cache_dir,
                **self.args.candidate_options or {},
            )

    def terms_of(self, data: Dataset) -> list[str]:
        ordered = RANKS in data.column_names and any(len(set(ranks or [])) > 1 for ranks in column_values(data, RANKS))
        present = any(references(data)), ordered, ordered
        return list(compress(self.term_names, present))

    def term_weights(self) -> dict[str, float]:
        return dict(zip(self.term_names, (1.0, self.args.ranking_weight, 0.0), strict=True))

    def term_counts(self, batch: Batch) -> dict[str, Tensor]:
        pairs = (loss.rank_gaps(batch[RANKS]) > 0).flatten(1)
        return {
            "cross_entropy": (batch["labels"] != IGNORED).sum(),
            "ranking_loss": pairs.any(1).sum(),
            "ranking_accuracy": pairs.sum(),
        }

    def term_sums(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        labels = _side_by_side(batch["labels"][:, None], batch["candidate_labels"])  # [B, 1 + C, L]
        lengths = (labels != IGNORED).sum(2)
        present = lengths > 0
        # A batch with nothing to learn from still runs the model, so that every process has gradients to share.
        stand_in = ~present.any()
        labels[0, 0, 0] = torch.where(stand_in, batch["input_ids"][0, 0], labels[0, 0, 0])
        present[0, 0] |= stand_in

        places = present.nonzero(as_tuple=True)
        found = token_log_probs(model, batch["input_ids"], batch["attention_mask"], labels[places], places[0])
        label, mean = (values.new_zeros(labels.shape).index_put(places, values * ~stand_in) for values in found)
        scores = loss.candidate_scores(label[:, 1:], lengths[:, 1:], self.args.length_penalty)
        gaps = loss.rank_gaps(batch[RANKS])
        return {
            "cross_entropy": cross_entropy(TokenLogProbs(label[:, 0], mean[:, 0]), self.args.label_smoothing_factor),
            "ranking_loss": loss.ranking_loss(scores, gaps, self.args.margin),
            "ranking_accuracy": loss.ordered_pairs(scores, gaps),
        }


def _side_by_side(*labels: Tensor) -> Tensor:
    length = max(part.shape[2] for part in labels)
    return torch.cat([functional.pad(part, (0, length - part.shape[2]), value=IGNORED) for part in labels], 1)
