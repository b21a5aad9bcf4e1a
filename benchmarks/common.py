"""What the benchmarks share. Their workers run in the peer's environment too, so it imports no hf_factsum."""

import argparse
import gzip
import json
import platform
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import torch
import transformers

MODEL = "facebook/bart-large-cnn"
PEERS = Path(__file__).parent.parent / ".peers"
PEER_PYTHON, COMMAND = PEERS / "transformers-4/bin/python", Path(sys.executable).with_name("hf-factsum")
DIVERSE = {"num_beams": 16, "num_beam_groups": 16, "diversity_penalty": 1.0, "num_return_sequences": 16}
# With --random-weights: the shape of BART-large, and typical lengths of CNN/DailyMail.
SOURCE_TOKENS, SUMMARY_TOKENS = 800, 80
WARM_UP = ["The team won the final."], ["The home team won the final on Sunday, and the town celebrated."]
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def parser(description):
    arguments = argparse.ArgumentParser(description=description)
    inputs = arguments.add_mutually_exclusive_group(required=True)
    inputs.add_argument("--data", type=Path, help="gzipped JSON Lines with `document` and `summary`")
    inputs.add_argument("--random-weights", action="store_true", help="needs no download and no data")
    arguments.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    arguments.add_argument("--worker", help=argparse.SUPPRESS)
    return arguments


def load_model(args, dtype=torch.float32):
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not args.random_weights:
        return transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL).to(args.device, dtype)
    torch.manual_seed(0)
    model = transformers.BartForConditionalGeneration(transformers.BartConfig())
    length = SUMMARY_TOKENS + 1
    model.generation_config.update(min_length=length, max_length=length, no_repeat_ngram_size=3)
    return model.to(args.device, dtype).eval()


def read_rows(path, count):
    with gzip.open(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file][:count]


def random_tokens(*shape):
    return torch.randint(4, 50_000, shape, generator=torch.Generator().manual_seed(0))


def batches(args, count, size):
    """Inputs in batches of similar length, for both sides alike."""
    if args.random_weights:
        sources = random_tokens(count, SOURCE_TOKENS).to(args.device)
        return [{"input_ids": ids, "attention_mask": torch.ones_like(ids)} for ids in sources.split(size)]
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    texts = sorted((row["document"] for row in read_rows(args.data, count)), key=len)
    encode = partial(tokenizer, truncation=True, max_length=1024, padding=True, return_tensors="pt")
    return [encode(texts[start : start + size]).to(args.device) for start in range(0, len(texts), size)]


def timed(work, device):
    """The result of `work()` and its seconds."""
    wait = torch.cuda.synchronize if device.startswith("cuda") else lambda: None
    wait()
    start = time.perf_counter()
    result = work()
    wait()
    return result, time.perf_counter() - start


def run_worker(python, name):
    """Runs this script again as one contestant, and reads the JSON on its last line."""
    output = subprocess.run([python, *sys.argv, "--worker", name], check=True, stdout=subprocess.PIPE, text=True)
    return json.loads(output.stdout.splitlines()[-1])


def run_process(*command):
    """Its output, its seconds and its peak resident memory in MiB."""
    # A child's peak starts at its parent's size, so a small interpreter stands between.
    output = subprocess.run([sys.executable, "-c", _WATCH, *command], check=True, stdout=subprocess.PIPE, text=True)
    text, _, figures = output.stdout.rstrip().rpartition("\n")
    return text, *map(float, figures.split())


def hardware(device):
    if device.startswith("cuda"):
        return f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    return f"{platform.machine()} CPU, {torch.get_num_threads()} threads, torch {torch.__version__}"
