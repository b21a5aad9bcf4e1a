"""spaCy pipelines, by language or by name."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from hf_factsum.errors import InputError

ENGLISH_PIPELINE = "en_core_web_sm"
_NOT_FOR_ENTITIES = {"tagger", "morphologizer", "parser", "senter", "attribute_ruler", "lemmatizer"}


@cache
def load_pipeline(name: str) -> Any:
    """An installed pipeline, or a folder."""
    import spacy

    try:
        return spacy.load(name, exclude=["lemmatizer", "trainable_lemmatizer"])
    except OSError as error:
        if Path(name).name != name:
            raise InputError(f"{name} is not a spaCy pipeline's folder.") from error
        raise InputError(
            f"The spaCy pipeline {name!r} is not installed. Run: python -m spacy download {name}"
        ) from error


def pipeline_for(lang: str, named: str | None) -> Any:
    """The named one, unless it is for another language than English or Czech text has. None if there is none."""
    if named and (lang not in ("en", "cs") or load_pipeline(named).lang in (lang, "xx")):
        return load_pipeline(named)
    return load_pipeline(ENGLISH_PIPELINE) if lang == "en" else None


def with_entities(pipeline: Any, texts: Iterable[str], processes: int = 1) -> Iterator[Any]:
    """Runs only what finding entities needs, which is about half of the work."""
    idle = {
        name
        for name, component in pipeline.pipeline
        if name in _NOT_FOR_ENTITIES
        or set(getattr(component, "listening_components", None) or [name]) <= _NOT_FOR_ENTITIES
    }
    return iter(pipeline.pipe(texts, disable=list(idle), batch_size=16, n_process=processes))
