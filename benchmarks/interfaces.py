"""Scoring, checking, summarizing and a trainer's evaluation through each interface, beside a peer.

.venv/bin/python benchmarks/interfaces.py FOLDER_OF_SUMMARIZATION_FILES [--only rouge factsum]

Each cell is a new process. A call is timed once its libraries and models are loaded; a command is timed whole.
"""

import argparse
import json
import os
import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import calls

WARM_UP = {
    "en": (["Ann won."], ["Ann Lee won the race on Sunday."]),
    "cs": (["Anna vyhrála."], ["Anna Nováková v neděli vyhrála městský závod a překonala svůj rekord."]),
}


def metric(name, against, **options):
    return partial(calls.scorer, name, against, **options), partial(calls.module, name, against, **options)


def summarizing(guard):
    command = ["summarize", "--model", calls.WRITER, "--set", f"max_new_tokens={calls.NEW_TOKENS}"]
    return partial(calls.summarizer, guard), partial(calls.pipeline, guard), command + ["--no-guard"] * (not guard)


# The peer, Python, `evaluate` or the pipeline, and the command. ROUGE reads the same tokens as its peer.
FEATURES = {
    "rouge": (calls.rouge_score, *metric("rouge_raw", "references", tokens="ascii"), ["score", "--metric=rouge_raw"]),
    "bertsource": (calls.bert_score, *metric("bertsource", "sources"), ["score", "--metric=bertsource"]),
    "factsum": (calls.every_chunk, *metric("factsum", "sources"), ["check"]),
    "summarize": (calls.stock_generate, *summarizing(guard=False)),
    "guard": (None, *summarizing(guard=True)),
    "evaluation": (calls.stock_evaluation, calls.evaluation, None, None),
}


def cases(folder):
    """The feature, a name, and pairs of a summary and its target. No pair repeats."""
    from common import read_rows

    from hf_factsum.text.sentences import split

    def lines(text, start=0, stop=None):
        return "\n".join(split(text).texts[start:stop])

    news = read_rows(folder / "cnn_dailymail.train.jsonl.gz", 1400)
    czech = read_rows(folder / "czech_news.train.jsonl.gz", 52)
    references = [(lines(row["document"], n, n + 3), row["summary"]) for n in (0, 3) for row in news]
    sources = [(row["summary"], lines(row["document"])) for row in news[:200]]
    words = iter(" ".join(row["document"] for row in news[200:]).split())
    long = [(row["summary"], lines(" ".join(islice(words, 10_000)))) for row in news[200:210]]
    in_czech = [(lines(row["document"], n, n + 2), row["summary"]) for n in range(10) for row in czech]
    cut = [(row["summary"], " ".join(row["document"].split()[:n])) for row, n in zip(news, cycle(range(120, 300, 25)))]
    xsum = read_rows(folder / "xsum.train.jsonl.gz", 2100)[2000:]
    short = [(row["summary"], row["document"]) for row in xsum if 100 < len(row["document"].split()) < 320]
    return [
        ("rouge", "1 reference", references[:1]),
        ("rouge", f"{len(references):,} references", references),
        ("rouge", "500 Czech references", [pair for pair in in_czech if pair[0]][:500]),
        ("rouge", "200 sources", sources),
        ("rouge", "10 sources of 10,000 words", long),
        ("bertsource", "1 source", cut[:1]),
        ("bertsource", "24 sources", cut[:24]),
        ("factsum", "1 source", short[:1]),
        ("factsum", "1 sentence, 10,000 words", [(lines(long[0][0], 0, 1), long[0][1])]),
        ("factsum", "2 Czech sources", [(lines(row["summary"], 0, 1), row["document"]) for row in czech[:2]]),
        ("summarize", "1 article", short[:1]),
        ("summarize", "16 articles", short[:16]),
        ("guard", "4 articles", short[:4]),
        ("evaluation", "32 articles", short[:32]),
    ]


def work(feature, interface, lang, path):
    rows = list(map(json.loads, Path(path).read_text().splitlines()))
    call, times = FEATURES[feature][int(interface)](), []
    call(*WARM_UP[lang])
    while not times or (sum(times) < 3 and len(times) < 5):
        start = perf_counter()
        call([row["summary"] for row in rows], [row["document"] for row in rows])
        times.append(perf_counter() - start)
    print(min(times))


def cells(feature, lang, path, bf16):
    """All in fp32 but the last, which is Python with the default precision where that is bf16."""
    import common

    *builders, command = FEATURES[feature]

    def call(interface, peer=None):
        if builders[interface] is None:
            return None, ""
        python = common.PEER_PYTHON if builders[interface] is calls.bert_score else sys.executable
        output, _, memory = common.run_process(python, __file__, "--worker", feature, str(interface), lang, path)
        seconds = float(output.split()[-1])
        return seconds, f"{seconds:.3g} s" + (f" ({peer / seconds:.3g} times)" if peer else "") + f", {memory:.0f} MiB"

    os.environ["HF_FACTSUM_FP32"] = "1"
    peer, cell = call(0)
    yield from (cell, call(1, peer)[1], call(2, peer)[1])
    whole = command and common.run_process(common.COMMAND, command[0], path, *command[1:])
    yield "{1:.2f} s, {2:.0f} MiB".format(*whole) if whole else ""
    del os.environ["HF_FACTSUM_FP32"]
    yield call(1, peer)[1] if bf16 and feature not in ("rouge", "evaluation") else ""  # a trainer has its own switch


def main():
    if sys.argv[1] == "--worker":  # before anything loads torch, which would count towards the memory
        return work(*sys.argv[2:])
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # ours would pick a GPU, and some peers would not
    import common

    from hf_factsum.hardware import default_device, fast_bf16

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES)
    args, bf16 = parser.parse_args(), fast_bf16(default_device())
    print(common.hardware("cpu"))
    print("| Feature | Input | Peer | Python | `evaluate` or pipeline | Command | bf16 |\n" + "| --- " * 7 + "|")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        for feature, name, pairs in (case for case in cases(args.folder) if case[0] in args.only):
            path.write_text(
                "".join(json.dumps({"summary": a, "document": b, "reference": b}) + "\n" for a, b in pairs)
            )
            found = cells(feature, "cs" if "Czech" in name else "en", path, bf16)
            print("|", " | ".join([feature, name, *found]), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
