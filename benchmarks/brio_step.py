"""A BRIO step with 16 candidates on bart-large-cnn, against the authors' scheme: encoder once, states repeated.

    .venv/bin/python benchmarks/brio_step.py --data cnn_dailymail.validation.jsonl.gz
    .venv/bin/python benchmarks/brio_step.py --random-weights    # on a GPU

Both sides get the same batches, loss and dropout setting, and take turns. Activation memory is what the forward pass
keeps for the backward pass. The optimizer's update is the same work for both, and is shown beside.
"""

import tempfile
from functools import partial

import common
import torch
from datasets import Dataset
from torch.nn import functional
from transformers import AutoTokenizer, ByT5Tokenizer

import hf_factsum
from hf_factsum.training.modules import without_dropout


def authors_loss(model, args, batch):
    labels = [batch["labels"][:, None], batch["candidate_labels"]]
    length = max(part.shape[2] for part in labels)
    labels = torch.cat([functional.pad(part, (0, length - part.shape[2]), value=-100) for part in labels], 1)
    count = labels.shape[1]
    states = model.get_encoder()(batch["input_ids"], batch["attention_mask"])[0]
    logits = model(
        encoder_outputs=(states.repeat_interleave(count, 0),),
        attention_mask=batch["attention_mask"].repeat_interleave(count, 0),
        decoder_input_ids=model.prepare_decoder_input_ids_from_labels(labels.flatten(0, 1)),
        use_cache=False,
    ).logits.unflatten(0, labels.shape[:2])
    loss = functional.cross_entropy(
        logits[:, 0].flatten(0, 1), labels[:, 0].flatten(), label_smoothing=args.label_smoothing_factor
    )
    real = labels[:, 1:] != -100
    log_probs = logits[:, 1:].log_softmax(3).gather(3, labels[:, 1:, :, None].clamp(min=0))[..., 0]
    scores = (log_probs * real).sum(2) / real.sum(2) ** args.length_penalty
    for gap in range(1, count - 1):
        loss = loss + args.ranking_weight * (scores[:, gap:] - scores[:, :-gap] + gap * args.margin).relu().mean()
    return loss


def activation_bytes(model, forward):
    weights = {parameter.untyped_storage().data_ptr() for parameter in model.parameters()}
    kept = {}

    def keep(tensor):
        storage = tensor.untyped_storage()
        if storage.data_ptr() not in weights:
            kept[storage.data_ptr()] = storage.nbytes()
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        loss = forward()
    return loss, sum(kept.values())


def real_batches(args, model, tokenizer):
    """The model's own diverse candidates, in its own order. A document with fewer than 16 distinct ones is skipped."""
    rows = Dataset.from_list(common.read_rows(args.data, args.steps * args.batch_size))
    rows = hf_factsum.generate_candidates(model, tokenizer, rows, cache_dir=args.cache_dir, min_length=56)
    rows = [row | {"candidate_ranks": list(range(16))} for row in rows if len(set(row["candidates"])) == 16]
    collate = hf_factsum.DataCollatorForBrio(tokenizer, model=model)
    return [collate(rows[start : start + args.batch_size]) for start in range(0, len(rows), args.batch_size)]


def random_batch(size):
    """No shared prefixes and no padding: the least favourable input."""
    sources = common.random_tokens(size, common.SOURCE_TOKENS)
    labels = common.random_tokens(size, 17, common.SUMMARY_TOKENS)
    return {
        "input_ids": sources,
        "attention_mask": torch.ones_like(sources),
        "labels": labels[:, 0],
        "candidate_labels": labels[:, 1:],
        "candidate_ranks": torch.arange(16).expand(size, -1),
    }


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--steps", type=int, default=6)
    parser.add_argument("--batch-size", type=int, help="default: 1 on a CPU, 16 on a GPU")
    parser.add_argument("--cache-dir", help="keeps the candidates for the next run")
    args = parser.parse_args()
    on_cpu = args.device == "cpu"
    args.batch_size = args.batch_size or (1 if on_cpu else 16)
    model = common.load_model(args)
    if args.random_weights:
        tokenizer, batches = ByT5Tokenizer(), [random_batch(args.batch_size)] * args.steps
    else:
        tokenizer = AutoTokenizer.from_pretrained(common.MODEL)
        batches = real_batches(args, model, tokenizer)
    settings = hf_factsum.BrioTrainingArguments(tempfile.mkdtemp(), use_cpu=on_cpu, bf16=not on_cpu)
    trainer = hf_factsum.BrioTrainer(model, settings, processing_class=tokenizer)
    sides = {"authors": partial(authors_loss, model, settings), "hf_factsum": partial(trainer.compute_loss, model)}
    seconds, memory, losses = (dict.fromkeys(sides, 0.0) for _ in range(3))

    def step(side, batch):
        with trainer.accelerator.autocast():
            loss, kept = activation_bytes(model, lambda: sides[side](batch))
        loss.backward()
        return loss.item(), kept

    model.train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0, fused=True)
    with without_dropout(model):
        for number, batch in enumerate([batches[0], *batches]):  # the first round warms up
            batch = {name: tensor.to(args.device) for name, tensor in batch.items()}
            for side in sides:
                model.zero_grad()
                (loss, kept), taken = common.timed(partial(step, side, batch), args.device)
                for total, value in ((seconds, taken), (memory, kept / 2**30), (losses, loss)):
                    total[side] += value / len(batches) if number else 0
        optimizer.step()
        _, update = common.timed(optimizer.step, args.device)

    print(
        f"{common.hardware(args.device)}, {'fp32' if on_cpu else 'bf16'}, {len(batches)} batches of {args.batch_size}"
    )
    for side in sides:
        print(f"{side}: {seconds[side]:.2f} s, {memory[side]:.2f} GiB of activations, loss {losses[side]:.4f}")
    print(f"Forward and backward: {seconds['authors'] / seconds['hf_factsum']:.2f} times as fast")
    with_update = (seconds["authors"] + update) / (seconds["hf_factsum"] + update)
    print(f"With an AdamW update ({update:.2f} s) after every batch: {with_update:.2f} times")
    print(f"Activation memory: {memory['hf_factsum'] / memory['authors']:.2f} of the authors'")


if __name__ == "__main__":
    main()
