"""What is measured of each summary."""

from pathlib import Path

from datasets import Dataset

from hf_factsum.data.columns import column_values, has_text
from hf_factsum.data.steps import Columns
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.text.words import ngrams, words


def measure(
    data: Dataset, summaries: str, sources: str, references: str | None, judge: Scorer, cache_dir: Path | None = None
) -> Columns:
    """Factuality for each row, beside what it can be bought with: less overlap, less text and more copying.

    ROUGE is None for a row without a reference.
    """
    checked = score_dataset(data, judge, summaries, sources, None, name="Checking summaries", cache_dir=cache_dir)
    texts = list(column_values(data, summaries))
    values: Columns = {"unsupported": [1 - value for value in checked["supported"]], "factsum": checked["factsum"]}
    if references is not None:
        rouge = Rouge(keys=("rouge1", "rouge2", "rougeL"))
        rows = [
            rouge.score([text], references=[reference]) if has_text(reference) else None
            for text, reference in zip(texts, column_values(data, references), strict=True)
        ]
        if any(rows):
            values |= {key: [row[key][0] if row else None for row in rows] for key in rouge.keys}
    values["words"] = [len(words(text)) for text in texts]
    values["copied_bigrams"] = list(map(_copied_share, texts, column_values(data, sources)))
    return values


def _copied_share(summary: str, source: str) -> float:
    own, available = ngrams(words(summary), 2), ngrams(words(source), 2)
    return sum(count for bigram, count in own.items() if bigram in available) / max(1, own.total())
