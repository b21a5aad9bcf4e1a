"""A comparison as one self-contained page."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from io import BytesIO
from itertools import cycle
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from hf_factsum.analysis.measures import shown
from hf_factsum.analysis.table import Table
from hf_factsum.analysis.verdicts import render
from hf_factsum.text.words import under_headline

_SHOWN_ROWS = 200
_NO_CURVES = ("step", "epoch", "grad_norm", "learning_rate", "runtime", "per_second", "flos", "_time", "train_loss")


def comparison_page(comparison: Any, logs: Sequence[Sequence[Mapping[str, float]]]) -> str:
    with rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        plot, curves = _against_copying(comparison.table), [image for log in logs if (image := _curves(log))]
    rows = comparison.data.select(range(min(len(comparison.data), _SHOWN_ROWS)))
    helpers = {"shown": shown, "under_headline": under_headline}
    return render("comparison.html", **vars(comparison), rows=rows, plot=plot, curves=curves, **helpers)


def _against_copying(table: Table) -> str:
    figure = Figure((8, 4), layout="constrained")
    axes = figure.subplots()
    points = [
        axes.scatter(100 * means["copied_bigrams"], 100 - 100 * means["unsupported"], 70, marker=marker, clip_on=False)
        for means, marker in zip(table.means.values(), cycle("os^Dv<>"))
    ]
    axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="Copied bigrams, %", ylabel="Supported summaries, %")
    axes.grid(alpha=0.3)
    figure.legend(points, [f" {name[-40:]}" for name in table.means], loc="outside right upper", frameon=False)
    return _image(figure)


def _curves(log: Sequence[Mapping[str, float]]) -> str | None:
    keys = [key for key in dict.fromkeys(key for entry in log for key in entry) if not key.endswith(_NO_CURVES)]
    if not (terms := list(dict.fromkeys(key.removeprefix("eval_") for key in keys))):
        return None
    rows = -(-len(terms) // 4)
    figure = Figure((11, 2.5 * rows), layout="constrained")
    for place, term in enumerate(terms, 1):
        axes = figure.add_subplot(rows, 4, place, title=term, xlabel="Step")
        for key, label, colour in ((term, "training", "C0"), (f"eval_{term}", "evaluation", "C1")):
            if points := [(entry["step"], entry[key]) for entry in log if key in entry]:
                axes.plot(*zip(*points, strict=True), ".-", color=colour, label=label)
        axes.legend(frameon=False)
    return _image(figure)


def _image(figure: Figure) -> str:
    buffer = BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{b64encode(buffer.getvalue()).decode()}"
