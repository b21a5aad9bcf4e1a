"""The checker's verdicts for people: in a terminal, and as one self-contained page."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import jinja2
from rich.text import Text

from hf_factsum.scorers.checker import SentenceVerdict, Verdict
from hf_factsum.text.sentences import Span
from hf_factsum.text.words import printable

_COLOURS = {"supported": "green", "unsupported": "yellow", "contradicted": "red"}


class Checked(NamedTuple):
    name: str
    source: str
    verdict: Verdict


def outcome(sentence: SentenceVerdict) -> str:
    return "supported" if sentence.supported else "contradicted" if sentence.contradicted else "unsupported"


def tally(rows: Sequence[Checked]) -> str:
    supported = sum(row.verdict.supported for row in rows)
    return f"{supported:,} of {len(rows):,} summaries are supported ({supported / len(rows):.0%})."


def terminal_lines(row: Checked) -> Iterator[Text]:
    """Each sentence's verdict, with the evidence for those that fail."""
    verdict = "supported" if row.verdict.supported else "not supported"
    yield Text(f"{printable(row.name)}: {verdict} ({row.verdict.score:.2f})", "bold")
    if not row.verdict.sentences:
        yield Text("  The summary has no words.")
    for sentence in row.verdict.sentences:
        text = Text(printable(sentence.text))
        for start, end in sentence.unsupported_spans:
            text.stylize("bold red underline", start, end)
        yield Text.assemble((f"  {outcome(sentence):12} {sentence.score:.2f}  ", _COLOURS[outcome(sentence)]), text)
        if sentence.unsupported_spans:
            missing = ", ".join(text.plain[start:end] for start, end in sentence.unsupported_spans)
            yield Text(f"      not in the source: {missing}")
        for start, end in () if sentence.supported else sentence.evidence:
            yield Text(f"      source: {printable(row.source[start:end])}", "dim")


def _pieces(text: str, spans: Sequence[Sequence[Span]]) -> Iterator[tuple[str, list[int]]]:
    """The text in pieces, each with the numbers of the span lists that cover it."""
    edges = sorted({0, len(text), *(edge for group in spans for span in group for edge in span)})
    for left, right in pairwise(edges):
        yield text[left:right], [n for n, group in enumerate(spans) if any(s <= left < e for s, e in group)]


def render(page: str, **values: Any) -> str:
    """All text is escaped."""
    loader = jinja2.PackageLoader("hf_factsum", "analysis")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(outcome=outcome, pieces=_pieces)
    return environment.get_template(page).render(values)


def html_page(rows: Sequence[Checked]) -> str:
    return render("verdicts.html", rows=rows, tally=tally(rows))
