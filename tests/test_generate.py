"""`generate` against the installed transformers, and against 4.56.2 for diverse search."""

import copy
import itertools

import pytest
import tiny
import torch
import transformers
from peft import LoraConfig, PrefixTuningConfig, PromptTuningConfig, get_peft_model

from hf_factsum import InputError, generate
from hf_factsum.seq2seq.backbone import find_backbone

ORDINARY = ("m2m_100", "umt5")
RULES = {"no_repeat_ngram_size": 2, "min_length": 4, "forced_bos_token_id": 5, "forced_eos_token_id": 2}
PLAIN = [
    {},
    RULES,
    {"num_beams": 2},
    {"num_beams": 4, "num_return_sequences": 3, "length_penalty": 2.0, "early_stopping": True, **RULES},
    {"num_beams": 3, "num_return_sequences": 3, "length_penalty": 0.0},
    {"num_beams": 3, "early_stopping": "never", "min_new_tokens": 3, "bad_words_ids": [[7], [8, 9]]},
    {"num_beams": 3, "num_return_sequences": 2, "repetition_penalty": 1.5, "eos_token_id": [2, 11]},
    {"num_beams": 3, "encoder_no_repeat_ngram_size": 1, "renormalize_logits": True},
    {"num_beams": 2, "prefix_allowed_tokens_fn": tiny.allowed_tokens},
    {"prefix_allowed_tokens_fn": tiny.allowed_tokens},
    {"num_beams": 2, "decoder_input_ids": torch.arange(4, 14).view(5, 2)},
    {"num_beams": 2, "min_length": 45, "max_length": 50},  # the cache has to grow
]
GROUPS = {"num_beams": 6, "num_return_sequences": 6, "diversity_penalty": 1.0, "max_length": 14}
DIVERSE = [
    GROUPS | {"num_beam_groups": groups} | options
    for groups in (6, 3)
    for options in (
        {},
        {"early_stopping": True, "length_penalty": 2.0, **RULES},
        {"early_stopping": "never", "diversity_penalty": 0.3, "num_return_sequences": 2},
        {"repetition_penalty": 1.4, "encoder_no_repeat_ngram_size": 2, "length_penalty": 0.5},
        {"max_length": 4, "early_stopping": True, "eos_token_id": [2, 11], "diversity_penalty": 5.0},
        {"constrained": True},
    )
]
CASES = [
    {"family": family, "seed": seed, "options": options}
    for family in (*tiny.FAMILIES, "m2m_100")
    for seed, options in enumerate(DIVERSE)
]


def build(family, seed=0):
    return tiny.eager_to_end(tiny.model(family, seed))


@pytest.fixture(scope="module")
def peer_outputs(peer):
    return peer("tiny_generate", CASES)


@pytest.mark.parametrize("family", [*tiny.FAMILIES, *ORDINARY])
def test_greedy_and_beams_equal_the_installed_transformers(family):
    assert (find_backbone(build(family)) is None) == (family in ORDINARY)
    lengths = set()
    for seed, options in enumerate(PLAIN):
        model, options = build(family, seed), {"max_length": 14} | options
        inputs = tiny.batch(model, seed=seed)
        output = generate(model, **inputs, **options)
        assert output.tolist() == model.generate(**inputs, **options).tolist(), options
        lengths.update((output[:, 1:] == model.config.eos_token_id).byte().argmax(1).tolist())
    assert len(lengths) > 3, "the outputs should end at different times"


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "m2m_100"])
def test_diverse_search_equals_transformers_4(family, peer_outputs):
    lengths = set()
    for case, (sequences, scores) in zip(CASES, peer_outputs, strict=True):
        if case["family"] == family:
            model, options = build(family, case["seed"]), dict(case["options"])
            if options.pop("constrained", False):
                options["prefix_allowed_tokens_fn"] = tiny.allowed_tokens
            output = generate(model, **tiny.batch(model, seed=case["seed"]), **options, return_dict_in_generate=True)
            assert output.sequences.tolist() == sequences, options
            assert output.sequences_scores.tolist() == pytest.approx(scores, abs=1e-4)
            lengths.update((output.sequences != model.config.pad_token_id).sum(1).tolist())
    assert len(lengths) > 5, "the beams should end at different times"


