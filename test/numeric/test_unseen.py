"""Masks, sentinels and thresholds that the graph shows, and the samples need not."""

import dataclasses
import math

import numpy as np
import pytest
import torch
from harness import U55, U85, normal, sqnr_db, uniform

INT8, A16 = ["--scheme", "int8"], ["--scheme", "a16w8"]


@pytest.fixture
def calibrate_apart(export):
    """Exports for the samples in use, and returns that export and one with the calibration samples."""

    def calibrate_apart(model, calibration, use):
        used = export(model, *use, seed=1)
        inputs = [np.stack([generate().numpy() for _ in range(16)]) for generate in calibration]
        np.savez(used.samples.with_name("calibration.npz"), *inputs)
        return used, dataclasses.replace(used, samples=used.samples.with_name("calibration.npz"))

    return calibrate_apart


def some_kept():
    return torch.arange(12) < torch.randint(1, 5, (1, 1))


def as_float(keep):
    return keep.float()


def hide_twice(scores, keep):
    hidden = 1 - keep.float()
    return scores + hidden.masked_fill(hidden.bool(), torch.finfo().min)


MASKS = {
    "product": (lambda s, keep: s + (1 - keep) * -1e4, as_float),
    "lowest_float": (
        lambda s, keep: s + (1.0 - keep[:, None].float())[0] * torch.finfo().min,
        lambda keep: keep.long(),
    ),
    "subtracted": (lambda s, hidden: s - hidden * 1e9, lambda keep: (~keep).float()),
    "logarithm": (lambda s, keep: s + keep.log(), as_float),
    "filled": (lambda s, keep: s.masked_fill(~keep, -math.inf), lambda keep: keep),
    "shallow": (lambda s, keep: s.masked_fill(keep == 0, -100.0) / 2, as_float),
    "selected_term": (hide_twice, lambda keep: keep.long()),
    "given": (torch.add, lambda keep: torch.where(keep, 0, -1e9)),
}


@pytest.mark.parametrize("name", MASKS)
def test_a_mask_works_though_no_sample_is_padded(calibrate_apart, name):
    hide, encode = MASKS[name]
    scores = normal(6, 12, std=1.5)
    used, calibrated = calibrate_apart(
        lambda x, mask: hide(x, mask).softmax(-1),
        [scores, lambda: encode(torch.ones(1, 12, dtype=torch.bool))],
        [scores, lambda: encode(some_kept())],
    )
    for target, flags, least in [(U55, INT8, 28), (U85, A16, 35)]:
        (got,) = calibrated.compile(target, flags).run(used.samples, ["--binary"])
        assert sqnr_db(used.expected[0], got) > least, target


READING = uniform(4, 32, high=10)
SENTINELS = {
    "selected": (lambda x, ok: torch.where(ok > 0.5, x, 1000.0), 1000),
    "negative": (lambda x, ok: (x * x).sqrt().masked_fill(ok < 0.5, -9999).T, -9999),
    "shallow": (lambda x, ok: torch.where(ok > 0.5, x, 999.0), 999),
    "scaled": (lambda x, ok: torch.where(ok > 0.5, x, -2000.0) * 2, -4000),
    "by_value": (lambda x, ok: torch.where(ok > 0.5, x, torch.full_like(x, 30000.0)).flatten(), 30000),
}


def some_valid():
    return (torch.rand(4, 32) > 0.3).float()


@pytest.mark.parametrize("is_seen", [False, True])
@pytest.mark.parametrize("name", SENTINELS)
def test_a_sentinel_comes_out_as_it_is(calibrate_apart, name, is_seen):
    model, sentinel = SENTINELS[name]
    valid = some_valid if is_seen else lambda: torch.ones(4, 32)
    used, calibrated = calibrate_apart(model, [READING, valid], [READING, some_valid])
    (want,) = used.expected
    compiled = calibrated.compile(U55 if is_seen else U85, A16)
    (got,) = compiled.run(used.samples, ["--binary"])
    np.testing.assert_allclose(got[want == sentinel], sentinel, rtol=2e-4)
    others = sqnr_db(want[want != sentinel], got[want != sentinel])
    assert others > 20
    assert compiled.manifest["outputs"][0]["sqnr_db"] == pytest.approx(others, abs=2)


