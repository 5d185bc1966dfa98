"""`--runtime-weights`: the patched binary equals the plain graph, which equals Arm's reference model."""

import re
import struct
from dataclasses import replace

import harness
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from ethosu import mlw_codec
from harness import U55, U65, U85, VELA, armedge, normal, uniform
from simulator import Fault, Span, read_job
from torch import nn

FLAG = "--runtime-weights"
KERNEL_WAIT = 18


class Attention(nn.Module):
    """Neither the tokens nor a head's size fill the NPU's blocks."""

    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(48, 144), nn.Linear(48, 48)

    def forward(self, x):
        q, k, v = self.qkv(x).reshape(1, 37, 3, 2, 24).permute(2, 0, 3, 1, 4).unbind(0)
        return self.out(F.scaled_dot_product_attention(q, k, v).transpose(1, 2).reshape(x.shape))


@pytest.fixture(scope="module")
def attention(tmp_path_factory):
    torch.manual_seed(0)
    return harness.export(tmp_path_factory.mktemp("attention"), Attention(), normal(1, 37, 48))


@pytest.fixture(scope="module")
def product(tmp_path_factory):
    """Its second operand is an input, so the check gives it the code -128."""
    exported = harness.export(tmp_path_factory.mktemp("product"), torch.matmul, normal(24, 64), normal(64, 16))
    return exported.compile(U55, ["--scheme", "int8", FLAG])


def count_products(compiled):
    return sum(region.get("runtime_weight_products", 0) for region in compiled.manifest["regions"])


def test_attention_gains_in_every_form(attention):
    plain = attention.compile(U55, ["--scheme", "int8"])
    fast = attention.compile(U55, ["--scheme", "int8", FLAG, "--emit", "c,pte,tflite"]).verify(plain.sqnr - 1.5)
    assert (count_products(plain), count_products(fast), fast.stderr) == (0, 2, "")
    assert fast.region["cycles"] < plain.region["cycles"] / 2
    assert "Products   2 with run-time weights" in fast.stdout
    assert "equals the TOSA graph" in armedge("verify", fast.folder).stdout
    for name in "model.pte", "model.tflite":
        assert "a kernel wrote (unconfirmed)" in armedge("inspect", fast.folder / name, "--settings").stdout
    assert "a kernel wrote" not in armedge("inspect", plain.folder, "--settings").stdout


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        (U55, ["--scheme", "a16w8", "--vela-flag=--optimise=Size"]),
        ("ethos-u55-32", ["--scheme", "int8", "--memory-mode", "Sram_Only"]),
        ("ethos-u65-512", ["--scheme", "a16w8"]),
    ],
)
def test_other_machines(attention, target, flags):
    assert count_products(attention.compile(target, [*flags, FLAG]).verify()) == 2


def test_zero_points_and_broadcasts(check):
    def multiply(a, b, shared):
        return a @ b.transpose(-1, -2), a @ shared

    operands = normal(2, 3, 20, 40), uniform(1, 3, 18, 40), uniform(40, 12, low=-1, high=3)
    flags = ["--scheme", "int8", "--io-type", "uint8", FLAG]
    assert count_products(check(multiply, *operands, target=U65, flags=flags)) == 2


def test_more_weights_than_one_slice_holds(check):
    """Vela also copies the first operand out of DRAM."""
    flags = ["--scheme", "a16w8", FLAG]
    assert count_products(check(torch.matmul, normal(40, 100), normal(100, 700), target=U65, flags=flags)) == 1


def test_plain_graph_of_16_bits_compiles_alone(export, tmp_path):
    compiled = export(torch.matmul, normal(16, 32), normal(32, 16)).compile(U55, ["--scheme", "a16w8", FLAG]).verify(35)
    assert count_products(compiled) == 1
    armedge("compile", compiled.folder / "npu0.tosa", "--target", U55, "-o", tmp_path / "again")


def test_arms_decoder_reads_the_stream(product):
    listing = armedge("inspect", product.folder, "--commands").stdout
    size, offset = re.search(r"(\d+) bytes of weights at scratch\+(\w+)", listing).groups()
    job = replace(read_job(product.folder / "npu0.bin"), outputs=[Span(int(offset, 16), int(size))])
    weights = np.random.default_rng(0).permutation(np.arange(64 * 16)).astype(np.int8).reshape(64, 16)
    (stream,) = job.run(bytes(24 * 64), weights.tobytes())

    ohwi = np.maximum(weights.T, -127).astype(np.int16).reshape(16, 1, 1, 64).copy()
    arms, _ = mlw_codec.reorder_encode(8, 8, ohwi, 16, False, False, 8, 8, 8)
    assert mlw_codec.decode(bytearray(stream)) == mlw_codec.decode(arms)


def test_simulator_misses_the_wait_for_the_packing(product):
    job = read_job(product.folder / "npu0.bin")
    words, at = list(struct.unpack(f"<{len(job.payload) // 4}I", job.payload)), 8
    while at < len(words):
        if words[at] == KERNEL_WAIT:
            words[at] |= 1 << 16
        at += 2 if words[at] & 0x4000 else 1
    with pytest.raises(Fault, match=r"^CONV .* KERNEL_WAIT is missing .* holds its weights"):
        replace(job, payload=struct.pack(f"<{len(words)}I", *words)).run(bytes(24 * 64), bytes(64 * 16))


def test_plain_graph_serves_if_the_stand_in_fails(product, tmp_path):
    vela = tmp_path / "vela"
    vela.write_text(
        f'#!/bin/sh\n[ "$1" != --version ] && mkdir "{tmp_path}/once" && echo no luck && exit 1\nexec "{VELA}" "$@"\n'
    )
    vela.chmod(0o755)
    compiled = product.model.compile(U55, ["--scheme", "int8", FLAG, "--vela", vela]).verify()
    assert re.search("warning: --runtime-weights failed.*no luck", compiled.stderr)
    assert count_products(compiled) == 0


def test_says_once_where_it_is_idle(export, product):
    row = export(torch.matmul, normal(1, 32), normal(32, 16))
    for compiled, reason in [(row.compile(U55, [FLAG]), "would gain"), (product.model.compile(U85, [FLAG]), U85)]:
        assert compiled.stderr.count("warning") == 1
        assert re.search(f"{FLAG} has no effect.*{reason}", compiled.stderr)
        assert count_products(compiled) == 0
