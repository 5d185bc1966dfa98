"""State whose steps are smaller than a code."""

import pytest
import torch
from harness import U55, U85, normal, sqnr_db
from streams import Model, calibrate_on_start

INT8, A16 = ["--scheme", "int8"], ["--scheme", "a16w8"]
RATES = torch.tensor([1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.5, 1e-5, 1e-3])

UPDATES = {
    "average": (lambda level, x: 0.999 * level + 0.001 * x, 0),
    "quicker": (lambda level, x: 0.99 * level + 0.01 * x, 0),
    "difference": (lambda level, x: level + (x - level) / 20000, 1),
    "each_channel": (lambda level, x: torch.lerp(level, x, RATES), 1),
    "total": (lambda level, x: (level + x * 2e-5).clamp(max=1.02), 1),
    "peak": (lambda level, x: torch.maximum(0.99995 * level, x), 5),
}


def smoother(name):
    update, first = UPDATES[name]

    def forward(m, x):
        m.level.copy_(update(m.level, x))
        return m.level - first

    return Model(forward, level=torch.full((1, 8), float(first))), normal(1, 8, mean=2, std=0.05)


@pytest.mark.parametrize("name", UPDATES)
def test_slow_state_follows_float(export, name):
    exported = export(*smoother(name), count=800)
    for target in U55, U85:
        compiled = exported.compile(target, A16)
        assert compiled.on_npu and compiled.manifest["verification"]["verified"]
        assert sqnr_db(exported.expected[0], compiled.outputs[0]) > 40, target


def test_an_average_has_room_to_settle(export):
    whole = export(*smoother("average"), count=2000)
    compiled = calibrate_on_start(whole, 100).compile(U55, A16)
    assert "still grows" not in compiled.stderr
    assert sqnr_db(whole.expected[0], compiled.run(whole.samples)[0]) > 40


def test_int8_tells_of_slow_state(export):
    compiled = export(*smoother("average"), count=50).compile(U55, INT8)
    assert "8 bits round away the small steps of state 'level'" in compiled.stderr
    assert compiled.manifest["state"][0]["dtype"] == "int8"


@pytest.mark.parametrize("name", ["average", "quicker"])
def test_the_default_gives_slow_state_its_bits(export, name):
    compiled = export(*smoother(name), count=800).compile(U85 if name == "average" else U55)
    assert "round away" not in compiled.stderr
    assert compiled.sqnr > 30
