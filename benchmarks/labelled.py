"""The human-labelled sets, split by document into a part to tune on and a part to report on."""

import argparse
from functools import cache
from pathlib import Path

from hf_factsum import read_dataset
from hf_factsum.data.steps import stable_hash
from hf_factsum.text.words import words

MAIN = ("qags_cnndm", "qags_xsum", "frank", "summeval", "factcc", "xsumfaith", "defacto", "summedits")
CZECH = "ctkfacts_cs"
OTHER = ("cogensumm", "polytope", "rank19", "goyal21", "xent", "dialsummeval", "diasumfact")
# Rows of each label to tune on. Nothing is tuned on any other set.
TUNING = {"summeval": 35, "factcc": 60, "xsumfaith": 50, "defacto": 80, "summedits": 70, CZECH: 60}


def document_key(document):
    """The same for an article in every set, however it is cased and tokenized."""
    return stable_hash("".join(words(document))[:120])


@cache
def _rows(folder, name):
    return sorted(read_dataset(folder / f"{name}.jsonl.gz").to_list(), key=lambda row: stable_hash(row["id"]))


def _each_label(rows, count):
    """AUC and balanced accuracy ignore the labels' shares, and are most precise when they are even."""
    return [row for label in (1, 0) for row in [row for row in rows if row["label"] == label][:count]]


def halves(folder, name):
    """The rows that may be tuned on, and the rest."""
    return [[row for row in _rows(folder, name) if document_key(row["document"]) % 2 == half] for half in (1, 0)]


@cache
def tuning_rows(folder, name):
    return _each_label(halves(folder, name)[0], TUNING[name])


def report_rows(folder, name, each_label):
    """Rows whose document no tuning row of any set has."""
    tuned = {document_key(row["document"]) for other in TUNING for row in tuning_rows(folder, other)}
    return _each_label([row for row in _rows(folder, name) if document_key(row["document"]) not in tuned], each_label)


def rows_asked_for(description, each_label):
    """Report rows of the main sets, by the command line."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each-label", type=int, default=each_label, help="rows of each label from each set")
    args = parser.parse_args()
    return [row for name in MAIN for row in report_rows(args.folder, name, args.each_label)]
