"""A model's card: what its folder says about using it, and what its training says about the rest."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, FunctionLoader, StrictUndefined
from transformers import AutoTokenizer

from hf_factsum import __version__
from hf_factsum.checkpoints import load
from hf_factsum.model_files import EXTRACTOR, SUMMARIZER
from hf_factsum.scorers.pair_model import SAVED_AS as JUDGE
from hf_factsum.seq2seq.input_format import SAVED_AS as WRITER
from hf_factsum.seq2seq.signal import signal_text
from hf_factsum.wheel import WHEEL

_WORD_SETTINGS = {"by", "rank_by", "label_by", "oracle", "strategy", "candidate_strategy", "signal", "pooling", "lang"}


class Measure(NamedTuple):
    key: str
    label: str
    value: float
    baseline: float | None = None


@dataclass
class Card:
    """Everything in it may be shown to anyone.

    Attributes:
        methods: Those of model_cards/methods.jinja that trained the model, in order.
        base_model: With the data sets of training and of `measures`, a Hub id, or None for what was local.
        measured_on: A sentence on the rows and the judge behind `measures`.
    """

    methods: list[str] = field(default_factory=list)
    base_model: str | None = None
    languages: list[str] = field(default_factory=list)
    dataset: str | None = None
    measured_dataset: str | None = None
    license: str | None = None
    tags: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    measures: list[Measure] = field(default_factory=list)
    baseline: str = ""
    measured_on: str = ""

    def render(self, folder: Path, name: str, uploaded: bool = True) -> str:
        """For the model in `folder`, which its readers will load as `name`."""
        saved = json.loads((folder / "tokenizer_config.json").read_bytes())
        kind = "judge" if JUDGE in saved else "writer" if WRITER in saved else "extractor"
        if (folder / SUMMARIZER).exists() and EXTRACTOR in json.loads((folder / SUMMARIZER).read_bytes()):
            kind = "rewriter"
        adapter, task = (
            (folder / "adapter_config.json").exists(),
            "text-classification" if kind == "judge" else "summarization",
        )
        results = [
            EvalResult(
                task,
                self.measured_dataset or "private",
                self.measured_dataset or "Private data",
                each.key,
                round(each.value, 4),
                metric_name=each.label,
            )
            for each in self.measures
        ]
        metadata = ModelCardData(
            base_model=self.base_model,
            datasets=self.dataset and [self.dataset],
            eval_results=results or None,
            language=self.languages or None,
            library_name="peft" if adapter else "transformers",
            license=self.license,
            model_name=Path(name).name,
            pipeline_tag=task,
            tags=["hf_factsum", "factuality", *self.methods, *self.tags],
        )
        input_format = saved.get(WRITER, {})
        signal = input_format.get("signal") and signal_text(load(AutoTokenizer, str(folder)), True)
        return template("model.md.jinja").render(
            vars(self),
            metadata=metadata.to_yaml(),
            **{"name": name, "kind": kind, "adapter": adapter, "format": input_format, "signal": signal},
            **{"judge": saved.get(JUDGE), "wheel": uploaded and WHEEL, "version": __version__},
        )


def template(name: str, package: str = "hf_factsum.model_cards") -> Any:
    loader = FunctionLoader(lambda file: (resources.files(package) / file).read_text(encoding="utf-8"))
    environment = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return environment.get_template(name)


def plain_settings(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flattened to numbers, switches and single words. Any other text might be a path or the user's own."""
    settings: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            settings |= plain_settings(value, f"{prefix}{key}.")
        elif isinstance(value, int | float) or (key in _WORD_SETTINGS and str(value).isidentifier() and value):
            settings[prefix + key] = value
    return settings
