"""Word vectors from an encoder, a file or a mapping."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoModel

from hf_factsum.checkpoints import load_trained
from hf_factsum.errors import InputError
from hf_factsum.scorers.encoders import Encoder

_FILES = (".vec", ".txt", ".bin")
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")


def _load_encoder(name: str, **options: Any) -> Any:
    return load_trained(AutoModel, name, **options)


class WordVectors:
    """Unit vectors, each found once. A word without one gets zeros, and so is similar to nothing else."""

    def __init__(self, source: Any, load: Callable[..., Encoder]) -> None:
        self._encoder, self._table = None, source
        if isinstance(source, str | Path):
            if Path(str(source).removesuffix(".gz")).suffix in _FILES:
                self._table = _read_file(Path(source))
            else:
                self._encoder = load(_load_encoder, str(source))
        self._known: dict[str, Any] = {}

    def fetch(self, words: Sequence[str]) -> None:
        new = sorted(set(words) - self._known.keys())
        if new and self._encoder is not None:
            rows = [
                {"input_ids": ids} for ids in self._encoder.tokenizer(new, truncation=True, max_length=32).input_ids
            ]
            rows = [row | {"attention_mask": [1] * len(row["input_ids"])} for row in rows]
            model = self._encoder.model
            states = self._encoder.run(rows, lambda **inputs: model(**inputs)[0].float().cpu().numpy())
            found = [state[: len(row["input_ids"])].mean(0) for state, row in zip(states, rows, strict=True)]
        else:
            found = [np.asarray(self._table[word], np.float32) if word in self._table else None for word in new]
        for word, vector in zip(new, found, strict=True):
            self._known[word] = None if vector is None or not vector.any() else vector / np.linalg.norm(vector)

    def similarity(self, first: Sequence[str], second: Sequence[str]) -> np.ndarray:
        """Cosines from 0 to 1 between fetched words."""
        vectors = [self._known[word] for word in (*first, *second)]
        zeros = np.zeros_like(next((vector for vector in vectors if vector is not None), np.zeros(1)))
        matrix = np.array([zeros if vector is None else vector for vector in vectors])
        return np.clip(matrix[: len(first)] @ matrix[len(first) :].T, 0, 1)


def _read_file(path: Path) -> Any:
    try:
        from gensim.models import KeyedVectors, fasttext
        from smart_open import open as open_any
    except ImportError as error:
        raise InputError("Reading word2vec and fastText files needs gensim: pip install gensim") from error
    try:
        with open_any(path, "rb") as file:
            if file.read(4) == _FASTTEXT_MAGIC:
                return fasttext.load_facebook_vectors(str(path))
        return KeyedVectors.load_word2vec_format(str(path), binary=".bin" in path.suffixes)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"Cannot read word vectors from {path}: {error}") from error
