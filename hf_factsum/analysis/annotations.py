"""Summaries out to doccano without their systems' names, and people's labels back."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from datasets import Dataset

from hf_factsum.analysis.table import aligned
from hf_factsum.data.columns import (
    DOCUMENT,
    LABEL,
    SUMMARY,
    column_called,
    column_values,
    dataset_columns,
    require_free,
    require_text,
    whole_sources,
)
from hf_factsum.data.reading import read_dataset
from hf_factsum.data.steps import stable_hash
from hf_factsum.data.tables import with_columns
from hf_factsum.errors import InputError, unknown
from hf_factsum.text.words import plain, printable

GRADES = ("Perfect", "Sufficient", "Incorrect")  # the thesis's; the first two are factual
ERROR_KINDS = ("PredE", "EntE", "CircE", "CorefE", "OtherE")  # Pagnoni et al.'s, as in DASum's section 4.5
_COLOURS = ("#14683a", "#865300", "#a81d1d", *["#3b4a63"] * len(ERROR_KINDS))
_ADDED = (LABEL, "factual_share", "annotations")
Marks = dict[str, list[str]]  # one annotator's labels, by the pair's text


def _texts(rows: Dataset) -> list[str]:
    """What an annotator reads. It is also what the labels are matched by, so no key file can be lost or peeked at."""
    columns = dataset_columns(rows, ())
    for role in (DOCUMENT, SUMMARY):
        if role not in columns:
            raise InputError(f"The input has no column `{role}`, only {rows.column_names}. Rename one.")
        require_text(rows, columns[role], optional=role == SUMMARY)
    pairs = zip(whole_sources(rows, columns), column_values(rows, columns[SUMMARY]), strict=True)
    # One sentence a line would tell some systems from others.
    return [f"SUMMARY\n{plain(summary or '')}\n\nDOCUMENT\n{document.strip()}" for document, summary in pairs]


def blinded_pairs(rows: Dataset, documents: int | None = None, seed: int = 0) -> list[dict[str, Any]]:
    """doccano's rows, shuffled, for every system's summary of that many documents. Equal summaries come once."""
    if documents is not None and documents < 1:
        raise InputError(f"The number of documents must be at least 1, not {documents}.")
    require_free(rows, _ADDED)  # now, rather than when the labelling is done
    by_document: dict[int, set[str]] = {}
    for text in _texts(rows):
        by_document.setdefault(stable_hash(seed, text.partition("\n\nDOCUMENT\n")[2]), set()).add(text)
    texts = [text for key in sorted(by_document)[:documents] for text in sorted(by_document[key])]
    return [{"text": text, "label": []} for text in Random(seed).sample(texts, len(texts))]


def label_set(error_kinds: bool) -> list[dict[str, str]]:
    """For doccano's page Labels."""
    labels = zip((*GRADES, *ERROR_KINDS * error_kinds), _COLOURS, strict=False)
    return [
        {"text": text, "suffix_key": str(key), "background_color": colour, "text_color": "#ffffff"}
        for key, (text, colour) in enumerate(labels, 1)
    ]


def read_marks(paths: Iterable[Path]) -> dict[str, Marks]:
    """Each file is one annotator's. doccano exports them together as a zip file."""
    return {name: _marks(name, rows) for path in paths for name, rows in _annotators(path)}


def _annotators(path: Path) -> Iterator[tuple[str, Dataset]]:
    if path.suffix.lower() != ".zip":
        yield str(path), read_dataset(path)
        return
    try:
        with ZipFile(path) as archive, TemporaryDirectory() as folder:
            for name in sorted(archive.namelist()):
                if (
                    name.endswith((".jsonl", ".json"))
                    and not Path(name).name.startswith(".")
                    and archive.read(name).strip()
                ):
                    yield f"{path}/{name}", read_dataset(archive.extract(name, folder))
    except BadZipFile as error:
        raise InputError(f"{path} is not a whole zip file.") from error


def _marks(name: str, rows: Dataset) -> Marks:
    if not {"text", "label"} <= set(rows.column_names):
        raise InputError(f"{name} needs `text` and `label`. Export a text classification project as JSONL.")
    known = {label.lower(): label for label in (*GRADES, *ERROR_KINDS)}
    marks: Marks = {}
    for number, row in enumerate(rows):
        given = row["label"] or []
        given = [str(each).strip() for each in (given if isinstance(given, list) else str(given).split("#"))]
        for label in (label for label in given if label.lower() not in known):
            raise unknown(f"label in {name}, row {number}:", label, known.values())
        labels = sorted({known[label.lower()] for label in given}, key=list(known.values()).index)
        if labels and labels[0] in ERROR_KINDS:
            labels.insert(0, GRADES[-1])
        if sum(label in GRADES for label in labels) > 1 or (len(labels) > 1 and labels[0] != GRADES[-1]):
            raise InputError(
                f"{name}, row {number}: the labels {' and '.join(labels)} contradict each other. "
                "If annotators shared their labels in doccano, switch that off."
            )
        if labels and marks.setdefault(plain(str(row["text"])), labels) != labels:
            raise InputError(f"{name}, row {number}: this pair has other labels above. Give each annotator a file.")
    return marks


