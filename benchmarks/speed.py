"""Every speed benchmark, one after another. It takes about an hour on 2 cores.

make peers speed-peers
.venv/bin/python benchmarks/speed.py DATA [--only startup beams]

DATA holds the labelled sets in `factuality/`, and documents with their summaries in `summarization/`.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import common


def startup():
    with TemporaryDirectory() as folder:
        (row := Path(folder) / "row.jsonl").write_text(json.dumps({"summary": "Ann won.", "reference": "Ann lost."}))
        for name, command in {
            "python -c 'import hf_factsum'": [sys.executable, "-c", "import hf_factsum"],
            "hf-factsum --help": [common.COMMAND, "--help"],
            "hf-factsum score --metric rouge_raw, one row": [common.COMMAND, "score", row, "--metric", "rouge_raw"],
        }.items():
            seconds, memory = min(common.run_process(*command)[1:] for _ in range(3))
            print(f"{name}: {seconds:.2f} s, {memory:.0f} MiB", flush=True)


def scripts(data):
    texts = data / "summarization"
    news = texts / "cnn_dailymail.validation.jsonl.gz"
    return {
        "interfaces": [texts],
        "beams": ["--data", news],
        "candidates": ["--data", news, "--documents", 4, "--batch-size", 4],
        "brio_step": ["--data", news, "--steps", 5],
        "dasum": [texts / "xsum.train.jsonl.gz", texts / "xsum.validation.jsonl.gz", "--rows", 80, "--step"],
        "checker_speed": [data / "factuality"],
        "precision": [data / "factuality"],
        "oracle": [news],
        "counterfactuals": [news],
        "growth": [texts],
        "scaling": [],
    }


def main():
    names = ["startup", *scripts(Path())]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    args = parser.parse_args()
    for name in args.only:
        print(f"\n## {name}\n", flush=True)
        if name == "startup":
            startup()
        else:
            script = Path(__file__).with_name(f"{name}.py")
            subprocess.run([sys.executable, script, *map(str, scripts(args.data)[name])], check=True)


if __name__ == "__main__":
    main()
