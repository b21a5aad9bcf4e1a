"""The plot of a model and layer search (the thesis's Figure 7.1)."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hf_factsum.data.files import replacing


def plot_layers(spearman: Mapping[str, Sequence[float | None]], path: Path) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    for model, values in spearman.items():
        axes.plot(np.array(values, float), marker="o", markersize=4, label=model.replace("$", r"\$"))
    axes.set(xlabel="Layer", ylabel="Spearman correlation with the labels", title="BERTSource by model and layer")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(alpha=0.3)
    axes.legend()
    with replacing(path) as partial:
        figure.savefig(partial, format=path.suffix[1:].lower(), dpi=150)
