"""`transformers.pipeline("factual-summarization")`.

It is loaded whenever transformers' pipelines are, so it imports the rest of the package only when the task is used.
"""

from dataclasses import asdict
from typing import Any

from transformers import AutoModelForSeq2SeqLM
from transformers.pipelines import PIPELINE_REGISTRY
from transformers.pipelines.base import Pipeline

from hf_factsum.extractive.model import ExtractiveModel

TASK = "factual-summarization"


class _AnyModel:
    """Loads an adapter as `Summarizer` does. The stock loader would forget where it came from, and so its format."""

    @staticmethod
    def from_pretrained(name: str, **options: Any) -> Any:
        from hf_factsum.checkpoints import adapter_settings, load_trained
        from hf_factsum.counterfactuals import heads
        from hf_factsum.extractive.loading import is_extractive, load_extractive
        from hf_factsum.training.models import load_summarizer

        if adapter_settings(name):
            model, tokenizer = (load_extractive if is_extractive(name) else load_summarizer)(name)
            model.adapter_tokenizer = tokenizer
            return model
        options.pop("trust_remote_code", None)
        kind = ExtractiveModel if is_extractive(name) else AutoModelForSeq2SeqLM
        where = {key: options[key] for key in options.keys() & {"revision", "subfolder", "token", "cache_dir"}}
        return heads.restore(load_trained(kind, name, **options), name, **where)


class FactualSummarizationPipeline(Pipeline):
    """Takes `Summarizer`'s options, when built or when called. Gives a list with a dictionary for each text."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False
    _built: tuple[dict[str, Any], Any] | None = None

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        return {}, options, {}

    def __call__(self, texts: Any, batch_size: Any = None, num_workers: Any = None, **options: Any) -> Any:
        """All texts go to the summarizer at once, since it makes its own batches."""
        options = self._forward_params | options
        return self.postprocess(self._forward(self.preprocess(texts), **options))

    def preprocess(self, texts: Any) -> Any:
        return [texts] if isinstance(texts, str) else texts

    def _forward(self, texts: Any, **options: Any) -> Any:
        from hf_factsum.summarizer.summarizer import LOADED_BY_PIPELINE, Summarizer

        if self._built is None or self._built[0] != options:
            setattr(self.model, LOADED_BY_PIPELINE, bool(self.model.name_or_path))
            tokenizer = getattr(self.model, "adapter_tokenizer", self.tokenizer)
            self._built = options, Summarizer(self.model, tokenizer, **{"device": self.device} | options)
        return self._built[1](texts)

    def postprocess(self, results: Any) -> list[dict[str, Any]]:
        return [
            {
                "summary_text": result.text,
                **{name: getattr(result, name) for name in ("outcome", "score", "supported", "note")},
                "sentences": list(map(asdict, result.sentences)),
            }
            for result in results
        ]

    def save_pretrained(self, save_directory: Any, **_: Any) -> None:
        """As a plain summarizer: the stock method would copy this file into the folder as remote code."""
        self._forward([], **self._forward_params)
        assert self._built is not None
        self._built[1].save_pretrained(save_directory)


PIPELINE_REGISTRY.register_pipeline(TASK, FactualSummarizationPipeline, pt_model=_AnyModel, type="text")
