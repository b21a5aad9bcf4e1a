"""Trains a classifier to tell claims from their corruptions."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import pyarrow as pa
import torch
from datasets import Dataset
from torch import Tensor
from transformers import Trainer, TrainerCallback

from hf_factsum.checkpoints import save_settings, saved_settings, window_tokens
from hf_factsum.counterfactuals.heads import RELATION_HEAD
from hf_factsum.counterfactuals.step import ARCS
from hf_factsum.data.columns import LABEL, column_values, with_usual_names
from hf_factsum.data.tables import with_columns
from hf_factsum.errors import InputError
from hf_factsum.judges.arguments import JudgeTrainingArguments
from hf_factsum.judges.claims import make_claims
from hf_factsum.judges.collator import DataCollatorForJudge
from hf_factsum.judges.pairs import binary_labels, check_pairs, with_premises
from hf_factsum.scorers.calibration import ENGLISH_MODEL
from hf_factsum.scorers.entailment import entailment_index
from hf_factsum.scorers.pair_model import SAVED_AS, judge_pairs, load_judge
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.seq2seq.models import inner_model
from hf_factsum.training.adapters import with_heads
from hf_factsum.training.binary import binary_loss, right_answers
from hf_factsum.training.models import own_tokenizer
from hf_factsum.training.trainer import Batch, MethodTrainer

_NEW_LABELS = {0: "not_entailment", 1: "entailment"}


class _AfterEachStep(TrainerCallback):
    def __init__(self, action: Callable[[], None]) -> None:
        self._action = action

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self._action()


class JudgeTrainer(MethodTrainer):
    """Minimises the binary cross-entropy of each claim's label, and with `arcs` that of each arc's.

    It takes `Trainer`'s arguments, with a classifier, an encoder's name or an NLI checkpoint's. Rows with a `label`
    are pairs of `document` and `summary`. Data without that column is turned into claims by `make_claims`.

    Args:
        peft_config: Trains an adapter, such as LoRA, and the heads, instead of all weights.
    """

    arguments_class = JudgeTrainingArguments
    term_names = ("cross_entropy", "accuracy", "relation_loss", "relation_accuracy")
    default_scorers = ()
    smaller_input = "per_device_train_batch_size"
    method = "judge"
    unlabelled = {"labels": IGNORED, "arc_labels": IGNORED}

    def __init__(self, model: Any = ENGLISH_MODEL, *args: Any, **kwargs: Any) -> None:
        super().__init__(model, *args, **kwargs)
        self.add_callback(_AfterEachStep(self._mark_trained))

    def load_model(self, model: Any, tokenizer: Any, args: Any, peft_config: Any) -> tuple[Any, Any]:
        if not isinstance(model, torch.nn.Module):
            model = load_judge(str(model), new_head=True, dtype=torch.float32).to(args.device)
        base = inner_model(model)
        if not type(base).__name__.endswith("ForSequenceClassification") or base.config.is_encoder_decoder:
            raise InputError(f"A judge is an encoder with a sequence classifier, not {type(base).__name__}.")
        tokenizer = own_tokenizer(base.name_or_path, tokenizer)
        if not tokenizer.is_fast:
            raise InputError("A judge needs a fast tokenizer, which gives each token's characters.")
        return with_heads(model, [RELATION_HEAD] * args.arcs, peft_config, "SEQ_CLS"), tokenizer

    def settle(self, data: Dataset | None) -> None:
        base = inner_model(self.model)
        saved = saved_settings(SAVED_AS, base.config, self.processing_class)
        self._is_new = list(base.config.id2label.values()) == ["LABEL_0", "LABEL_1"] and not self.args.entailment_label
        self._entails = (
            saved.get("entails", 1) if saved or self._is_new else entailment_index(base, self.args.entailment_label)
        )
        self._store(saved or {"trained": False})

    def _store(self, settings: dict[str, Any]) -> None:
        save_settings(
            SAVED_AS, settings | {"entails": self._entails}, inner_model(self.model).config, self.processing_class
        )

    def train(self, *args: Any, **kwargs: Any) -> Any:
        output = super().train(*args, **kwargs)
        self._mark_trained()  # one that was resumed at its end takes no step
        return output

    def _mark_trained(self) -> None:
        config = inner_model(self.model).config
        if self._is_new:  # the checker, and any other reader of NLI labels, can then use it
            config.id2label, config.label2id = _NEW_LABELS, {name: n for n, name in _NEW_LABELS.items()}
        self._store({"trained": True, "arcs": self.args.arcs, "spacy_model": self.args.spacy_model})

    def get_test_dataloader(self, test_dataset: Dataset) -> Any:
        """Pairs without labels are judged as they are."""
        if LABEL in test_dataset.column_names:
            return super().get_test_dataloader(test_dataset)
        pairs = with_usual_names(test_dataset, document=self.args.document_column, summary=self.args.summary_column)
        check_pairs(pairs)
        pairs = with_columns(pairs, pa.table({LABEL: [IGNORED] * len(pairs)}))
        return Trainer.get_test_dataloader(self, with_premises(pairs, self.args.lang, self.cache_dir))

    def make_collator(self) -> DataCollatorForJudge:
        return DataCollatorForJudge(
            self.processing_class, window_tokens(inner_model(self.model).config, self.processing_class)
        )

    def prepare(self, data: Dataset, training: bool) -> Dataset:
        args = self.args
        if LABEL not in data.column_names:
            data = make_claims(
                data, spacy_model=args.spacy_model, lang=args.lang, seed=args.seed, cache_dir=self.cache_dir
            )
        labels = binary_labels(data)
        if training and len(set(labels)) < 2:
            raise InputError(f"Every `{LABEL}` is {labels[0]}. A judge needs supported claims and unsupported ones.")
        if training and args.arcs and "relation_loss" not in self.terms_of(data):
            raise InputError("DAE learns from arcs, and the data has none. Name a `spacy_model` for its language.")
        return with_premises(with_columns(data, pa.table({LABEL: labels})), args.lang, self.cache_dir)

    def terms_of(self, data: Dataset) -> list[str]:
        arcs = self.args.arcs and ARCS in data.column_names and any(column_values(data, ARCS))
        return list(compress(self.term_names, (True, True, arcs, arcs)))

    def term_weights(self) -> dict[str, float]:
        return dict(zip(self.term_names[: 4 if self.args.arcs else 2], (1.0, 0.0, 1.0, 0.0), strict=False))

    def term_counts(self, batch: Batch) -> dict[str, Tensor]:
        claims, arcs = ((batch[name] != IGNORED).sum() for name in ("labels", "arc_labels"))
        return dict(zip(self.term_names, (claims, claims, arcs, arcs), strict=True))

    def term_sums(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        claims, arcs = judge_pairs(model, batch, self._entails, self.args.arcs)
        sums = [
            term(logits, batch[name])
            for logits, name in ((claims, "labels"), (arcs, "arc_labels"))
            if logits is not None
            for term in (binary_loss, right_answers)
        ]
        return dict(zip(self.term_names, sums, strict=False)) | {"logits": claims}

    def wants_summaries(self) -> bool:
        return bool(self.compute_metrics)

    def summaries_of(self, predictions: Any, data: Dataset) -> list[str]:
        return []
