"""Runs in the peer's environment: answers a JSON list of requests on standard input with a JSON list."""

import json
import sys

import tiny
import torch
import transformers


def tiny_generate(family, seed, options):
    model = tiny.eager_to_end(tiny.model(family, seed))
    if options.pop("constrained", False):
        options["prefix_allowed_tokens_fn"] = tiny.allowed_tokens
    output = model.generate(
        **tiny.batch(model, seed=seed), **options, return_dict_in_generate=True, output_scores=True
    )
    return output.sequences.tolist(), output.sequences_scores.tolist()


def real_generate(name, inputs, options):
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    return model.generate(**{key: torch.tensor(value) for key, value in inputs.items()}, **options).tolist()


def bert_score(summaries, references, **options):
    from bert_score import score

    # With larger batches its padding takes part in the matching.
    return [
        values.tolist() for values in score(summaries, references, batch_size=1, use_fast_tokenizer=True, **options)
    ]


if __name__ == "__main__":
    assert transformers.__version__ == "4.56.2"
    torch.set_num_threads(torch.get_num_threads() if "real" in sys.argv[1] else 1)
    print(json.dumps([globals()[sys.argv[1]](**request) for request in json.load(sys.stdin)]))
