"""Tiny random models. The peer's process imports this too, so it must work on transformers 4.56."""

import torch
import transformers

FAMILIES = ("bart", "mbart", "pegasus", "marian", "t5", "mt5")
VOCABULARY = 40


def config(family, vocab_size=VOCABULARY, **changes):
    if family in ("t5", "mt5", "umt5"):
        values = {"d_model": 16, "d_kv": 6, "d_ff": 24, "num_layers": 2, "num_heads": 2, "dropout_rate": 0.0}
        values |= {"pad_token_id": 0, "eos_token_id": 1, "decoder_start_token_id": 0}
        values |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
    else:
        values = {"d_model": 16, "max_position_embeddings": 64, "dropout": 0.0, "scale_embedding": family != "bart"}
        for side in ("encoder", "decoder"):
            values |= {f"{side}_layers": 2, f"{side}_attention_heads": 2, f"{side}_ffn_dim": 24}
        values |= {"pad_token_id": 1, "bos_token_id": 0, "eos_token_id": 2, "decoder_start_token_id": 2}
        values |= {"forced_eos_token_id": None}
        if family == "m2m_100":
            values |= {"encoder_layerdrop": 0.0, "decoder_layerdrop": 0.0, "attention_dropout": 0.0}
    return transformers.AutoConfig.for_model(family, vocab_size=vocab_size, **values | changes)


def model(family, seed=0, **changes):
    """Weights large enough that outputs differ between sources and end at different lengths.

    They are drawn by name, so that every version of transformers builds the same model.
    """
    built = transformers.AutoModelForSeq2SeqLM.from_config(config(family, **changes)).eval()
    with torch.no_grad():
        for name, weight in built.state_dict().items():
            if "embed_positions" in name and family in ("pegasus", "marian"):  # fixed sines
                continue
            name = "embedding" if name.endswith(("shared.weight", "embed_tokens.weight", "lm_head.weight")) else name
            generator = torch.Generator().manual_seed(seed + sum(place * ord(c) for place, c in enumerate(name)))
            noise = torch.randn(weight.shape, generator=generator)
            weight.copy_(1 + 0.1 * noise if "norm" in name and name.endswith("weight") else 0.4 * noise)
    return built


def batch(model, lengths=(9, 4, 12, 7, 7), seed=0):
    generator = torch.Generator().manual_seed(seed)
    ids = torch.randint(3, VOCABULARY, (len(lengths), max(lengths)), generator=generator)
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return {"input_ids": ids.masked_fill(~mask, model.config.pad_token_id), "attention_mask": mask.long()}


def eager_to_end(model):
    """A head of its own, since a tied one repeats its input, with the end token about as likely as the best few."""
    noise = torch.randn(model.lm_head.weight.shape, generator=torch.Generator().manual_seed(0))
    model.lm_head.weight = torch.nn.Parameter(noise * (2.0 if model.config.model_type == "t5" else 0.5))
    bias = torch.zeros(model.lm_head.out_features)
    bias[model.config.eos_token_id] = 1.5
    model.lm_head.bias = torch.nn.Parameter(bias)
    return model


def allowed_tokens(document, _):
    return [1, 2, *range(3 + document, VOCABULARY, 3)]
