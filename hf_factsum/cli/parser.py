"""The commands' arguments."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from hf_factsum import __version__

_METRICS = "factsum, bertsource, rouge_raw, rouge_cs, bertscore, rouge, faithful, factcc, dae, memes_cs, FILE.py:NAME"


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(prog="hf-factsum", description="Make summarizers say only what their source says.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, add_arguments, about in (
        ("run", _run, "train a model by a recipe, and compare it with the model it started from"),
        ("summarize", _summarize, "write summaries that their source supports"),
        ("check", _check, "give a verdict and its evidence for each summary sentence"),
        ("score", _score, "score summaries by any metrics"),
        ("compare", _compare, "set summarizers side by side on the same documents"),
        ("annotations", _annotations, "send summaries to people through doccano, and count their labels"),
        ("correlate", _correlate, "measure how well metrics agree with human labels"),
        ("publish", _publish, "make each metric a Space that evaluate can load"),
    ):
        command = commands.add_parser(name, help=about, description=about.capitalize() + ".")
        for each in add_arguments(command) or [command]:  # one with actions of its own returns them
            each.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def _run(command: ArgumentParser) -> None:
    add = command.add_argument
    add("recipe", metavar="RECIPE", help="a bundled one, such as quickstart, brio-faithful or ext-r, or a YAML file")
    add("--data", metavar="PATH_OR_HUB_ID", help="the training data; sample:en and sample:cs are bundled")
    add("--model", metavar="NAME", help="the model to start from: a Hub id or a folder")
    add("--output-dir", metavar="DIR", help="where the model goes (default: runs/RECIPE)")
    _settings(command, "change a key of the recipe, as in brio.learning_rate=1e-4 or data.max_rows=500")
    add("--overwrite", action="store_true", help="replace the run in the output folder")
    add("--push-to-hub", metavar="REPO", help="upload the model and its card, to a private repo if it is new")
    add("--public", action="store_true", help="make that new repo public")
    add("--job", action="store_true", help="run it as a paid Hugging Face Job; needs --push-to-hub")
    add("--flavor", metavar="NAME", help="the job's hardware, such as a10g-large or a100x4")
    add("--timeout", metavar="TIME", help="when the job is stopped, such as 90m or 12h")
    add("--dry-run", action="store_true", help="check the job and show what would be sent")


def _publish(command: ArgumentParser) -> None:
    add = command.add_argument
    add("namespace", metavar="USER", help="the user or organization that the Spaces belong to")
    add("--metric", action="extend", nargs="+", metavar="NAME", help="only these (default: all)")
    add("--output-dir", type=_path, metavar="DIR", help="write each Space's files here, and upload nothing")
    add("--private", action="store_true", help="make new Spaces private")
    add("--overwrite", action="store_true", help="replace the files of Spaces or folders that exist")


def _summarize(command: ArgumentParser) -> None:
    add = command.add_argument
    about = "a text in quotation marks, - for standard input, a text file, a folder of them, or a data set"
    _rows(command, ("document", "summary"), help=about)
    _output(command)
    add(
        "--model", metavar="NAME", help="a Hub id, a folder, first, lead-N, textrank or oracle (default: flan-t5-base)"
    )
    add("--extractor", metavar="NAME", help="an extractive model or baseline, whose sentences --model rewrites")
    add("--no-guard", action="store_true", help="give the model's plain output, unchecked")
    add("--num-candidates", type=int, metavar="N", help="how many summaries the guard chooses from (default: 16)")
    add("--fast", action="store_true", help="guard with the small checker: faster, less accurate")
    add("--checker", type=_path, metavar="FILE", help="guard with the settings that `check --fit` saved")
    add("--num-sentences", type=int, metavar="N", help="how many sentences an extractor picks")
    add("--max-words", type=int, metavar="N", help="or how many words")
    _settings(command, "an option of generation or the input format, as in max_new_tokens=60")


def _check(command: ArgumentParser) -> None:
    add = command.add_argument
    _rows(command, ("document", "summary"), nargs="?")
    add("--source", type=_path, metavar="FILE", help="instead of INPUT, a text file with one document")
    add("--summary", type=_path, metavar="FILE", help="and one with its summary")
    _output(command)
    add("--html", type=_path, metavar="FILE", help="write a page with sources and summaries side by side")
    add("--fail-under", type=float, metavar="X", help="exit with 1 if the supported share is under X (0 to 1)")
    add("--fast", action="store_true", default=None, help="one small model: several times faster, less accurate")
    add("--model", metavar="NAME", help="any NLI checkpoint, in place of the default models")
    add("--entailment-label", metavar="NAME", help="if its labels do not say which one means supported")
    add("--threshold", type=float, metavar="X", help="the score from which a summary is supported")
    add("--fit", type=_path, metavar="FILE", help="fit the threshold to the input's labels and save it")
    add("--checker", type=_path, metavar="FILE", help="use the settings that --fit saved")
    _label(command)


def _score(command: ArgumentParser) -> None:
    _metrics(command, required=True)
    _output(command)


def _compare(command: ArgumentParser) -> None:
    add = command.add_argument
    _rows(command, ("document", "summary"), help="documents, with reference summaries if there are any")
    about = "a model, a baseline, guarded:MODEL, a file of summaries or column:NAME; NAME=SYSTEM names it"
    add("systems", nargs="+", metavar="SYSTEM", help=about)
    add("--baseline", metavar="NAME", help="the system that the others are measured against (default: the first)")
    add("--metric", action="extend", nargs="+", default=[], metavar="NAME", help=f"{_METRICS} (default: ROUGE)")
    _settings(command, "a metric's option")
    add("--judge", metavar="MODEL", help="an NLI checkpoint or trained judge, in place of the checker's models")
    add("--fast", action="store_true", help="judge with the small checker: faster, less accurate")
    add("--decode", action="append", default=[], metavar="KEY=VALUE", help="for all models, as in num_beams=1")
    add("--rows", type=int, metavar="N", help="only the first N")
    add("--html", type=_path, metavar="FILE", help="write a page with the table, a plot and the summaries")
    add("-o", "--output", type=_path, metavar="FILE", help="write a row for each document and system")


def _annotations(command: ArgumentParser) -> list[ArgumentParser]:
    actions = command.add_subparsers(dest="action", required=True, metavar="ACTION")
    out = actions.add_parser("export", help="write blinded, shuffled pairs and their labels for doccano")
    back = actions.add_parser("import", help="count the labels that people gave")
    for action in (out, back):
        action.add_argument("input", metavar="INPUT", help="rows of document, summary and system, as from compare -o")
        _reading(action)
    out.add_argument("-o", "--output", type=_path, required=True, metavar="FILE", help="a .jsonl file")
    out.add_argument("--documents", type=int, metavar="N", help="a random N of them, each with all its summaries")
    out.add_argument("--error-kinds", action="store_true", help="add labels for the kind of error")
    out.add_argument("--seed", type=int, default=0, metavar="N", help="for the choice and the order")
    back.add_argument("labels", nargs="+", type=_path, metavar="FILE", help="doccano's zip, or a file per annotator")
    _output(back)
    return [out, back]


def _correlate(command: ArgumentParser) -> None:
    add = command.add_argument
    _metrics(command, required=False)
    _label(command)
    add(
        "--layers", action="extend", nargs="+", metavar="MODEL", help="try BERTSource at every layer of these encoders"
    )
    add("--plot", type=_path, metavar="FILE", help="draw that search (.png, .svg or .pdf)")


def _rows(command: ArgumentParser, roles: tuple[str, ...], **input_options: Any) -> None:
    add = command.add_argument
    about = f"a data file, folder or Hub id with columns {', '.join(roles)}"
    add("input", metavar="INPUT", help=input_options.pop("help", about), **input_options)
    _reading(command)
    add("--lang", metavar="CODE", help="the documents' language, such as en or cs (default: detected)")
    for role in roles:
        add(f"--{role}-column", metavar="NAME", help=f"if the {role} has none of the usual names")


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--split", default="train", metavar="NAME", help="a data set's split (default: train) or a workbook's sheet")
    add("--encoding", metavar="NAME", help="of input that is not UTF-8, such as cp1250")


def _metrics(command: ArgumentParser, required: bool) -> None:
    _rows(command, ("document", "summary", "reference"))
    command.add_argument(
        "--metric", action="extend", nargs="+", default=[], required=required, metavar="NAME", help=_METRICS
    )
    _settings(command, "a metric's option, as in measure=precision or bertsource.num_layers=17")


def _settings(command: ArgumentParser, text: str) -> None:
    command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=f"{text}; can be repeated")


def _output(command: ArgumentParser) -> None:
    text = "write the input's rows with their results (.jsonl, .json, .csv, .tsv, .xlsx or .parquet)"
    command.add_argument("-o", "--output", type=_path, metavar="FILE", help=text)


def _label(command: ArgumentParser) -> None:
    text = "the column of human labels: 1 is supported, 0 is not (default: label)"
    command.add_argument("--label-column", default="label", metavar="NAME", help=text)


def _path(text: str) -> Path:
    return Path(text).expanduser()
