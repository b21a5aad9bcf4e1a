import os
import subprocess
import sys

import pytest
import torch
from torch.nn import functional

from hf_factsum import kernels

CPU = torch.device("cpu")


@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("shape", [(), (0,), (1,), (3,), (11,), (40,), (300,), (1, 1), (2, 9)])
def test_linear_layers_equal_the_usual_ones(shape, bias, wide, monkeypatch):
    monkeypatch.setattr(kernels, "_WIDE", wide and torch.backends.mkldnn.is_available())
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(512, 600, bias), torch.randn(512, *shape).movedim(0, -1)
    with torch.no_grad(), kernels.fast_kernels(CPU):
        found = layer(inputs)
    torch.testing.assert_close(found, layer(inputs), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("options", [{}, {"scale": 0.1}, {"is_causal": True}, "bool", "float"])
def test_attention_in_bf16_is_close_to_the_usual_one(options, monkeypatch):
    monkeypatch.setattr(kernels, "_MAX_SCORES", 2**24)
    torch.manual_seed(0)
    inputs, seen = torch.randn(3, 2, 4, 7, 16).bfloat16(), torch.rand(2, 1, 7, 7) < 0.6
    seen[:, :, :, 0], seen[:, :, -1] = True, False  # the last query is padding that sees nothing
    if isinstance(options, str):
        options = {"attn_mask": seen if options == "bool" else torch.randn(2, 4, 7, 7).where(seen, -torch.inf)}
    with torch.no_grad(), kernels.fast_kernels(CPU):
        found = functional.scaled_dot_product_attention(*inputs, **options)
    expected = functional.scaled_dot_product_attention(*inputs.float(), **options)
    torch.testing.assert_close(found[:, :, :-1].float(), expected[:, :, :-1], atol=0.03, rtol=0)
    assert found.isfinite().all()


def test_precise_attention_is_the_usual_one(monkeypatch):
    monkeypatch.setattr(kernels, "_MAX_SCORES", 2**24)
    inputs = torch.randn(3, 2, 4, 7, 16).bfloat16()
    with torch.no_grad(), kernels.fast_kernels(CPU, precise=True):
        found = functional.scaled_dot_product_attention(*inputs)
    assert torch.equal(found, functional.scaled_dot_product_attention(*inputs))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs torch with oneDNN")
def test_kernels_of_old_shapes_are_dropped():
    code = """
import torch
from hf_factsum import kernels
for rows in (*range(2, 200), 2):
    print("NEXT", flush=True)
    kernels._onednn(torch.ones(rows, 8), torch.ones(8, 8))
"""
    env = {name: value for name, value in os.environ.items() if not name.endswith("CACHE_CAPACITY")}
    env["ONEDNN_VERBOSE"] = "profile_create"
    output = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True, check=True).stdout
    assert "create:cache_miss" in output.rpartition("NEXT")[2]


def test_frozen_weights_give_what_autocast_gives():
    layers, inputs = [torch.nn.Linear(8, 8).requires_grad_(False) for _ in range(2)], torch.randn(3, 8)
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        expected = [layer(inputs).tolist() for layer in layers * 2]
        with kernels.fast_kernels(CPU):
            assert [layer(inputs).tolist() for layer in layers * 2] == expected


def test_gradients_still_flow():
    layer = torch.nn.Linear(512, 600)
    with kernels.fast_kernels(CPU):
        layer(torch.ones(11, 512)).sum().backward()
    assert (layer.weight.grad == 11).all()
