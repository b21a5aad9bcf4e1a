"""Beam search with bart-large-cnn, against `model.generate` and CTranslate2 at equal precision and threads.

make speed-peers
.venv/bin/python benchmarks/beams.py --data cnn_dailymail.validation.jsonl.gz
.venv/bin/python benchmarks/beams.py --random-weights    # on a GPU
"""

import json
import site
import sys
from functools import partial
from tempfile import TemporaryDirectory

import common
import torch
import transformers


def ctranslate2_generate(model, folder):
    """With the checkpoint's own decoding settings."""
    site.addsitedir(str(common.PEERS / "ctranslate2"))
    import ctranslate2

    tokenizer, config = transformers.AutoTokenizer.from_pretrained(common.MODEL), model.generation_config
    ctranslate2.converters.TransformersConverter(common.MODEL).convert(folder, force=True)
    translator = ctranslate2.Translator(folder, compute_type="float32", intra_threads=torch.get_num_threads())

    def generate(input_ids, attention_mask, num_beams, min_length=config.min_length, max_length=config.max_length):
        rows = [ids[mask.bool()].tolist() for ids, mask in zip(input_ids, attention_mask, strict=True)]
        results = translator.translate_batch(
            list(map(tokenizer.convert_ids_to_tokens, rows)),
            [[tokenizer.bos_token]] * len(rows),
            beam_size=num_beams,
            length_penalty=config.length_penalty,
            no_repeat_ngram_size=config.no_repeat_ngram_size,
            min_decoding_length=max(0, min_length - 1),  # it does not count the start token
            max_decoding_length=max_length - 1,
        )
        return [torch.tensor(tokenizer.convert_tokens_to_ids(each.hypotheses[0])) for each in results]

    return generate


def work(args, folder):
    model = common.load_model(args, torch.float32 if args.device == "cpu" else torch.bfloat16)
    if args.worker == "ctranslate2":
        generate = ctranslate2_generate(model, folder)
    elif args.worker == "transformers":
        generate = model.generate
    else:
        import hf_factsum

        generate = partial(hf_factsum.generate, model)
    inputs, results = common.batches(args, args.documents, args.batch_size), {}
    generate(**{name: ids[:1, :16] for name, ids in inputs[0].items()}, num_beams=2, min_length=0, max_length=4)
    for beams in args.beams:
        outputs, seconds = common.timed(
            lambda n=beams: [generate(**each, num_beams=n) for each in inputs], args.device
        )
        results[beams] = seconds, [row[row > 3].tolist() for output in outputs for row in output]  # no special tokens
    print(json.dumps(results))


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--documents", type=int, help="default: 4 on a CPU, 256 on a GPU")
    parser.add_argument("--batch-size", type=int, help="for all sides; default: 4 on a CPU, 64 on a GPU")
    parser.add_argument("--beams", type=int, nargs="+", default=[4, 6])
    parser.add_argument("--peers", nargs="*", choices=["transformers", "ctranslate2"])
    args = parser.parse_args()
    on_cpu = args.device == "cpu"
    args.documents, args.batch_size = (
        args.documents or (4 if on_cpu else 256),
        args.batch_size or (4 if on_cpu else 64),
    )
    if args.worker:
        with TemporaryDirectory() as folder:
            return work(args, folder)
    usual = ["transformers", *["ctranslate2"] * (on_cpu and not args.random_weights)]
    ours = common.run_worker(sys.executable, "ours")
    print(common.hardware(args.device), f"{args.documents} documents, batch {args.batch_size}", sep=", ")
    for beams, (seconds, _) in ours.items():
        print(f"{beams} beams, hf_factsum: {seconds / args.documents:.2f} s a document", flush=True)
    for peer in usual if args.peers is None else args.peers:
        for beams, (seconds, ids) in common.run_worker(sys.executable, peer).items():
            same = sum(one == other for one, other in zip(ids, ours[beams][1], strict=True))
            print(
                f"{beams} beams, {peer}: {seconds / args.documents:.2f} s a document, "
                f"{seconds / ours[beams][0]:.2f} times; {same} of {len(ids)} identical",
                flush=True,
            )
    return None


if __name__ == "__main__":
    main()
