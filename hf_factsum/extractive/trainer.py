"""Trains an encoder to pick sentences."""

from collections.abc import Mapping
from dataclasses import fields, replace
from itertools import chain
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from torch import Tensor

from hf_factsum.checkpoints import window_tokens
from hf_factsum.data.columns import column_values, references
from hf_factsum.errors import InputError
from hf_factsum.extractive import loading
from hf_factsum.extractive.arguments import ExtractiveTrainingArguments
from hf_factsum.extractive.collator import DataCollatorForExtractive, Reading
from hf_factsum.extractive.labels import LABELS, SENTENCES, label_sentences, with_sentences
from hf_factsum.extractive.model import SentenceHead
from hf_factsum.extractive.prior import fit_prior, sentence_features
from hf_factsum.extractive.selection import Selection, best_first
from hf_factsum.scorers.registry import ScorerLike, get_scorer_with
from hf_factsum.seq2seq.likelihood import IGNORED
from hf_factsum.seq2seq.models import inner_model
from hf_factsum.training.adapters import with_adapter
from hf_factsum.training.binary import binary_loss
from hf_factsum.training.trainer import Batch, MethodTrainer

_TERM = "cross_entropy"
_PRIOR_ROWS = 2000  # enough for its few weights


class ExtractiveTrainer(MethodTrainer):
    """Minimises the mean binary cross-entropy of the sentences' labels.

    It takes `Trainer`'s arguments, with an encoder or its name (XLM-R by default) and data sets of plain text. Data
    without `sentence_labels` is labelled when the trainer is built. Evaluation gives ROUGE where there are references.

    Args:
        label_by: A scorer, its name, or a `function(summaries, sources, references)`, in place of `args.label_by`.
            It replaces any labels that the data has.
        peft_config: Trains an adapter, such as LoRA, and the head, instead of all weights.
    """

    arguments_class = ExtractiveTrainingArguments
    method = "extractive"
    term_names = (_TERM,)
    default_scorers = ("rouge",)
    smaller_input = "window_tokens"

    def __init__(
        self, model: Any = loading.DEFAULT_ENCODER, *args: Any, label_by: ScorerLike | None = None, **kwargs: Any
    ) -> None:
        self._label_by = label_by
        super().__init__(model, *args, **kwargs)

    def load_model(self, model: Any, tokenizer: Any, args: Any, peft_config: Any) -> tuple[Any, Any]:
        model, tokenizer = loading.load_extractive(model, tokenizer, args.device)
        if peft_config is not None:
            model = with_adapter(model, with_head(peft_config, model))
        return model, tokenizer

    def settle(self, data: Dataset | None) -> None:
        args, encoder = self.args, inner_model(self.model).config.encoder_config
        for name in ("bos_token_id", "eos_token_id", "pad_token_id"):  # `Trainer` would do so with a warning
            setattr(inner_model(self.model).config, name, getattr(self.processing_class, name))
        limit = window_tokens(encoder, self.processing_class)
        stored = loading.stored_settings(self.model, self.processing_class)
        given = {each.name: value for each in fields(Reading) if (value := getattr(args, each.name)) is not None}
        self.reading = loading.part_of({"window_tokens": min(limit, Reading.window_tokens)} | stored | given, Reading)
        if self.reading.window_tokens > limit:
            raise InputError(f"`window_tokens` is {self.reading.window_tokens}, but the encoder reads only {limit}.")
        selection = loading.part_of(stored, Selection)
        self.selection = selection.changed(args.num_sentences, args.max_words, args.block_trigrams)

    def make_collator(self) -> DataCollatorForExtractive:
        return DataCollatorForExtractive(self.processing_class, self.reading)

    def prepare(self, data: Dataset, training: bool) -> Dataset:
        args = self.args
        if (self._label_by or LABELS not in data.column_names) and (training or any(references(data))):
            by = self._label_by or args.label_by
            by = by if args.oracle == "greedy" else get_scorer_with(self.checker, by)
            data = label_sentences(data, by, oracle=args.oracle, lang=args.lang, cache_dir=self.cache_dir)
        data = with_sentences(data, args.lang)
        if training:
            self._learn_from_counts(data)
        return data

    def _learn_from_counts(self, data: Dataset) -> None:
        """Sets the summary's length and the prior, where neither the arguments nor earlier training have."""
        picked = fmean(map(sum, column_values(data, LABELS)))
        if not picked:
            raise InputError(f"No sentence is labelled 1 in `{LABELS}`, so there is nothing to learn.")
        if self.selection.num_sentences is None and self.selection.max_words is None:
            self.selection = replace(self.selection, num_sentences=max(1, round(picked)))
        if self.reading.prior and not loading.stored_settings(self.model, self.processing_class).get("prior"):
            rows = data.select(range(0, len(data), -(-len(data) // _PRIOR_ROWS)))
            features = torch.cat(list(map(sentence_features, column_values(rows, SENTENCES))))
            weights = fit_prior(features, torch.tensor(list(chain(*column_values(rows, LABELS)))))
            for head in (module for module in self.model.modules() if isinstance(module, SentenceHead)):
                head.prior.copy_(weights)
        loading.store_settings(self.model, self.processing_class, self.reading, self.selection)

    def terms_of(self, data: Dataset) -> list[str]:
        return [_TERM] * (LABELS in data.column_names)

    def term_weights(self) -> dict[str, float]:
        return {_TERM: 1.0}

    def term_counts(self, batch: Batch) -> dict[str, Tensor]:
        return {_TERM: (batch["labels"] >= 0).sum()}

    def term_sums(self, model: Any, batch: Batch) -> dict[str, Tensor]:
        logits = model(**batch | {"labels": None}).logits
        return {_TERM: binary_loss(logits, batch["labels"]), "logits": logits}

    def wants_summaries(self) -> bool:
        return self._scorers != [] or bool(self.compute_metrics)

    def summaries_of(self, predictions: Any, data: Dataset) -> list[str]:
        summaries = []
        for logits, sentences in zip(predictions, column_values(data, SENTENCES), strict=True):
            places = self.selection.pick(sentences, best_first(logits[logits != IGNORED].tolist()))
            summaries.append("\n".join(sentences[place] for place in places))
        return summaries


def with_head(peft_config: Any, model: Any) -> Any:
    """A copy that trains and saves the head too, and finds the encoder's usual attention layers by itself."""
    from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as USUAL_LAYERS

    if peft_config.is_prompt_learning:
        raise InputError("An extractive model takes adapters on its weights, such as LoRA, but no learned prompt.")
    changes: Mapping[str, Any] = {
        "task_type": None,
        "modules_to_save": [*(peft_config.modules_to_save or ()), loading.HEAD],
        "target_modules": peft_config.target_modules
        or USUAL_LAYERS.get(model.config.encoder_config.model_type, ["query", "value"]),
    }
    return replace(peft_config, **changes)
