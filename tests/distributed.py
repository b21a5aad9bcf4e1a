"""Every trainer and data step. The tests run it in their own process, and in two that torchrun starts."""

import os
import pickle
import sys
from pathlib import Path

import yaml
from accelerate.state import AcceleratorState, DistributedType, PartialState
from datasets import load_from_disk

import hf_factsum
from hf_factsum import processes
from hf_factsum.cli.main import main

SAME = {"optim": "sgd", "learning_rate": 1e-3, "warmup_steps": 0, "max_grad_norm": 0, "disable_dropout": True}


def trainers(folder, writer, encoder, nli):
    """Weights and evaluation, at a total batch of 4, for each method and count of rows."""
    results, world = {}, processes.count()
    for method, model, name, options in (
        ("Brio", writer, "ranked", {"eval_scorers": ["rouge"], "max_target_tokens": 12}),
        ("DASum", writer, "corrupted", {"signal": "embedding"}),
        ("Extractive", encoder, "articles", {}),
        ("Judge", nli, "claims", {"arcs": True}),
    ):
        for rows in (11, 2 if method == "Judge" else 1):
            data = load_from_disk(folder / name).select(range(1, rows + 1))
            batch = {"per_device_train_batch_size": 4 // world**2, "gradient_accumulation_steps": world}
            args = getattr(hf_factsum, f"{method}TrainingArguments")(
                str(folder / f"{method}-{rows}-{world}"),
                num_train_epochs=2,
                save_strategy="no",
                disable_tqdm=True,
                dataloader_pin_memory=False,
                **batch | SAME | options,
            )
            assert args.world_size == world
            trainer = getattr(hf_factsum, f"{method}Trainer")(model, args, train_dataset=data, eval_dataset=data)
            trainer.train()
            metrics = {
                key: value for key, value in trainer.evaluate().items() if "time" not in key and "second" not in key
            }
            assert hasattr(trainer.model, "reshard") == ("FSDP_VERSION" in os.environ)
            trainer.save_model()
            processes.gather(lambda: None)
            saved = trainer.load_model(args.output_dir, None, args, None)[0]
            results[method, rows] = saved.state_dict(), metrics
    return results


def steps(folder, writer, encoder, nli):
    """Each step's rows, and how many summaries this process scored for one of them."""
    results, scored = {}, []
    checker = hf_factsum.FactChecker(model=nli, lang="en")

    def length(summaries, sources, references):
        scored.extend(summaries)
        return list(map(len, summaries))

    for rows in (11, 1):
        data, sample = (
            load_from_disk(folder / "articles").select(range(rows)),
            hf_factsum.read_dataset("sample:en").select(range(rows)),
        )
        written = hf_factsum.generate_candidates(
            writer,
            None,
            data,
            3,
            strategy="sampling",
            max_new_tokens=6,
            input_format=hf_factsum.InputFormat(max_source_tokens=30),
            cache_dir=folder / f"cache-{processes.count()}",
        )
        summarizer = hf_factsum.Summarizer(writer, checker=checker, num_candidates=2, max_new_tokens=6)
        made = {
            "candidates": hf_factsum.rank_candidates(written, "rouge"),
            "filter": hf_factsum.filter_dataset(data, length, share=0.5),
            "labels": hf_factsum.label_sentences(data),
            "pairs": hf_factsum.build_rewrite_pairs(data),
            "counterfactuals": hf_factsum.make_counterfactuals(sample),
            "claims": hf_factsum.make_claims(sample, per_document=4),
            "summaries": hf_factsum.summarize_dataset(summarizer, data).remove_columns(
                ["summary_score", "summary_sentences"]
            ),
        }
        results |= {(name, rows): each.to_list() for name, each in made.items()}
    return results, len(scored)


def commands(folder, writer, encoder, nli, name):
    """A recipe, and `score`, with the files that they leave."""
    out, rows, world = folder / name, str(folder / "rows.jsonl"), processes.count()
    settings = {"checker.model": nli, "format.max_target_tokens": 12, "brio.per_device_train_batch_size": 4 // world}
    settings |= {f"brio.{key}": value for key, value in SAME.items()} | {"cache_dir": folder / f"cache-{world}"}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    assert not main(["run", "quickstart", "--data", rows, "--model", writer, "--output-dir", str(out), *flags])
    assert not main(
        [
            "score",
            rows,
            "--metric=bertsource",
            f"--set=model_type={encoder}",
            "--set=idf=true",
            "-o",
            str(out / "scores.jsonl"),
        ]
    )


def mishaps(folder):
    """A failure in the second process, and a step that only the first one runs."""
    data = load_from_disk(folder / "articles")
    try:
        hf_factsum.filter_dataset(data, lambda summaries, *_: [0.0] * (len(summaries) - processes.rank()), share=0.5)
    except hf_factsum.InputError as error:
        message = str(error)
    processes.PATIENCE = 0.2
    return message, processes.rank() or len(hf_factsum.label_sentences(data))


def allow_fsdp_on_the_cpu():
    """With the settings of docs/launch/fsdp.yaml. accelerate itself starts FSDP only on accelerators."""
    settings = yaml.safe_load((Path(__file__).parent.parent / "docs/launch/fsdp.yaml").read_text())["fsdp_config"]
    os.environ.update({key.upper(): str(value) for key, value in settings.items()}, ACCELERATE_USE_FSDP="true")
    build = AcceleratorState.__init__

    def with_plugin(self, *args, fsdp_plugin=None, **kwargs):
        build(self, *args, **kwargs)
        if fsdp_plugin is not None:
            self.distributed_type, self.fsdp_plugin = DistributedType.FSDP, fsdp_plugin
            PartialState._shared_state["distributed_type"] = DistributedType.FSDP

    AcceleratorState.__init__ = with_plugin


if __name__ == "__main__":
    folder, *models = Path(sys.argv[1]), *sys.argv[2:]
    results = {"steps": steps(folder, *models), "trainers": trainers(folder, *models)}
    commands(folder, *models, "ddp")
    allow_fsdp_on_the_cpu()
    results["sharded"] = trainers(folder, *models)
    commands(folder, *models, "fsdp")
    results["mishaps"] = mishaps(folder)
    (folder / f"rank-{processes.rank()}.pickle").write_bytes(pickle.dumps(results))
    processes.gather(lambda: None)
