"""`hf-factsum correlate`."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from hf_factsum.analysis.correlation import STATISTICS, Estimate, correlate
from hf_factsum.analysis.table import aligned
from hf_factsum.cli.common import read_rows
from hf_factsum.cli.scoring import build_scorers, score_rows
from hf_factsum.data.columns import DOCUMENT, REFERENCE, SUMMARY, read_labels
from hf_factsum.data.writing import check_outputs
from hf_factsum.errors import InputError, about
from hf_factsum.scorers.base import Scorer


def main(args: Namespace) -> int:
    if not (args.metric or args.layers):
        raise InputError("Name metrics with --metric, or encoders to search with --layers.")
    searched = ["bertsource"] * bool(args.layers and "bertsource" not in args.metric)  # it takes the search's options
    built = build_scorers([*args.metric, *searched], args)
    scorers, searches = {name: built[name] for name in args.metric}, _layer_searches(args, built.get("bertsource"))
    data, columns = read_rows(args, [*scorers.values(), *searches.values()])
    with about(args.input):
        labels = read_labels(data, args.label_column)
    documents = list(map(str, data[columns.get(DOCUMENT) or columns.get(REFERENCE) or columns[SUMMARY]][:]))
    correlate(labels, labels, documents, resamples=0)  # refuses useless labels before any model runs

    scores, curves = score_rows(data, columns, scorers), {}
    for model in list(searches):
        layers = list(score_rows(data, columns, {model: searches.pop(model)}).values())
        curves[model] = [correlate(values, labels, documents, resamples=0)["spearman"].value for values in layers]
        best = max(range(len(layers)), key=lambda layer, found=curves[model]: found[layer] or 0)  # type: ignore[misc]
        scores[f"{model}, layer {best}"] = layers[best]
    table = {key: correlate(values, labels, documents) for key, values in scores.items()}
    if args.plot:
        from hf_factsum.analysis.layer_plot import plot_layers

        plot_layers(curves, args.plot)

    if args.json:
        metrics = {key: {name: asdict(each) for name, each in row.items()} for key, row in table.items()}
        print(json.dumps({"rows": len(data), "documents": len(set(documents)), "metrics": metrics, "layers": curves}))
    else:
        print(f"{len(data):,} rows from {len(set(documents)):,} documents; 95% intervals, resampled by document.\n")
        print(_format(table))
        if curves:
            print("\nEach model's best layer was picked on these rows, so its figures are optimistic.")
    return 0


def _layer_searches(args: Namespace, like: Any) -> dict[str, Scorer]:
    if args.plot and (not args.layers or args.plot.suffix.lower() not in (".png", ".svg", ".pdf")):
        raise InputError("--plot draws the search of --layers, to a .png, .svg or .pdf file.")
    check_outputs([args.plot], [args.input])
    if not args.layers:
        return {}
    from hf_factsum.scorers.bertscore import BertSourceByLayer

    return {
        model: BertSourceByLayer(model, idf=like.idf, dtype=like.dtype, device=like.device) for model in args.layers
    }


def _format(table: dict[str, dict[str, Estimate]]) -> str:
    def cell(each: Estimate) -> str:
        interval = "" if each.low is None else f" ({each.low:.2f} to {each.high:.2f})"
        return "undefined" if each.value is None else f"{each.value:.3f}{interval}"

    lines = [["Metric", *(STATISTICS[name] for name in next(iter(table.values())))]]
    lines += [[key, *map(cell, row.values())] for key, row in table.items()]
    return aligned(lines)
