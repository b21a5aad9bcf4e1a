"""What a run's table means, in plain words."""

from hf_factsum.analysis.table import Change

# From here on, a loss is said in words.
_ROUGE_LOSS, _LENGTH_KEPT, _COPYING_RISE = 0.01, 0.9, 0.15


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
    if (details := changes["supported_details"]).high < 0:
        losses.append(
            f"it gives fewer of the source's names and numbers ({details.after:.1f}, down from {details.before:.1f})"
        )
    if losses:
        sentences.append(f"The model got worse in other ways: {'; '.join(losses)}.")
    return " ".join(sentences)