def agreement(units: Iterable[Sequence[Any]]) -> float | None:
    """Krippendorff's alpha for nominal labels. None without two labels of any one pair, or if all are the same."""
    counted = [Counter(labels) for labels in units if len(labels) > 1]

    def unlike(counts: Counter[Any]) -> float:
        return (counts.total() ** 2 - sum(count**2 for count in counts.values())) / (counts.total() - 1)

    overall: Counter[Any] = sum(counted, Counter())
    return 1 - sum(map(unlike, counted)) / unlike(overall) if len(overall) > 1 else None


@dataclass(frozen=True)
class Tally:
    """The thesis's Table 7.7. Each pair counts once, shared among its annotators' labels."""

    annotators: int
    left_out: int  # labelled pairs whose document has other summaries that are not
    systems: dict[str, dict[str, float]]  # `pairs`, and the share of each label and of `Factual`
    agreement: dict[str, float | None]  # on the `grade`, and on whether it is `factual`

    def __str__(self) -> str:
        keys = [key for key in next(iter(self.systems.values())) if key != "pairs"]
        lines = [["", "Pairs", *(f"{key}, %" for key in keys)]]
        lines += [
            [printable(n), f"{own['pairs']:.0f}", *(f"{100 * own[k]:.1f}" for k in keys)]
            for n, own in self.systems.items()
        ]
        alphas = ", ".join(f"{value:.2f} on {key}" for key, value in self.agreement.items() if value is not None)
        said = f"Agreement (Krippendorff's alpha): {alphas}." if alphas else "Agreement cannot be measured."
        left_out = f" Left out {self.left_out:,} pairs whose document is not finished." * bool(self.left_out)
        return f"{aligned(lines)}\n\nAnnotators: {self.annotators}. {said}{left_out}"


def labelled_rows(rows: Dataset, annotators: Mapping[str, Marks]) -> tuple[Dataset, Tally]:
    """The rows that anyone labelled, with `label` (1 if most found it factual), `factual_share` and `annotations`."""
    require_free(rows, _ADDED)
    texts = list(map(plain, _texts(rows)))
    for name, marks in annotators.items():
        if strangers := len(marks.keys() - set(texts)):
            raise InputError(
                f"{name} labels {strangers:,} pairs that are not in the input. Give the file that was exported."
            )
    given = {text: [marks[text] for marks in annotators.values() if text in marks] for text in texts}
    if not (kept := [row for row, text in enumerate(texts) if given[text]]):
        raise InputError("No pair has a label yet.")
    rows, found = rows.select(kept), [given[texts[row]] for row in kept]
    shares = [fmean(GRADES[-1] not in labels for labels in own) for own in found]

    system = column_called(rows.column_names, "system")
    names = list(map(str, column_values(rows, system))) if system else ["All"] * len(rows)
    kinds = ERROR_KINDS * any(len(labels) > 1 for own in found for labels in own)
    # Systems are compared on the same documents: those with a label for every summary.
    documents = [text.partition(" DOCUMENT ")[2] for text in texts]
    unfinished = {document for document, text in zip(documents, texts, strict=True) if not given[text]}
    counted = [documents[row] not in unfinished for row in kept]
    if not any(counted):
        raise InputError("No document has a label for each of its summaries yet, so the systems cannot be compared.")
    systems = {}
    for name in dict.fromkeys(compress(names, counted)):
        own = [each for each, other in compress(zip(found, names, strict=True), counted) if other == name]
        share = {
            label: fmean(fmean(label in labels for labels in each) for each in own) for label in (*GRADES, *kinds)
        }
        grades = {label: share.pop(label) for label in GRADES}
        systems[name] = {"pairs": len(own), **grades, "Factual": 1 - grades[GRADES[-1]], **share}
    units = [[labels[0] for labels in own] for own in given.values()]
    alphas = {"grade": agreement(units), "factual": agreement([each != GRADES[-1] for each in unit] for unit in units)}
    added = dict(zip(_ADDED, ([int(share > 0.5) for share in shares], shares, found), strict=True))
    tally = Tally(sum(map(bool, annotators.values())), counted.count(False), systems, alphas)
    return with_columns(rows, pa.table(added)), tally
