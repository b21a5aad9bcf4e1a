"""What the benchmarks share. Their workers run in the peer's environment too, so it imports no hf_factsum."""

import argparse
import gzip
import json
import platform
import subprocess
import sys
import time
from pathlib import Path

import torch
import transformers

MODEL = "facebook/bart-large-cnn"
PEER_PYTHON = Path(__file__).parent.parent / ".peers/transformers-4/bin/python"
DIVERSE = {"num_beams": 16, "num_beam_groups": 16, "diversity_penalty": 1.0, "num_return_sequences": 16}
# With --random-weights: the shape of BART-large, and typical lengths of CNN/DailyMail.
SOURCE_TOKENS, SUMMARY_TOKENS = 800, 80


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


def hardware(device):
    if device.startswith("cuda"):
        return f"{torch.cuda.get_device_name(device)}, torch {torch.__version__}"
    return f"{platform.machine()} CPU, {torch.get_num_threads()} threads, torch {torch.__version__}"
