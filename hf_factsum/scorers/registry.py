"""Scorers by name."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from importlib import import_module
from pathlib import Path
from runpy import run_path
from typing import Any

from hf_factsum.errors import InputError, unknown
from hf_factsum.scorers.base import FunctionScorer, Scorer
from hf_factsum.settings import typed_fields

ScorerLike = str | Scorer | Callable[..., Sequence[float]]

# Module, class and fixed options. Modules load on demand, so that ROUGE needs no torch.
_BUILT_IN: dict[str, tuple[str, str, dict[str, Any]]] = {
    "rouge": ("rouge", "Rouge", {}),
    **{name: ("rouge", "Rouge", {"keys": (name,)}) for name in ("rouge1", "rouge2", "rougeL", "rougeLsum")},
    "rouge_raw": ("rouge", "RougeRaw", {}),
    "rouge_cs": ("rouge_cs", "RougeCs", {}),
    "bertscore": ("bertscore", "BertScore", {}),
    "bertsource": ("bertscore", "BertSource", {}),
    "factsum": ("checker", "FactChecker", {}),
    "faithful": ("faithful", "Faithful", {}),
    "factcc": ("judges", "FactCc", {}),
    "dae": ("judges", "Dae", {}),
    "memes_cs": ("judges", "MemesCs", {}),
}
_registered: dict[str, Scorer] = {}


def register_scorer(name: str, scorer: Scorer | Callable[..., Sequence[float]]) -> None:
    """Makes a `Scorer`, or a `function(summaries, sources, references)`, usable wherever a scorer's name is."""
    if name in _BUILT_IN:
        raise InputError(f"{name!r} is a built-in scorer. Choose another name.")
    _registered[name] = scorer if isinstance(scorer, Scorer) else FunctionScorer(scorer, name)


def scorer_file(name: str) -> tuple[str, str] | None:
    """The two parts of `FILE.py:NAME`."""
    file, _, function = name.rpartition(":")
    return (file, function) if file.endswith(".py") else None


def _from_file(file: str, name: str) -> Any:
    path = Path(file).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"{file}: no such file, so it has no scorer {name!r}.")
    try:
        defined = {key: each for key, each in _defined_in(path, path.stat().st_mtime_ns).items() if callable(each)}
    except (SyntaxError, ImportError) as error:
        raise InputError(f"Cannot run {file}: {error}") from error
    if name not in defined:
        raise unknown(f"function in {file}:", name, defined)
    found = defined[name]() if isinstance(defined[name], type) else defined[name]
    return found if isinstance(found, Scorer) else FunctionScorer(found, name)


@cache
def _defined_in(path: Path, _revision: int) -> dict[str, Any]:
    """Run once, since the file may load a model."""
    return run_path(str(path))


def scorer_names() -> list[str]:
    return [*_BUILT_IN, *_registered]


def _built_in(name: str) -> tuple[Any, dict[str, Any]]:
    if name not in _BUILT_IN:
        raise unknown("scorer", name, scorer_names())
    module, class_name, fixed = _BUILT_IN[name]
    return getattr(import_module(f"{__package__}.{module}"), class_name), fixed


def scorer_options(name: str) -> set[str]:
    if name in _registered or scorer_file(name):
        return set()
    scorer_class, fixed = _built_in(name)
    return {each.name for each in fields(scorer_class)} - fixed.keys()


def get_scorer(scorer: ScorerLike, **options: Any) -> Scorer:
    """A scorer from its name and options, `FILE.py:NAME` or a function. Models load when it first scores."""
    if isinstance(scorer, str) and (parts := scorer_file(scorer)):
        scorer = _from_file(*parts)
    if isinstance(scorer, str) and scorer not in _registered:
        scorer_class, fixed = _built_in(scorer)
        for option in options.keys() - scorer_options(scorer):
            raise unknown(f"option for the scorer {scorer!r}:", option, scorer_options(scorer))
        return scorer_class(**fixed, **typed_fields(scorer_class, options))
    if options:
        raise InputError(f"Only built-in scorers take options; got {', '.join(options)}.")
    if isinstance(scorer, str):
        return _registered[scorer]
    if not callable(scorer):
        raise InputError(f"A scorer is a name, a Scorer or a function, not {type(scorer).__name__}.")
    return scorer if isinstance(scorer, Scorer) else FunctionScorer(scorer)


def get_scorer_with(checker: Mapping[str, Any], scorer: ScorerLike, **options: Any) -> Scorer:
    """`get_scorer`, with the `checker` options for the names that use the fact checker."""
    return get_scorer(scorer, **{**(checker if scorer in ("factsum", "faithful") else {}), **options})