def test_the_checkpoints_generation_config_is_honoured():
    model = build("bart")
    inputs = tiny.batch(model)
    explicit = generate(model, **inputs, **DIVERSE[1])
    assert torch.equal(
        generate(model, **inputs, generation_config=transformers.GenerationConfig(**DIVERSE[1])), explicit
    )
    model.generation_config.update(**DIVERSE[1])
    assert torch.equal(generate(model, **inputs), explicit)


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_results_depend_on_neither_batch_nor_padding(family):
    model = build(family)
    inputs = tiny.batch(model)
    together = generate(model, **inputs, **DIVERSE[6]).view(5, 6, -1)
    assert torch.equal(generate(model, inputs["input_ids"], **DIVERSE[6]).view(5, 6, -1), together)
    for row, (ids, mask) in enumerate(zip(*inputs.values(), strict=True)):
        alone = generate(model, ids[None, mask.bool()], **DIVERSE[6])
        assert torch.equal(alone, together[row, :, : alone.shape[1]])
    on_the_left = {name: tensor.flip(1) for name, tensor in inputs.items()}
    options = {"num_beams": 3, "max_length": 10}
    assert torch.equal(generate(model, **on_the_left, **options), model.generate(**on_the_left, **options))


@pytest.mark.parametrize(("family", "targets"), [("bart", "all-linear"), ("t5", ["q", "k", "v", "o", "wi"])])
def test_lora_applies_and_the_model_is_left_as_found(family, targets):
    torch.manual_seed(0)
    model = build(family)
    inputs = tiny.batch(model)
    untuned = generate(model, **inputs, **DIVERSE[0])
    model = get_peft_model(
        model, LoraConfig(task_type="SEQ_2_SEQ_LM", target_modules=targets, init_lora_weights=False)
    ).eval()
    before = copy.deepcopy(model.config.to_dict()), repr(model), model.generation_config.to_dict()
    assert find_backbone(model) is not None
    tuned = generate(model, **inputs, **DIVERSE[0])
    assert tuned.tolist() != untuned.tolist()
    assert torch.equal(tuned, generate(model, **inputs, **DIVERSE[0], use_cache=False))  # the ordinary attention
    options = {"num_beams": 3, "max_length": 12}
    assert torch.equal(generate(model, **inputs, **options), model.generate(**inputs, **options))
    assert before == (model.config.to_dict(), repr(model), model.generation_config.to_dict())


@pytest.mark.parametrize("kind", [PrefixTuningConfig, PromptTuningConfig])
def test_learned_prompts_are_not_bypassed(kind):
    torch.manual_seed(0)
    model = build("t5")
    inputs, options = tiny.batch(model), {"num_beams": 2, "max_length": 8, "min_length": 8}
    untuned = generate(model, **inputs, **options)
    sizes = {"token_dim": 12} if kind is PrefixTuningConfig else {}
    model = get_peft_model(model, kind(task_type="SEQ_2_SEQ_LM", num_virtual_tokens=4, **sizes)).eval()
    tuned = generate(model, **inputs, **options)
    assert tuned.tolist() == model.generate(**inputs, **options).tolist() != untuned.tolist()