def test_a_small_sentinel_needs_no_more_bits(calibrate_apart):
    used, calibrated = calibrate_apart(
        lambda x, ok: torch.where(ok > 0.5, x, -1.0), [READING, lambda: torch.ones(4, 32)], [READING, some_valid]
    )
    (got,) = calibrated.compile(U55, INT8).run(used.samples)
    np.testing.assert_allclose(got, used.expected[0], atol=0.05)


def test_int8_cuts_a_sentinel_and_the_figure_shows_it(export):
    compiled = export(SENTINELS["selected"][0], READING, some_valid).compile(U55, INT8)
    assert "use the scheme a16w8" in compiled.stderr
    assert compiled.manifest["outputs"][0]["sqnr_db"] < 1


def test_a_constant_too_deep_for_int16_is_still_a_mask(export):
    compiled = export(lambda x, ok: torch.where(ok > 0.5, x, -1e9), READING, some_valid).compile(U85, A16)
    assert "has a mask of -1e+09" in compiled.stderr
    assert compiled.manifest["outputs"][0]["sqnr_db"] > 60


def rarely(value):
    return lambda: torch.where(torch.rand(4, 32) < 0.1, value, READING())


THRESHOLDS = {
    "table": (lambda x: (x > 1000).float() * 3, 2000.0, INT8),
    "condition": (lambda x: x <= -300, -400.0, INT8),
    "magnitude": (lambda x: (2 * x).abs().amax(0) > 500, -400.0, INT8),
    "edge": (lambda x: x < 0, -1.0, INT8),
    "each_channel": (lambda x: x > torch.linspace(100, 300, 32), 350.0, INT8),
    "beside_a_reader": (lambda x: (x > 1000, x.clamp(max=10)), 2000.0, A16),
    "two": (lambda x: (x > 5.0).int() + (x > 800).int(), 900.0, A16),
    "dropped": (lambda x: torch.where(x > 500, 0, x), 600.0, A16),
}


@pytest.mark.parametrize("name", THRESHOLDS)
def test_a_far_threshold_can_be_reached(calibrate_apart, name):
    model, value, flags = THRESHOLDS[name]
    used, calibrated = calibrate_apart(model, [READING], [rarely(value)])
    for target in U55, U85:
        compiled = calibrated.compile(target, flags)
        assert "no value will reach" not in compiled.stderr
        for want, got in zip(used.expected, compiled.run(used.samples, ["--binary"]), strict=True):
            assert sqnr_db(want, got) > 30 if want.dtype.kind == "f" else (want == got).mean() > 0.99


def test_int8_tells_of_a_threshold_that_it_cannot_reach(export):
    compiled = export(THRESHOLDS["beside_a_reader"][0], READING).compile(U55, INT8)
    assert "compares with 1000.00, which no value will reach" in compiled.stderr
    assert "use the scheme a16w8" in compiled.stderr


@pytest.mark.parametrize("hidden", [torch.zeros(1, 6), torch.linspace(-1, 1, 6)[None]])
def test_an_input_that_never_varies_is_named(export, hidden):
    compiled = export(torch.nn.GRUCell(4, 6), normal(1, 4), lambda: hidden).compile(U55, INT8)
    assert "input 'hx' is the same in all calibration samples" in compiled.stderr
    assert "input 'input'" not in compiled.stderr


@pytest.mark.parametrize("target", [U55, U85])
def test_the_default_keeps_a_sentinel_and_reaches_a_threshold(calibrate_apart, target):
    used, calibrated = calibrate_apart(
        lambda x, ok, y: (torch.where(ok > 0.5, x, 1000.0), y > 700, y.clamp(max=10)),
        [READING, lambda: 0.6 + torch.rand(4, 32), READING],
        [READING, some_valid, rarely(800.0)],
    )
    compiled = calibrated.compile(target)
    assert "8 bits cannot" in compiled.stderr and "a16w8" not in compiled.stderr
    for want, got in zip(used.expected, compiled.run(used.samples), strict=True):
        np.testing.assert_allclose(got.astype(float), want.astype(float), atol=0.06)
