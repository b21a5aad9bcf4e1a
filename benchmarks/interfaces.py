"""ROUGE and BERTSource through Python, `evaluate` and the command line, beside `rouge_score` and `bert_score`.

.venv/bin/python benchmarks/metrics.py FOLDER_OF_SUMMARIZATION_FILES [--only rouge]

Each cell is a new process. A call is timed once its libraries and model are loaded; a command is timed whole.
"""

import argparse
import json
import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

ENCODER, LAYER = "FacebookAI/xlm-roberta-large", 20
ROUGES = ["rouge1", "rouge2", "rougeL", "rougeLsum"]
WARM_UP = ["Ann won."], ["Ann won the race."]


def cases(folder):
    """The metric, a name, and pairs of a summary and its target. No pair repeats."""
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
    return [
        ("rouge", "1 reference", references[:1]),
        ("rouge", f"{len(references):,} references", references),
        ("rouge", "500 Czech references", [pair for pair in in_czech if pair[0]][:500]),
        ("rouge", "200 sources", sources),
        ("rouge", "10 sources of 10,000 words", long),
        ("bertsource", "1 source", cut[:1]),
        ("bertsource", "24 sources", cut[:24]),
    ]


def peer_call(metric):
    if metric == "rouge":
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer(ROUGES)
        return lambda summaries, targets: list(map(scorer.score, targets, summaries))
    from bert_score import BERTScorer

    # On a processor, its default of 64 rows a batch spends most of the time on padding.
    return partial(BERTScorer(ENCODER, LAYER, use_fast_tokenizer=True).score, batch_size=1)


def own_call(metric, interface):
    """ROUGE reads `rouge_score`'s tokens, so that both sides do the same work."""
    name, against, options = {
        "rouge": ("rouge_raw", "references", {"tokens": "ascii"}),
        "bertsource": ("bertsource", "sources", {"dtype": "float32"}),
    }[metric]
    if interface == "python":
        from hf_factsum import get_scorer

        scorer = get_scorer(name, **options)
        return lambda summaries, targets: scorer.score(summaries, **{against: targets})
    import evaluate

    module = evaluate.load(name)
    return lambda summaries, targets: module.compute(predictions=summaries, **{against: targets}, **options)


def work(metric, interface, path):
    rows = list(map(json.loads, Path(path).read_text().splitlines()))
    call, times = peer_call(metric) if interface == "peer" else own_call(metric, interface), []
    call(*WARM_UP)
    while not times or (sum(times) < 2 and len(times) < 5):
        start = perf_counter()
        call([row["summary"] for row in rows], [row["document"] for row in rows])
        times.append(perf_counter() - start)
    print(min(times))


def main():
    if sys.argv[1] == "--worker":  # before anything loads torch, which would count towards the memory
        return work(*sys.argv[2:])
    import common

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=["rouge", "bertsource"])
    args = parser.parse_args()
    print(common.hardware("cpu"), "\n| Metric | Input | Peer | Python | `evaluate` | Command |\n" + "| --- " * 6 + "|")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "rows.jsonl"
        for metric, name, pairs in (case for case in cases(args.folder) if args.only in (None, case[0])):
            path.write_text(
                "".join(json.dumps({"summary": a, "document": b, "reference": b}) + "\n" for a, b in pairs)
            )
            cells, seconds = [], {}
            for interface in ("peer", "python", "evaluate"):
                python = common.PEER_PYTHON if (metric, interface) == ("bertsource", "peer") else sys.executable
                output, _, memory = common.run_process(python, __file__, "--worker", metric, interface, path)
                seconds[interface] = float(output.split()[-1])
                ratio = f" ({seconds['peer'] / seconds[interface]:.3g} times)" * (interface != "peer")
                cells.append(f"{seconds[interface]:.3g} s{ratio}, {memory:.0f} MiB")
            scorer = "rouge_raw" if metric == "rouge" else metric
            _, whole, memory = common.run_process(common.COMMAND, "score", path, "--metric", scorer)
            print("|", " | ".join([metric, name, *cells, f"{whole:.2f} s, {memory:.0f} MiB"]), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
