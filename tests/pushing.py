"""Trains and pushes each kind of model, then runs its card's snippets. It runs where the Hub is the stand-in."""

import contextlib
import io
import json
import re
import sys
from pathlib import Path

from datasets import load_from_disk
from huggingface_hub import ModelCard
from peft import LoraConfig

import hf_factsum


def printed(code):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {})
    return output.getvalue()


def main(folder, writer, encoder, nli):
    folder, outputs = Path(folder), {}
    lora, on_encoder = ["q_proj", "v_proj"], ["query", "value"]
    short = {"max_target_tokens": 9}
    for name, method, model, data, adapter, options in (
        ("brio", "Brio", writer, "ranked", None, short | {"eval_scorers": ["rouge"], "eval_strategy": "epoch"}),
        ("brio-lora", "Brio", "me/brio", "ranked", lora, {"push_to_hub": True}),
        ("local-lora", "Brio", writer, "ranked", lora, short | {"prefix": "summarize : "}),
        ("dasum", "DASum", writer, "corrupted", None, short),
        ("dasum-lora", "DASum", "me/brio", "corrupted", lora, {}),
        ("dasum-embedding", "DASum", "me/brio", "corrupted", lora, {"signal": "embedding"}),
        ("extractive", "Extractive", encoder, "articles", None, {}),
        ("extractive-lora", "Extractive", "me/extractive", "articles", on_encoder, {}),
        ("judge", "Judge", nli, "claims", None, {}),
        ("dae-lora", "Judge", "me/judge", "claims", on_encoder, {"arcs": True}),
        ("local-dae-lora", "Judge", encoder, "claims", on_encoder, {"arcs": True}),
    ):
        out, data = folder / name, load_from_disk(folder / data)
        out.mkdir()
        (out / "notes.txt").write_text("Not for anyone else.")
        usual = {"use_cpu": True, "max_steps": 2, "learning_rate": 1e-2, "save_steps": 1, "disable_tqdm": True}
        args = getattr(hf_factsum, f"{method}TrainingArguments")(str(out), **usual, **options)
        config = adapter and LoraConfig(target_modules=adapter, task_type="SEQ_2_SEQ_LM")
        trainer = getattr(hf_factsum, f"{method}Trainer")(
            model, args, train_dataset=data, eval_dataset=data, peft_config=config
        )
        trainer.train()
        trainer.save_model() if args.push_to_hub else trainer.push_to_hub(license="mit")
        outputs[name] = []

    rewriter = hf_factsum.Summarizer(writer, extractor=str(folder / "extractive"), num_sentences=1, max_new_tokens=6)
    rewriter.save_pretrained(folder / "rewriter")
    rewriter.push_to_hub("me/rewriter")
    outputs["rewriter"] = []
    for name, own in outputs.items():
        snippets = re.findall(r"```python\n(.*?)```", ModelCard.load(f"me/{name}").text, re.DOTALL)
        own += map(printed, [snippets[0].replace(f"me/{name}", str(folder / name)), *snippets])
    print(json.dumps(outputs))


if __name__ == "__main__":
    main(*sys.argv[1:])
