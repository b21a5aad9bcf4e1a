"""Two systems' measures on the same documents: the table, and what it means in plain words."""

from dataclasses import dataclass

import numpy as np

from hf_factsum.data.steps import Columns

_RESAMPLES = 2000
# Each measure's label, and the factor that it is shown with.
SHOWN = {
    "unsupported": ("Unsupported summaries, %", 100),
    "factsum": ("Checker's score", 100),
    "rouge1": ("ROUGE-1", 100),
    "rouge2": ("ROUGE-2", 100),
    "rougeL": ("ROUGE-L", 100),
    "words": ("Words", 1),
    "copied_bigrams": ("Copied bigrams, %", 100),
}
# From here on, a loss is said in words.
_ROUGE_LOSS, _LENGTH_KEPT, _COPYING_RISE = 0.01, 0.9, 0.15


@dataclass(frozen=True)
class Change:
    """Two means, and a 95% interval for their difference from resampling the rows in pairs."""

    before: float
    after: float
    low: float
    high: float

    @property
    def difference(self) -> float:
        return self.after - self.before

    @property
    def beyond_noise(self) -> bool:
        return self.low > 0 or self.high < 0


def compare(before: Columns, after: Columns) -> dict[str, Change]:
    changes = {}
    for key in before:
        pairs = np.array([pair for pair in zip(before[key], after[key], strict=True) if None not in pair], float)
        differences, random = pairs[:, 1] - pairs[:, 0], np.random.default_rng(0)
        means = [random.choice(differences, len(differences)).mean() for _ in range(_RESAMPLES)]
        changes[key] = Change(*pairs.mean(0).tolist(), *np.quantile(means, [0.025, 0.975]).tolist())
    return changes


def format_table(changes: dict[str, Change], baseline: str = "Before") -> str:
    lines = [f"{'':26}{baseline:>8}{'After':>8}{'Change':>8}   95% interval"]
    for key, change in changes.items():
        label, factor = SHOWN[key]
        lines.append(
            f"{label:26}{change.before * factor:8.1f}{change.after * factor:8.1f}{change.difference * factor:+8.1f}"
            f"   {change.low * factor:+.1f} to {change.high * factor:+.1f}"
        )
    return "\n".join(lines)


def against_first(changes: dict[str, Change]) -> str:
    """For a system that starts from the source's sentences, beside the opening ones."""
    sentences = []
    if rouge := changes.get("rougeL"):
        side = "above" if rouge.difference > 0 else "below"
        distance = f"{abs(100 * rouge.difference):.1f} points {side}" if rouge.beyond_noise else "within noise of"
        sentences.append(f"Its ROUGE-L is {distance} that of the documents' first sentences.")
    if unsupported := changes["unsupported"].after:
        sentences.append(f"{unsupported:.0%} of its summaries are unsupported; `summarize` guards against those.")
    return " ".join(sentences) or "Its summaries are all supported."


def verdict(changes: dict[str, Change]) -> str:
    unsupported = changes["unsupported"]
    figures = f"unsupported summaries went from {unsupported.before:.0%} to {unsupported.after:.0%}."
    if unsupported.difference > 0:
        sentences = [f"This run made the model worse: {figures}"]
    elif unsupported.difference < 0:
        sentences = [f"This run made the model more factual: {figures}"]
    else:
        sentences = [f"This run did not make the model more factual: {unsupported.after:.0%} stay unsupported."]
    if unsupported.difference and not unsupported.beyond_noise:
        sentences.append("On this many rows, that could be chance.")

    losses = []
    rouge, length, copied = changes.get("rougeL"), changes["words"], changes["copied_bigrams"]
    if rouge and rouge.difference < -_ROUGE_LOSS:
        losses.append(f"ROUGE-L fell by {-100 * rouge.difference:.1f} points")
    if length.after < _LENGTH_KEPT * length.before:
        losses.append(f"its summaries are {1 - length.after / length.before:.0%} shorter, so they may say less")
    if copied.difference > _COPYING_RISE:
        losses.append(f"it copies more ({copied.after:.0%} of its bigrams, up from {copied.before:.0%})")
    if losses:
        sentences.append(f"The model got worse in other ways: {'; '.join(losses)}.")
    return " ".join(sentences)
