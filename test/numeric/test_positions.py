"""Positions and counters, used far beyond what the calibration samples reach."""

import math

import numpy as np
import pytest
import torch
from harness import U55, U85, normal, sqnr_db
from streams import Model, calibrate_on_start, ticks

FREQUENCIES = 100.0 ** -torch.linspace(0, 1.5, 8)
INT8, A16 = ["--scheme", "int8"], ["--scheme", "a16w8"]


def rotate(x, position):
    angles = (FREQUENCIES[:, None] @ position.float().view(1, -1)).T
    angles = torch.cat([angles, angles], -1)
    return x * angles.cos() + torch.cat([-x[:, 8:], x[:, :8]], -1) * angles.sin()


def write_key(m, x, position):
    key = rotate(x, position)
    m.cache[position.long()] = key
    return key


def write_keys_from(m, x, start):
    return write_key(m, x, start + torch.arange(4))


def count_keys(m, x):
    key = write_key(m, x, m.step)
    m.step.add_(1)
    return key


def write_ring(m, x, position):
    key = rotate(x, position)
    m.cache.index_copy_(0, position % 16, key)
    return key


def add_learned(m, x, position):
    return x + torch.nn.functional.embedding(position, m.table)


def bias_by_distance(m, x, position):
    m.cache.index_copy_(0, position, x)
    return (torch.arange(200.0) - position.float()).abs() * -0.01


def hide_future(m, x, position):
    m.cache.index_copy_(0, position, x[:, :16])
    return x.masked_fill(torch.arange(200.0) > position.float(), -math.inf).softmax(-1) * 50


def cache():
    return torch.zeros(200, 16)


POSITIONS = {
    "rotary": lambda: (Model(write_key, cache=cache()), normal(1, 16), ticks()),
    "several": lambda: (Model(write_key, cache=cache()), normal(3, 16), ticks(offsets=[0, 2, 1])),
    "from_start": lambda: (Model(write_keys_from, cache=cache()), normal(4, 16), ticks()),
    "state": lambda: (Model(count_keys, cache=cache(), step=torch.zeros(1, dtype=torch.int64)), normal(1, 16)),
    "float_state": lambda: (Model(count_keys, cache=cache(), step=torch.zeros(1)), normal(1, 16)),
    "byte": lambda: (rotate, normal(1, 16), ticks(dtype=torch.uint8)),
    "short": lambda: (rotate, normal(1, 16), ticks(step=150, dtype=torch.int16)),
    "ring": lambda: (Model(write_ring, cache=torch.zeros(16, 16)), normal(1, 16), ticks(step=401)),
    "negative": lambda: (rotate, normal(1, 16), ticks(step=-7)),
    "learned": lambda: (
        Model(add_learned, table=torch.randn(200, 16) * torch.arange(200)[:, None] / 20),
        normal(1, 16),
        ticks(),
    ),
    "distance": lambda: (Model(bias_by_distance, cache=cache()), normal(1, 16), ticks()),
    "causal": lambda: (Model(hide_future, cache=cache()), normal(1, 200, std=3), ticks()),
    "linear": lambda: (lambda x, p: x + p.clamp(max=199) / 10, normal(1, 16), ticks()),
    "levels_off": lambda: (lambda x, p: x + 8 * torch.tanh(p / 90), normal(1, 16), ticks(step=3)),
}


def counter(advance, read, first=0.0):
    def forward(m, x):
        m.time.copy_(advance(m.time, x))
        return read(x, m.time)

    return Model(forward, time=torch.tensor(first)), normal(1, 8)


def ramp(x, time):
    return x + time / 10


COUNTERS = {
    "wraps": lambda: counter(lambda t, x: (t + 1) % 150, lambda x, t: x * (t >= 101)),
    "never_wraps": lambda: counter(lambda t, x: t + 1, lambda x, t: x * (t % 60 < 41)),
    "resets": lambda: counter(lambda t, x: torch.where(t >= 149, 0.0, t + 1), ramp),
    "stops": lambda: counter(lambda t, x: (t + 0.5).clamp(max=80), ramp),
    "falls": lambda: counter(lambda t, x: (t - 1).clamp(min=-170), ramp, first=3.0),
    "seconds": lambda: counter(lambda t, x: t + 0.01, lambda x, t: x * torch.sin(5 * t + 1)),
    "phase": lambda: counter(lambda t, x: (t + 0.047) % math.tau, lambda x, t: x * torch.cos(t)),
    "warms_up": lambda: counter(lambda t, x: t + 1, lambda x, t: x * (t / 150).clamp(max=1)),
    "integer": lambda: counter(lambda t, x: torch.where(t + 1 == 170, 0, t + 1), ramp, first=0),
}


@pytest.mark.parametrize("name", POSITIONS | COUNTERS)
def test_holds_beyond_the_samples(export, name):
    whole = export(*(POSITIONS | COUNTERS)[name](), count=190)
    for target, flags, least in [(U55, INT8, 20), (U85, A16, 40)]:
        compiled = calibrate_on_start(whole, 20).compile(target, flags)
        assert compiled.on_npu and compiled.manifest["verification"]["verified"]
        assert "saturate" not in compiled.stderr
        (got,) = compiled.run(whole.samples, ["--binary"])
        assert sqnr_db(whole.expected[0][20:], got[20:]) > least, target


def test_a_float_counter_is_int32_on_the_device(export):
    compiled = export(*COUNTERS["wraps"](), count=20).compile(U55, INT8)
    assert [port["dtype"] for port in compiled.manifest["state"]] == ["int32"]


def test_the_cache_has_room_for_keys_that_turn_later(export):
    def forward(m, x, position):
        angle = position.float() / 100
        m.cache.index_copy_(0, position, x.abs() * angle.sin())
        return m.cache[150]

    whole = export(Model(forward, cache=cache()), normal(1, 16), ticks(), count=160)
    (got,) = calibrate_on_start(whole, 20).compile(U85, INT8).run(whole.samples)
    np.testing.assert_allclose(got[-1], whole.expected[0][-1], atol=0.05)


def test_an_integer_that_nothing_bounds_gets_a_warning(export):
    compiled = export(lambda x, p: x + p / 10, normal(1, 8), ticks(), count=20).compile(U55, INT8)
    assert "will saturate near 19; clamp it" in compiled.stderr
