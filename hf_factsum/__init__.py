"""Train summarizers that say only what their source says, and measure by how much."""

from hf_factsum import _hooks

__version__ = "0.1.0"

# Importing `typing` would double the cost of this module, which every interpreter loads through hf_factsum.pth.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from hf_factsum.analysis.comparison import compare as compare
    from hf_factsum.brio.arguments import BrioTrainingArguments as BrioTrainingArguments
    from hf_factsum.brio.candidates import generate_candidates as generate_candidates
    from hf_factsum.brio.collator import DataCollatorForBrio as DataCollatorForBrio
    from hf_factsum.brio.ranking import rank_candidates as rank_candidates
    from hf_factsum.brio.trainer import BrioTrainer as BrioTrainer
    from hf_factsum.counterfactuals.step import make_counterfactuals as make_counterfactuals
    from hf_factsum.dasum.arguments import DASumTrainingArguments as DASumTrainingArguments
    from hf_factsum.dasum.collator import DataCollatorForDASum as DataCollatorForDASum
    from hf_factsum.dasum.trainer import DASumTrainer as DASumTrainer
    from hf_factsum.data.reading import read_dataset as read_dataset
    from hf_factsum.errors import InputError as InputError
    from hf_factsum.extractive.arguments import ExtractiveTrainingArguments as ExtractiveTrainingArguments
    from hf_factsum.extractive.collator import DataCollatorForExtractive as DataCollatorForExtractive
    from hf_factsum.extractive.labels import label_sentences as label_sentences
    from hf_factsum.extractive.model import ExtractiveModel as ExtractiveModel
    from hf_factsum.extractive.trainer import ExtractiveTrainer as ExtractiveTrainer
    from hf_factsum.judges.arguments import JudgeTrainingArguments as JudgeTrainingArguments
    from hf_factsum.judges.claims import make_claims as make_claims
    from hf_factsum.judges.collator import DataCollatorForJudge as DataCollatorForJudge
    from hf_factsum.judges.trainer import JudgeTrainer as JudgeTrainer
    from hf_factsum.metrics.trainer import make_compute_metrics as make_compute_metrics
    from hf_factsum.rewrite.pairs import build_rewrite_pairs as build_rewrite_pairs
    from hf_factsum.scorers.base import Scorer as Scorer
    from hf_factsum.scorers.checker import FactChecker as FactChecker
    from hf_factsum.scorers.registry import get_scorer as get_scorer
    from hf_factsum.scorers.registry import register_scorer as register_scorer
    from hf_factsum.seq2seq.generation import generate as generate
    from hf_factsum.seq2seq.input_format import InputFormat as InputFormat
    from hf_factsum.summarizer.dataset import summarize_dataset as summarize_dataset
    from hf_factsum.summarizer.summarizer import Summarizer as Summarizer
    from hf_factsum.training.filtering import filter_dataset as filter_dataset
    from hf_factsum.training.sources import add_seen_source as add_seen_source

_MODULES = {
    "BrioTrainer": "brio.trainer",
    "BrioTrainingArguments": "brio.arguments",
    "DASumTrainer": "dasum.trainer",
    "DASumTrainingArguments": "dasum.arguments",
    "DataCollatorForBrio": "brio.collator",
    "DataCollatorForDASum": "dasum.collator",
    "DataCollatorForExtractive": "extractive.collator",
    "DataCollatorForJudge": "judges.collator",
    "ExtractiveModel": "extractive.model",
    "ExtractiveTrainer": "extractive.trainer",
    "ExtractiveTrainingArguments": "extractive.arguments",
    "FactChecker": "scorers.checker",
    "InputError": "errors",
    "InputFormat": "seq2seq.input_format",
    "JudgeTrainer": "judges.trainer",
    "JudgeTrainingArguments": "judges.arguments",
    "Scorer": "scorers.base",
    "Summarizer": "summarizer.summarizer",
    "add_seen_source": "training.sources",
    "build_rewrite_pairs": "rewrite.pairs",
    "compare": "analysis.comparison",
    "filter_dataset": "training.filtering",
    "generate": "seq2seq.generation",
    "generate_candidates": "brio.candidates",
    "get_scorer": "scorers.registry",
    "label_sentences": "extractive.labels",
    "make_claims": "judges.claims",
    "make_compute_metrics": "metrics.trainer",
    "make_counterfactuals": "counterfactuals.step",
    "rank_candidates": "brio.ranking",
    "read_dataset": "data.reading",
    "register_scorer": "scorers.registry",
    "summarize_dataset": "summarizer.dataset",
}
__all__ = list(_MODULES)

_hooks.install()


def __getattr__(name: str) -> object:
    """Heavy libraries load when a name is first used."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
