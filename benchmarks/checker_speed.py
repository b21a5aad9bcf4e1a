"""The checker against the usual recipe: DeBERTa-v3-large, every summary sentence against every chunk of the source.

.venv/bin/python benchmarks/checker_speed.py FOLDER_OF_LABELLED_SETS
"""

from functools import partial

import common
import labelled
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hf_factsum import FactChecker
from hf_factsum.checkpoints import load
from hf_factsum.hardware import default_device, fast_bf16
from hf_factsum.scorers.calibration import LARGE_MODEL
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import split

CHUNK_TOKENS = 420


def usual_recipe(device, dtype):
    model = load(AutoModelForSequenceClassification, LARGE_MODEL, dtype=dtype).to(device)
    return partial(every_chunk, model, load(AutoTokenizer, LARGE_MODEL), 2 if device == "cpu" else 64)


@torch.inference_mode()
def every_chunk(model, tokenizer, batch_size, summaries, sources):
    pairs = []
    for summary, source in zip(summaries, sources, strict=True):
        lang = detect_language(source)
        ids = tokenizer(source, add_special_tokens=False, verbose=False).input_ids
        chunks = [tokenizer.decode(ids[start : start + CHUNK_TOKENS]) for start in range(0, len(ids), CHUNK_TOKENS)]
        pairs += [(chunk, summary[start:end]) for start, end in split(summary, lang).spans for chunk in chunks]
    pairs.sort(key=lambda pair: len(pair[0]))
    for start in range(0, len(pairs), batch_size):
        inputs = tokenizer(pairs[start : start + batch_size], truncation=True, padding=True, return_tensors="pt")
        model(**inputs.to(model.device)).logits.softmax(1).tolist()


def compare_in(dtype, device, rows):
    sides = {
        "usual recipe": usual_recipe(device, dtype),
        "default": FactChecker(dtype=dtype),
        "fast": FactChecker(fast=True, dtype=dtype),
    }
    print(f"{common.hardware(device)}, {dtype}, {len(rows)} rows")
    seconds, texts = {}, ([row["summary"] for row in rows], [row["document"] for row in rows])
    for name, side in sides.items():
        side(*common.WARM_UP)
        _, seconds[name] = common.timed(partial(side, *texts), device)
        print(f"{name}: {seconds[name] / len(rows):.2f} s a row, {seconds['usual recipe'] / seconds[name]:.1f} times")


def main():
    rows = labelled.rows_asked_for(__doc__, each_label=1)
    for dtype in ["float32", *["bfloat16"] * fast_bf16(default_device())]:
        compare_in(dtype, default_device().type, rows)


if __name__ == "__main__":
    main()
