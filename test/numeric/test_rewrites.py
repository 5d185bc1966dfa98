"""The exact rewrites: each applies, keeps the float results, and compiles for an NPU."""

import re

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, U55, U85, normal, rules
from torch import nn


class Net(nn.Module):
    def __init__(self, function, **members):
        super().__init__()
        self.function = function
        for name, member in members.items():
            setattr(self, name, member)

    def forward(self, *inputs):
        return self.function(self, *inputs)


def compile_with(names, model, target, flags=()):
    """Compiles a model, which the passes `names` must change."""
    compiled = model.compile(target, ["--report-passes", *flags])
    for name in names.split():
        assert re.search(rf"{name}\b.*\bchanged", compiled.stdout + compiled.stderr), name
    return compiled


def check_rewrite(names, model, target, min_sqnr=25):
    compile_with(names, model, TOSA_FLOAT).verify(100)
    return compile_with(names, model, target, ["--scheme", "int8"]).verify(min_sqnr)


def test_constant_channels_go_into_the_next_bias(export):
    model = nn.Sequential(
        *(nn.Conv2d(3, 32, 1), nn.ReLU(), nn.Conv2d(32, 32, 3, padding=1, groups=32), nn.Hardswish()),
        *(nn.Conv2d(32, 32, 1), nn.SiLU(), nn.AvgPool2d(3, 2, 1, count_include_pad=False), nn.Flatten()),
        nn.Linear(32 * 16, 10),
    )
    with torch.no_grad():
        # Padding makes those uneven whose bias is positive.
        model[0].weight[8:] = 0
        model[2].weight[:2] = 0
        model[4].weight[4:] *= 1e-12
    check_rewrite("drop-constant-channels", export(model, normal(1, 3, 8, 8)), U55)


def test_reductions_of_stacks_are_elementwise(export):
    def forward(m, x):
        y = torch.stack([torch.tensor(-0.4).expand_as(x), m.conv(x)]).amax(0)
        z = torch.stack([x, y, m.ceiling.expand_as(x)], -1).min(-1).values
        return torch.stack([y, z], 1).mean(1)

    model = Net(forward, conv=nn.Conv2d(8, 8, 1), ceiling=nn.Buffer(torch.rand(8, 1, 1)))
    compiled = check_rewrite("unstack-reductions shrink-broadcasts", export(model, normal(1, 8, 32, 32)), U55)
    assert compiled.manifest["regions"][0]["binary_bytes"] < 8 * 32 * 32


def test_distances_to_near_codes_survive_the_product(export):
    codes = torch.randn(64, 32) + 5
    model = export(
        Net(lambda m, x: torch.cdist(x, m.codes), codes=nn.Buffer(codes)),
        lambda: codes[torch.randint(64, (16,))] + 0.05 * torch.randn(16, 32),
    )
    compiled = compile_with("multiply-distances", model, U55, ["--scheme", "int8"]).verify(40)
    assert [port["dtype"] for port in compiled.manifest["inputs"] + compiled.manifest["outputs"]] == ["int8"] * 2
    (want,), (got,) = model.expected, compiled.outputs
    error = float(np.sqrt(np.square(got.min(-1) - want.min(-1)).mean()))
    assert error < 1.25 * compiled.manifest["outputs"][0]["scale"]
    wide = model.compile(flags=["--report-passes", *rules("operator cdist = a16w8")]).verify(40)
    assert re.search(r"multiply-distances.*unchanged", wide.stdout + wide.stderr)


@pytest.mark.parametrize("target", [U55, U85])
def test_distances_in_other_spellings(export, target):
    def forward(m, a, b):
        return torch.cdist(a, b), (m.codes[:, None] - a[0]).square().mean(-1)

    model = Net(forward, codes=nn.Buffer(torch.randn(24, 32)))
    exported = export(model, normal(2, 16, 32, mean=3), normal(2, 20, 32, mean=3))
    compile_with("multiply-distances", exported, target, ["--scheme", "int8"]).verify(35)


def test_a_points_distance_from_itself_stays_zero(export):
    model = export(Net(lambda m, x: torch.cdist(x, x)), normal(16, 32))
    (got,) = model.compile(U55, ["--scheme", "int8"]).verify(30).outputs
    assert not np.diagonal(got, axis1=1, axis2=2).any()


