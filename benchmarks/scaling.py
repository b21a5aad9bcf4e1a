"""Each data step's peak memory and time at two sizes, each in a new process. Linux only.

.venv/bin/python benchmarks/scaling.py [--steps ...]
"""

import argparse
import json
import sys
import threading
import time
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import torch
import transformers
from common import run_worker, timed

import hf_factsum as hf
from hf_factsum.text.sentences import split

TOKENIZER = "google/flan-t5-small"


def tiny_writer():
    """Its vocabulary is real for reading. It writes only the first 64 tokens, so that the step's own cost shows."""
    torch.manual_seed(0)
    model = transformers.T5ForConditionalGeneration(
        transformers.T5Config(d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=1, decoder_start_token_id=0)
    )
    model.lm_head, model.config.vocab_size = torch.nn.Linear(8, 64), 64
    return model, transformers.AutoTokenizer.from_pretrained(TOKENIZER)


def steps():
    short = hf.InputFormat(max_source_tokens=64, max_target_tokens=8)
    return {
        "seen_source": lambda data, _: hf.add_seen_source(*tiny_writer(), data),
        "candidates": lambda data, cache: hf.generate_candidates(
            *tiny_writer(), data, 4, input_format=short, cache_dir=cache
        ),
        "rank": lambda data, cache: hf.rank_candidates(data, "rouge", cache_dir=cache),
        "filter": lambda data, cache: hf.filter_dataset(data, "rouge", share=0.5, cache_dir=cache),
        "labels": lambda data, cache: hf.label_sentences(data, cache_dir=cache),
        "pairs": lambda data, cache: hf.build_rewrite_pairs(data, lang="cs", cache_dir=cache),
        "counterfactuals": lambda data, cache: hf.make_counterfactuals(data, lang="cs", cache_dir=cache),
        "claims": lambda data, cache: hf.make_claims(data, per_document=1, lang="cs", cache_dir=cache),
        "summarize": lambda data, cache: hf.summarize_dataset(
            hf.Summarizer("first", lang="cs"), data, cache_dir=cache
        ),
    }


def write_rows(path, count):
    """Czech, whose counterfactuals need no parser: documents of 12 sentences, drawn from the bundled sample."""
    random = Random(0)
    sentences = [text for document in hf.read_dataset("sample:cs")["document"] for text in split(document).texts]
    with path.open("w") as file:
        for _ in range(count):
            own = random.sample(sentences, 12)
            row = {"document": " ".join(own), "summary": " ".join(own[2:5]), "candidates": own[:8]}
            file.write(json.dumps(row) + "\n")


def kibibytes(field):
    status = Path("/proc/self/status").read_text().split()
    return int(status[status.index(f"{field}:") + 1])


def measure(name, path):
    """Seconds, the peak of all resident memory, and the peak without mapped files, which the system can drop."""
    own = [0]

    def watch():
        while True:
            own[0] = max(own[0], kibibytes("RssAnon"))
            time.sleep(0.05)

    threading.Thread(target=watch, daemon=True).start()
    step, data = steps()[name], hf.read_dataset(path)
    step(data.select(range(64)), None)  # loads what it needs
    with TemporaryDirectory() as cache:
        _, seconds = timed(lambda: step(data, cache), "cpu")
    # `getrusage` would start from the parent's peak.
    print(json.dumps([seconds, kibibytes("VmHWM") / 1024, own[0] / 1024]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="+", choices=list(steps()), default=list(steps()))
    parser.add_argument("--rows", type=int, nargs=2, default=[5000, 50_000])
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        return measure(*args.worker.split(":", 1))
    print("| Step | Seconds | Times | Resident, MiB | Growth | Without mapped files | Growth |\n" + "| --- " * 7 + "|")
    with TemporaryDirectory() as folder:
        for count in args.rows:
            write_rows(Path(folder) / f"{count}.jsonl", count)
        for name in args.steps:
            results = [run_worker(sys.executable, f"{name}:{folder}/{count}.jsonl") for count in args.rows]
            (quick, slow), *memories = zip(*results, strict=True)
            cells = [f"{small:.0f}, {large:.0f} | {large / small - 1:.0%}" for small, large in memories]
            print(f"| {name} | {quick:.1f}, {slow:.1f} | {slow / quick:.1f} |", " | ".join(cells), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
