"""From a name or an encoder to an extractive model, and from a trained one to an `Extractor`."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModel

from hf_factsum.checkpoints import (
    adapter_settings,
    load,
    load_trained,
    merge_saved_adapter,
    save_pretrained,
    save_settings,
    saved_settings,
)
from hf_factsum.errors import InputError
from hf_factsum.extractive.collator import DataCollatorForExtractive, Reading
from hf_factsum.extractive.labels import SENTENCES
from hf_factsum.extractive.model import ExtractiveConfig, ExtractiveModel
from hf_factsum.extractive.selection import Extractor, Selection, best_first
from hf_factsum.fingerprint import fingerprint
from hf_factsum.hardware import batches_by_length, default_device, fast_bf16, fast_precision, run_batches
from hf_factsum.model_files import EXTRACTOR
from hf_factsum.seq2seq.models import evaluating, inner_model
from hf_factsum.text.sentences import Sentences
from hf_factsum.training.models import own_tokenizer

DEFAULT_ENCODER = "FacebookAI/xlm-roberta-base"
HEAD = "sentence_head"
_SAVED_AS = "hf_factsum_extractive"
_SENTENCES_AT_A_TIME = 4096


def is_extractive(model: Any) -> bool:
    """Whether a model, or the checkpoint of that name, has a sentence head."""
    if isinstance(model, torch.nn.Module):
        return isinstance(inner_model(model), ExtractiveModel)
    if adapter := adapter_settings(str(model)):
        return HEAD in (adapter.get("modules_to_save") or ())
    return isinstance(load(AutoConfig, str(model)), ExtractiveConfig)


def load_extractive(model: Any, tokenizer: Any = None, device: torch.device | None = None) -> tuple[Any, Any]:
    """A plain encoder gets an untrained head. A name is loaded in fp32, with a saved adapter merged in."""
    if not isinstance(model, torch.nn.Module):
        return _load_weights(str(model)).to(device or default_device()), own_tokenizer(str(model), tokenizer)
    if not is_extractive(model):
        _require_encoder(model.config)
        model = ExtractiveModel.from_encoder(model.base_model)
    return model, own_tokenizer(inner_model(model).name_or_path, tokenizer)


def _require_encoder(config: Any) -> None:
    if config.is_encoder_decoder:
        raise InputError(
            f"{config.name_or_path or 'The model'} is an encoder-decoder. An extractive model needs an encoder, "
            f"such as {DEFAULT_ENCODER}."
        )


def _load_weights(name: str) -> Any:
    if adapter := adapter_settings(name):
        return merge_saved_adapter(_load_weights(adapter["base_model_name_or_path"]), name)
    _require_encoder(load(AutoConfig, name))
    model = load_trained(AutoModel, name, dtype=torch.float32)
    return model if isinstance(model, ExtractiveModel) else ExtractiveModel.from_encoder(model)


def stored_settings(model: Any, tokenizer: Any) -> dict[str, Any]:
    """The fields of `Reading` and `Selection`. Empty for a model that was never trained."""
    return saved_settings(_SAVED_AS, inner_model(model).config, tokenizer)


def store_settings(model: Any, tokenizer: Any, reading: Reading, selection: Selection) -> None:
    save_settings(_SAVED_AS, asdict(reading) | asdict(selection), inner_model(model).config, tokenizer)


def part_of(settings: Mapping[str, Any], kind: Any) -> Any:
    return kind(**{each.name: settings[each.name] for each in fields(kind) if each.name in settings})


class TrainedExtractor(Extractor):
    name = EXTRACTOR

    def __init__(self, model: Any, tokenizer: Any = None, device: torch.device | None = None) -> None:
        self.model, self.tokenizer = load_extractive(model, tokenizer, device)
        if not (settings := stored_settings(self.model, self.tokenizer)):
            raise InputError(
                f"{self.tokenizer.name_or_path or 'The model'} has not been trained to pick sentences. "
                "Train it with `ExtractiveTrainer` or the recipe `ext-r`."
            )
        self.reading, self.selection = part_of(settings, Reading), part_of(settings, Selection)

    def settings(self) -> Any:
        model = inner_model(self.model)
        return [super().settings(), asdict(self.reading), fingerprint(model, self.tokenizer), fast_bf16(model.device)]

    def save(self, folder: Path) -> None:
        """Whole, with any adapter merged in."""
        model = deepcopy(self.model).merge_and_unload() if hasattr(self.model, "merge_and_unload") else self.model
        store_settings(model, self.tokenizer, self.reading, self.selection)
        save_pretrained(folder, model, self.tokenizer)

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        collate, device = DataCollatorForExtractive(self.tokenizer, self.reading), inner_model(self.model).device

        def run(batch: list[int]) -> list[list[int]]:
            inputs = collate([{SENTENCES: documents[row].texts} for row in batch])
            logits = self.model(**{name: value.to(device) for name, value in inputs.items()}).logits
            return [best_first(row[row.isfinite()].tolist()) for row in logits.cpu()]

        batches = batches_by_length([len(document.spans) for document in documents], _SENTENCES_AT_A_TIME)
        with torch.no_grad(), evaluating(self.model), fast_precision(self.model):
            return run_batches(run, batches, lambda _: "A document does not fit. Use a smaller extractive model.")

    def note(self, document: Sentences, order: list[int]) -> str:
        cut = len(order) < len(document.spans)
        return f"The model reads only the first {len(order)} of {len(document.spans)} sentences." if cut else ""
