"""Each kind of model that plain int8 gets wrong holds with no flags, on both NPUs, and beyond its samples."""

import dataclasses

import numpy as np
import pytest
import torch
from harness import U55, U85, integers, normal, sqnr_db, uniform
from streams import Model, calibrate_on_start, ticks
from torch import nn


def follow_level(m, x):
    m.level.copy_(0.998 * m.level + 0.002 * x)
    return x - m.level


def blink(m, x):
    m.phase.copy_((m.phase + 1) % 600)
    return x * (m.phase < 200)


def turn(m, x, position):
    angles = position.float() * 1000.0 ** -torch.linspace(0, 1, 12)
    m.keys[position] = x * angles.sin() + x.flip(-1) * angles.cos()
    return m.keys[position]


STREAMS = {
    "slow_state": lambda: (Model(follow_level, level=torch.zeros(1, 6)), [normal(1, 6, mean=3)], 2000, 2000),
    "float_counter": lambda: (Model(blink, phase=torch.zeros(())), [normal(1, 6)], 1500, 1500),
    "position_beyond_samples": lambda: (Model(turn, keys=torch.zeros(180, 12)), [normal(1, 12), ticks()], 180, 30),
}


@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_holds(export, name):
    model, generators, steps, calibrated_steps = STREAMS[name]()
    used = export(model, *generators, count=steps)
    for target in (U55, U85):
        compiled = calibrate_on_start(used, calibrated_steps).compile(target)
        (got,) = compiled.run(used.samples, ["--binary"])
        assert compiled.on_npu and sqnr_db(used.expected[0], got) > 20, target


def choice(values, *shape):
    return lambda: torch.as_tensor(values, dtype=torch.float32)[torch.randint(len(values), shape)]


def attend(x, keep):
    return (x @ x.mT / 3 - 1e4 * (1 - keep)).softmax(-1) @ x


def read_or_flag(x, ok):
    return torch.where(ok > 0, x, -2000.0)


class Station(nn.Module):
    def __init__(self):
        super().__init__()
        self.head = nn.Linear(3, 6)
        self.mean, self.std = torch.tensor([5e4, -12, 0.2]), torch.tensor([120, 3, 0.02])

    def draw(self):
        return self.mean + self.std * torch.randn(1, 3)

    def forward(self, x):
        return self.head((x - self.mean) / self.std)


def uneven_hardswish():
    model = nn.Sequential(nn.Conv2d(4, 6, 3, bias=False), nn.Hardswish(), nn.Conv2d(6, 6, 3, groups=6, bias=False))
    sizes = torch.tensor([15, 0.03, 1, 0.02, 8, 0.06]).view(6, 1, 1, 1)
    model[0].weight.data *= sizes
    model[2].weight.data /= sizes
    return model


GAINS = torch.logspace(0, 2, 48)
READING, VALID = uniform(6, 32, high=12), choice([0, 1, 1, 1], 6, 32)

# The model, the samples' generators, and those in use where they differ.
MODELS = {
    "mask_never_seen": lambda: (
        attend,
        [normal(1, 12, 8), lambda: torch.ones(1, 12)],
        [normal(1, 12, 8), lambda: (torch.arange(12) < torch.randint(1, 7, (1, 1))).float()],
    ),
    "far_threshold": lambda: (lambda x: (x > 700).float(), [READING], [choice([5] * 9 + [1500], 6, 32)]),
    "sentinel": lambda: (read_or_flag, [READING, VALID]),
    "beside_sentinel": lambda: (read_or_flag, [READING, VALID], [READING, lambda: torch.ones(6, 32)]),
    "shallow_mask": lambda: (
        lambda x, keep: (x - 100 * (1 - keep)).softmax(-1),
        [normal(6, 12), lambda: torch.ones(1, 12)],
        [normal(6, 12), lambda: (torch.arange(12) < torch.randint(1, 7, (1, 1))).float()],
    ),
    "far_magnitude": lambda: (
        lambda x: torch.hypot(x[0], x[1]) > 60,
        [uniform(2, 32, high=12)],
        [choice([5, 100], 2, 32)],
    ),
    "far_from_a_mean": lambda: (lambda x: (x - GAINS[:32] / 8).abs() > 60, [READING], [choice([5, 100], 6, 32)]),
    "sentinel_by_arithmetic": lambda: (lambda x, ok: x * ok - 9999 * (1 - ok), [READING, VALID]),
    "truncating_cast": lambda: (lambda x: x.int(), [choice(torch.arange(80) + 0.8, 6, 32)]),
    "image_to_bytes": lambda: (
        lambda x: (255 * x + 0.5).clamp(0, 255).byte(),
        [choice(torch.arange(256) / 255, 1, 3, 12, 12)],
    ),
    "integer_quotient": lambda: (lambda ids: (ids / 32).long(), [integers(6, 32, high=3000)]),
    "strided_copy": lambda: (lambda x: torch.as_strided_copy(x, (3, 4), (2, 6), 1), [normal(4, 6)]),
    "log_of_softmax": lambda: (lambda x: torch.log(torch.softmax(x, -1)), [normal(3, 12, std=3)]),
    "softmax_by_hand": lambda: (lambda x: x.exp() / x.exp().sum(1, keepdim=True), [normal(5, 12, std=2)]),
    "sensor_normalization": lambda: (Station(), [Station().draw]),
    "uneven_hardswish": lambda: (uneven_hardswish(), [normal(1, 4, 24, 24)]),
    "magnitude": lambda: (lambda x: (x[0] ** 2 + x[1] ** 2).sqrt() * GAINS, [lambda: torch.randn(2, 4, 48) / GAINS]),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_holds(export, name):
    model, generators, *in_use = MODELS[name]()
    used = export(model, *(in_use[0] if in_use else generators), seed=1)
    samples = used.samples.with_name("calibration.npz")
    np.savez(samples, *(np.stack([generate().numpy() for _ in range(64)]) for generate in generators))
    (want,) = used.expected
    for target in (U55, U85):
        compiled = dataclasses.replace(used, samples=samples).compile(target)
        (got,) = compiled.run(used.samples, ["--binary"])
        assert compiled.on_npu
        assert sqnr_db(want, got) > 20 if want.dtype.kind == "f" else np.mean(want == got) >= 0.99, target