def test_weights_on_a_grid_or_pruned_stay_so(export):
    grid, pruned = nn.Linear(64, 64), nn.Linear(64, 64)
    grid.weight.data = torch.randint(-7, 8, (64, 64)) / 32
    pruned.weight.data *= torch.rand(64, 64) < 0.1
    for layer in (grid, pruned):
        model = export(nn.Sequential(layer, nn.LayerNorm(64)), normal(1, 4, 64))
        compiled = model.compile(flags=["--scheme", "a8w4", "--report-passes"]).verify(32 if layer is grid else 20)
        assert re.search(r"centre-norm-inputs.*unchanged", compiled.stdout + compiled.stderr)


def test_a_flash_budget_keeps_an_upsampling(export):
    layers = nn.Sequential(nn.Upsample(scale_factor=2), nn.Conv2d(32, 32, 3, padding=1))
    model = export(layers, normal(1, 32, 16, 16), count=2)
    (folded,) = model.compile(U55, ["--scheme", "int8"]).manifest["regions"]
    budget = folded["binary_bytes"] * 3 // 4
    (kept,) = model.compile(U55, ["--scheme", "int8", "--flash-budget", budget]).verify().manifest["regions"]
    assert kept["binary_bytes"] <= budget
    assert kept["cycles"] > folded["cycles"]


def test_sums_and_upsamplings_go_into_weights(export):
    def forward(m, small, skip):
        x = m.first(torch.cat([skip, F.interpolate(small, scale_factor=2)], 1))
        x = m.mix(torch.cat([x, x - m.body(x).relu()], 1))
        uneven = m.uneven(F.interpolate(small, scale_factor=(3, 2), mode="nearest-exact"))
        thin = m.thin(F.interpolate(small, scale_factor=4)).relu()
        return x, uneven, thin, m.joined(torch.cat([F.interpolate(-small, scale_factor=2), skip], 1))

    model = Net(
        forward,
        first=nn.Conv2d(72, 16, 3, padding=1),
        body=nn.Conv2d(16, 16, 1),
        mix=nn.Conv2d(32, 8, 1),
        uneven=nn.Conv2d(64, 8, (3, 4), padding=(0, 3)),
        thin=nn.Conv2d(64, 8, 1),
        joined=nn.Conv2d(72, 8, 1),
    )
    exported = export(model, normal(1, 64, 6, 8), normal(1, 8, 12, 16))
    check_rewrite("fold-sums fold-upsampling", exported, U55)
    compile_with("fold-upsampling", exported, U85, ["--scheme", "int8"]).verify()


def test_a_class_token_needs_one_row_and_no_means(export):
    def forward(m, ids):
        x = torch.cat([m.token, m.embed(ids)], 1) + m.positions
        return m.norm(m.block(x, src_mask=m.mask))[:, 0]

    model = Net(
        forward,
        embed=nn.Embedding(20, 32),
        token=nn.Parameter(torch.randn(1, 1, 32)),
        positions=nn.Parameter(torch.randn(64, 32) + 1),
        mask=nn.Buffer(torch.full((64, 64), -torch.inf).triu(8)),
        block=nn.TransformerEncoderLayer(32, 2, 64, batch_first=True, norm_first=True),
        norm=nn.LayerNorm(32),
    )
    exported = export(model, lambda: torch.randint(20, (1, 63)))
    check_rewrite("compute-needed-rows centre-norm-inputs", exported, U85, min_sqnr=22)


def test_the_last_steps_need_only_their_windows(export):
    def forward(m, x):
        x = m.first(x).relu()
        x = x + m.second(F.pad(x, (4, 0))).tanh()
        return x[..., -1], x[..., -4:-2]

    model = Net(forward, first=nn.Conv1d(8, 16, 5, 2, 2), second=nn.Conv1d(16, 16, 3, dilation=2))
    check_rewrite("compute-needed-rows", export(model, normal(1, 8, 511), count=32), U55)


def test_layers_in_a_row_are_composed(export):
    model = nn.Sequential(nn.Conv2d(3, 16, 3, 2, 1), nn.Conv2d(16, 24, 1, bias=False), nn.Conv2d(24, 8, 1), nn.ReLU())
    check_rewrite("compose-layers", export(model, normal(1, 3, 32, 32)), U55)
