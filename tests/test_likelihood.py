"""Likelihoods over a shared source against the model's own `forward` on repeated sources."""

import pytest
import tiny
import torch
from peft import LoraConfig, get_peft_model

from hf_factsum.seq2seq import likelihood
from hf_factsum.seq2seq.prefix_tree import build_prefix_tree


def labels_for(seed, count=14, length=16):
    """Few distinct tokens, so that prefixes and whole sequences repeat. The second source gets none."""
    generator = torch.Generator().manual_seed(seed)
    labels = torch.randint(4, 6, (count, length), generator=generator)
    lengths = torch.randint(1, length + 1, (count, 1), generator=generator)
    sources = torch.tensor([0, 2, 3, 4])[torch.randint(0, 4, (count,), generator=generator)]
    return labels.masked_fill(torch.arange(length) >= lengths, -100), sources


def repeated(model, input_ids, attention_mask, labels, sources):
    log_probs = model(
        input_ids=input_ids[sources], attention_mask=attention_mask[sources], labels=labels
    ).logits.log_softmax(2)
    real = labels != -100
    return log_probs.gather(2, labels.clamp(min=0)[..., None])[..., 0] * real, log_probs.mean(2) * real


def values_and_gradients(function, model, labels, sources):
    model.zero_grad()
    inputs = {name: tensor.to(model.device) for name, tensor in tiny.batch(model).items()}
    values = torch.stack(tuple(function(model, *inputs.values(), labels, sources)))
    (values * torch.rand(values.shape, generator=torch.Generator().manual_seed(0)).to(values)).sum().backward()
    return values, {name: weight.grad for name, weight in model.named_parameters() if weight.grad is not None}


def assert_same(model, labels, sources):
    found = values_and_gradients(likelihood.token_log_probs, model, labels, sources)
    expected = values_and_gradients(repeated, model, labels, sources)
    assert expected[1]
    torch.testing.assert_close(found[0], expected[0], atol=1e-4, rtol=1e-4)
    largest = max(gradient.abs().max() for gradient in expected[1].values())
    torch.testing.assert_close(found[1], expected[1], atol=2e-5 * float(largest), rtol=1e-3)


@pytest.mark.parametrize("family", [*tiny.FAMILIES, "m2m_100", "umt5"])
@pytest.mark.parametrize("checkpointing", [False, True])
def test_values_and_gradients(family, checkpointing):
    model = tiny.model(family).train()
    if checkpointing:
        model.gradient_checkpointing_enable()
    assert_same(model, *labels_for(int(checkpointing)))


def test_with_lora_and_several_chunks_of_logits(monkeypatch):
    monkeypatch.setattr(likelihood, "_CPU_LOGITS", 100 * tiny.VOCABULARY)
    config = LoraConfig(target_modules=["k_proj", "v_proj", "fc1", "lm_head"], init_lora_weights=False)
    assert_same(get_peft_model(tiny.model("bart"), config), *labels_for(0, count=60, length=40))


@pytest.mark.parametrize("seed", range(20))
def test_the_tree_holds_each_prefix_once(seed):
    labels, sources = labels_for(seed, count=1 + seed, length=1 + seed % 6)
    real = labels != -100
    tree = build_prefix_tree(labels, real, sources, 5)
    nodes = {}
    for row, place in real.nonzero().tolist():
        node = int(tree.node_of_token[row, place])
        assert nodes.setdefault((int(sources[row]), *labels[row, : place + 1].tolist()), node) == node
        assert (tree.tokens[node], tree.positions[node]) == (labels[row, place], place)
    assert sorted(nodes.values()) == list(range(len(tree.tokens)))
    assert tree.nodes_per_document == [sum(prefix[0] == source for prefix in nodes) for source in range(5)]
