"""16 diverse candidates from bart-large-cnn, against transformers 4.56.2 at equal precision.

make peers
.venv/bin/python benchmarks/candidates.py --data cnn_dailymail.validation.jsonl.gz
.venv/bin/python benchmarks/candidates.py --random-weights    # on a GPU
"""

import json
import sys
from functools import partial

import common
import torch
import transformers


def work(args):
    model = common.load_model(args, torch.float32 if args.device == "cpu" else torch.bfloat16)
    if args.worker == "peer":
        generate, count, size = model.generate, args.peer_documents, args.peer_batch_size
    else:
        import hf_factsum

        generate, count, size = partial(hf_factsum.generate, model), args.documents, args.batch_size
    inputs = common.batches(args, count, size)
    warm_up = {name: tensor[:1, :16] if args.device == "cpu" else tensor for name, tensor in inputs[0].items()}
    generate(**warm_up, **common.DIVERSE, min_length=0, max_length=4)
    outputs, seconds = common.timed(lambda: [generate(**batch, **common.DIVERSE) for batch in inputs], args.device)
    ids = [row[row != model.config.pad_token_id].tolist() for output in outputs for row in output]
    print(json.dumps({"version": transformers.__version__, "rate": len(ids) / 16 / seconds, "ids": ids}))


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--documents", type=int, help="default: 6 on a CPU, 1024 on a GPU")
    parser.add_argument("--batch-size", type=int, help="default: 6 on a CPU, 256 on a GPU")
    parser.add_argument("--peer-documents", type=int, help="default: the same on a CPU, 32 on a GPU")
    parser.add_argument("--peer-batch-size", type=int, help="default: 1 on a CPU, 32 on a GPU")
    args = parser.parse_args()
    on_cpu = args.device == "cpu"
    args.documents = args.documents or (6 if on_cpu else 1024)
    args.batch_size = args.batch_size or (6 if on_cpu else 256)
    args.peer_documents = args.peer_documents or (args.documents if on_cpu else 32)
    args.peer_batch_size = args.peer_batch_size or (1 if on_cpu else 32)
    if args.worker:
        return work(args)

    peer, ours = common.run_worker(common.PEER_PYTHON, "peer"), common.run_worker(sys.executable, "ours")
    print(common.hardware(args.device), "fp32" if on_cpu else "bf16", sep=", ")
    print(f"transformers {peer['version']}, batch {args.peer_batch_size}: {peer['rate']:.4f} documents/s")
    print(f"hf_factsum, batch {args.batch_size}: {ours['rate']:.4f} documents/s")
    print(f"Ratio: {ours['rate'] / peer['rate']:.1f}")
    if args.documents == args.peer_documents and not args.random_weights:
        same = sum(one == other for one, other in zip(peer["ids"], ours["ids"], strict=True))
        print(f"Identical candidates: {same} of {len(ours['ids'])}")
    return None


if __name__ == "__main__":
    main()