def test_samples_follow_the_models_distribution():
    model = build("bart")
    inputs = tiny.batch(model, lengths=(6,))
    options = {"do_sample": True, "top_k": 5, "temperature": 1.5, "max_length": 2}
    tokens = torch.cat([generate(model, **inputs, **options, num_return_sequences=500, seeds=[s]) for s in range(8)])
    logits = model(**inputs, decoder_input_ids=torch.tensor([[2]])).logits[0, 0] / 1.5
    expected = logits.masked_fill(logits < logits.topk(5).values[-1], -torch.inf).softmax(0)
    found = tokens[:, 1].bincount(minlength=tiny.VOCABULARY) / len(tokens)
    assert (found - expected).abs().max() < 0.03
    assert not found[expected == 0].any()


def test_seeded_samples_do_not_depend_on_the_batch():
    model = build("t5")
    inputs, options = (
        tiny.batch(model),
        {"do_sample": True, "num_return_sequences": 4, "min_length": 4, "max_length": 10},
    )
    forward = generate(model, **inputs, **options, seeds=range(5)).view(5, 4, -1)
    flipped = {name: tensor.flip(0) for name, tensor in inputs.items()}
    assert torch.equal(generate(model, **flipped, **options, seeds=range(5)[::-1]).view(5, 4, -1).flip(0), forward)
    assert torch.equal(generate(model, **inputs, **options, seeds=range(5), use_cache=False).view(5, 4, -1), forward)
    assert len(forward[0].unique(dim=0)) > 1


def test_options_of_the_stock_loops_reach_them():
    model = build("bart")
    inputs = tiny.batch(model)
    output = generate(model, **inputs, min_length=6, max_length=6, return_dict_in_generate=True, output_scores=True)
    assert len(output.scores) == 5
    stop = transformers.StoppingCriteriaList([lambda ids, _, **__: torch.full((len(ids),), ids.shape[1] >= 3)])
    assert generate(model, **inputs, max_length=9, min_length=9, stopping_criteria=stop).shape[1] == 3
    with pytest.raises(ValueError, match="num_beans"):
        generate(model, **inputs, max_length=6, num_beans=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_beam_groups": 4}, "multiple of"),
        ({"diversity_penalty": 0.0}, "diversity_penalty"),
        ({"num_beam_groups": 1}, "no effect"),
        ({"do_sample": True}, "do_sample"),
        ({"max_time": 5.0}, "max_time"),
        ({"output_scores": True, "return_dict_in_generate": True}, "output_scores"),
        ({"lenght_penalty": 2}, "Did you mean 'length_penalty'"),
        ({"trust_remote_code": True}, "no remote code"),
        ({"seeds": range(5)}, "do_sample"),
        ({"max_length": 80, "min_length": 80, "use_cache": False}, "max_length"),
        ({"max_length": 80, "min_length": 80}, "max_length"),
    ],
)
def test_no_option_is_ignored(options, message):
    model = build("bart")
    with pytest.raises(InputError, match=message):
        generate(model, **tiny.batch(model), **DIVERSE[0] | options)


def test_bad_input_is_named():
    model = build("bart")
    with pytest.raises(InputError, match=r"Row 1 .* 65 tokens .* 64 positions"):
        generate(model, **tiny.batch(model, lengths=(3, 65)))
    with pytest.raises(InputError, match=r"Row 1 .* empty"):
        generate(model, **tiny.batch(model, lengths=(3, 0)))
    gpt = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=1, n_embd=8, n_head=1))
    with pytest.raises(InputError, match="not an encoder-decoder"):
        generate(gpt, torch.tensor([[1, 2]]))


@pytest.mark.parametrize(("family", "autocast"), list(itertools.product(["bart", "t5"], [False, True])))
def test_bf16_scores_are_close_to_fp32(family, autocast):
    model = build(family)
    inputs, options = tiny.batch(model), DIVERSE[0] | {"max_length": 3, "return_dict_in_generate": True}
    expected = generate(model, **inputs, **options).sequences_scores[::6]
    with torch.autocast("cpu", torch.bfloat16, enabled=autocast):
        found = generate(model if autocast else model.bfloat16(), **inputs, **options).sequences_scores[::6]
    assert (found - expected).abs().median() < 0.1
