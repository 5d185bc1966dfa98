"""Functions that go wrong if each of their steps is rounded, or if a table interpolates them."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, integers, normal, sqnr_db, uniform
from torch import nn

import armedge

WIDE = ["--scheme", "a16w8"]
SHAPE = (4, 40)
# The columns span 50 dB.
LEVELS = torch.logspace(0, -2.5, 40)


def fading(*shape):
    return lambda: torch.randn(*shape, 40) * LEVELS


def decades(count):
    return lambda: 10 ** (-count * torch.rand(SHAPE))


def pairs(compiled):
    return zip(compiled.model.expected, compiled.outputs, strict=True)


def on_both_npus(model, flags=(), min_sqnr=None):
    return [model.compile(target, flags).verify(min_sqnr) for target in (U55, U85)]


def test_gains_after_a_magnitude(export):
    model = export(lambda z: (z[0].square() + z[1].square()).sqrt() / LEVELS, fading(2, 4))
    on_both_npus(model, min_sqnr=30)


def test_spellings_of_a_magnitude(export):
    def magnitudes(a, b, few, many):
        squares = few**2
        results = [torch.hypot(a, b * 0.3), (a * a + 2 * b**2 + a[:1].square() + 1e-9) ** 0.5, few.norm(dim=0)]
        results += [(squares[0] + squares[2]).sqrt(), torch.linalg.vector_norm(many, dim=0), many.std(0)]
        others = [(many.square().mean(0) + 1e-10).rsqrt(), (a * a + b * b + 1e-7).log(), F.normalize(many, dim=0)]
        return [x / LEVELS for x in results] + others

    model = export(magnitudes, fading(4), fading(4), fading(3, 2), fading(300))
    on_both_npus(model, WIDE, min_sqnr=35)


@pytest.mark.parametrize("scheme", ["int8", "a16w8"])
def test_magnitude_is_within_a_step_of_its_inputs_root(export, scheme):
    """Whole numbers have codes of their own, so all error is that of the magnitude."""
    top = 100 if scheme == "int8" else 30000

    def peaks():
        x = torch.randint(-3, 4, (6, 256)).float()
        x[0, 0] = top
        return x

    compiled = export(lambda x: (x.norm(dim=1), torch.hypot(x[:3], x[3:])), peaks).compile(flags=["--scheme", scheme])
    for (want, got), port in zip(pairs(compiled), compiled.manifest["outputs"], strict=True):
        np.testing.assert_allclose(got, want, rtol=3e-4, atol=1.1 * port["scale"])


def test_logarithm_of_filtered_power(export):
    centres = torch.linspace(2, 37, 9)[:, None]
    filters = (1 - (torch.arange(40) - centres).abs() / 4).relu()

    def spectra(z):
        power = z[0] ** 2 + z[1] ** 2
        results = [power @ filters.T, filters @ power.T, F.conv1d(power.T[None], filters[..., None])]
        return [(x + 1e-9).log() for x in results]

    on_both_npus(export(spectra, fading(2, 4)), WIDE, min_sqnr=50)


def test_magnitude_of_more_than_an_axis_holds(check):
    check(lambda x: x.norm(), normal(3, 150, 150), count=2, min_sqnr=40)


def test_softmax_written_out(export):
    def softmaxes(x, image):
        powers, cooled = x.exp(), ((x - x.amax(0)) / 0.7).exp()
        p, gate, spatial = x.softmax(1), x.sigmoid(), image.exp()
        results = [p.log(), (p + 1e-6).log(), p[:, 2].log2(), powers / powers.sum(1, keepdim=True)]
        results += [cooled / (cooled.sum(0) + 1e-9), powers * (1 / (1 + powers.sum(1).unsqueeze(1)))]
        results += [spatial / spatial.sum((1, 2), keepdim=True), x - x.logsumexp(1, keepdim=True)]
        results += [x - powers.sum(1, keepdim=True).log(), spatial.mean((0, 1)).log()]
        first, second = x[0].exp(), x[1].exp()
        return [*results, first / (first + second), (first + second).log(), gate.log(), (1 - gate + 1e-6).log()]

    model = export(softmaxes, normal(6, 10, std=3), normal(2, 4, 5, std=3))
    on_both_npus(model, min_sqnr=30)
    model.compile(flags=["--scheme", "int8"]).verify(30)
    model.compile(TOSA_INT, WIDE).verify(65)


def test_masked_softmax_written_out(check):
    def attend(x, keep, weights):
        terms = [x.exp() * keep.float(), x.exp().masked_fill(~keep, 0), weights * (x - x.amax(1, keepdim=True)).exp()]
        return [y / (y.sum(1, keepdim=True) + 1e-7) for y in terms]

    def keep():
        return (torch.rand(6, 10) < 0.6) & (torch.rand(6, 1) < 0.8)

    check(attend, normal(6, 10, std=3), keep, lambda: keep().float(), min_sqnr=25)


def test_peak_that_is_subtracted_from_masked_rows(check):
    def attend(x, hidden):
        y = x.masked_fill(hidden, -1e9)
        return (y - y.amax(-1, keepdim=True)).softmax(-1)

    check(attend, normal(6, 10, std=3), lambda: (torch.rand(6, 10) < 0.3) | (torch.rand(6, 1) < 0.3), min_sqnr=30)


def assert_mostly_equal(compiled, share=0.99):
    for index, (want, got) in enumerate(pairs(compiled)):
        step = compiled.manifest["outputs"][index]["scale"] if want.dtype.kind == "f" else 0
        assert (np.abs(want - got) <= step).mean() >= share, f"output {index}"


def test_bytes_of_an_image_and_quotients_of_integers(export):
    def convert(image, ids):
        results = [(image * 255 + 0.5).clamp(0, 255).byte(), (ids / 48).long(), (ids / 49).floor().int()]
        return [*results, (ids / 7).ceil().long(), (ids * 0.25).long(), (ids.float() % 10).long()]

    model = export(convert, lambda: torch.randint(256, SHAPE) / 255, integers(*SHAPE, low=-90000, high=90000))
    for compiled in on_both_npus(model):
        assert_mostly_equal(compiled, 1)


def test_default_finds_the_bits_for_a_cast(export):
    for compiled in on_both_npus(export(lambda x: x.int(), lambda: torch.randint(-60, 120, SHAPE) + 0.8)):
        assert_mostly_equal(compiled)


def test_casts_truncate(export):
    def cast(x, i, j):
        results = [x.long(), x.ceil().int(), (x // 3).long(), (x % 7).long(), (x / 20).exp().long()]
        return [*results, (i * 0.37).long(), (i / j).long(), (i / j).floor().long()]

    def quarters():
        return torch.randint(-90, 90, SHAPE) + 0.75

    model = export(cast, quarters, integers(*SHAPE, low=-200, high=200), integers(*SHAPE, low=1, high=12))
    for compiled in on_both_npus(model, WIDE):
        assert_mostly_equal(compiled)


def test_jumps_stay_sharp(export):
    def jumps(x, whole):
        results = [x.floor(), x.sign(), (x > 0.3).float(), torch.where(x > 0.3, 1.0, -1.0), F.hardshrink(x)]
        results += [F.threshold(x, 0.4, -2), (x * 50).trunc() * -0.5 + 3, (x * 90).round().clamp(-200, 100)]
        return [*results, (whole / 3).floor(), (whole / 2).round(), (whole / 40).round(), whole % 5]

    # No value lies so near a jump that its own rounding could cross it.
    model = export(
        jumps,
        lambda: (torch.randint(-1350, 1350, SHAPE) + 0.25) / 450,
        lambda: torch.randint(-900, 900, SHAPE).float(),
    )
    for compiled in on_both_npus(model, WIDE, min_sqnr=60):
        for index, (want, got) in enumerate(pairs(compiled)):
            np.testing.assert_allclose(got, want, atol=np.abs(want).max() * 1e-4, err_msg=f"output {index}")


def test_poles_and_periods(export):
    def functions(small, signed, p, angle):
        return small.log(), 1 / small, small.rsqrt(), small.sqrt(), 1 / signed, p.logit(), p.logit(0.01), angle.sin()

    def signed():
        return decades(3)() * torch.randn(SHAPE).sign()

    model = export(functions, decades(3), signed, lambda: (2 * torch.randn(SHAPE)).sigmoid(), uniform(*SHAPE, high=500))
    on_both_npus(model, WIDE, min_sqnr=40)


def test_activations_keep_their_knee_beside_outliers(export):
    def activations(x):

        return [f(x) for f in (F.hardswish, F.silu, F.gelu, F.softplus)]

    def draw():
        x = torch.randn(SHAPE) * 2
        x[..., 0] = 1200
        return x

    model = export(activations, draw)
    for target in (U55, U85):
        for want, got in pairs(model.compile(target, WIDE).verify()):
            assert sqnr_db(want[..., 1:], got[..., 1:]) > 33


def test_logit_keeps_its_eps(export):
    def logits(x):
        return x.logit(1e-4), torch.special.logit(x, eps=0.1), x.logit(0.7)

    model = export(logits, lambda: (torch.rand(SHAPE) * 1.2 - 0.1).clamp(0, 1))
    model.compile(TOSA_FLOAT).verify()
    for want, got in pairs(model.compile(TOSA_INT, WIDE)):
        assert sqnr_db(want, got) > 30


def test_strided_copy_follows_its_arguments(export):
    def copies(x):
        results = [torch.as_strided_copy(x, (6, 3), (1, 6)), torch.as_strided_copy(x, (3, 6), (1, 2), 3)]
        return [*results, torch.as_strided_copy(x[1:], (2, 3), (2, 1)), torch.as_strided_copy(x.t(), (2, 3), (2, 1))]

    on_both_npus(export(copies, normal(3, 6)), min_sqnr=35)


class Attentive(nn.Module):
    def __init__(self):
        super().__init__()
        self.spectrum = nn.Linear(8, 16, bias=False)

    def forward(self, x, hidden):
        y = torch.hypot(*self.spectrum(x).chunk(2, -1)).masked_fill(hidden, -1e9)
        return (y - y.amax(-1, keepdim=True)).softmax(-1)


def test_training_merges_them_too():
    model, x = Attentive(), torch.randn(32, 8) * 3
    hidden = (torch.rand(32, 8) < 0.3) | (torch.rand(32, 1) < 0.3)
    # The root of 0 has no gradient.
    x[0] = 0
    prepared = armedge.prepare_qat(model, (x[:1], hidden[:1]), target=TOSA_INT)
    prepared(x, hidden).square().sum().backward()
    model(x[1:], hidden[1:]).square().sum().backward()
    assert sqnr_db(model.spectrum.weight.grad.numpy(), prepared.spectrum.weight.grad.numpy()) > 15
    want = model(x, hidden).detach().numpy()
    assert sqnr_db(want, prepared.eval()(x, hidden).detach().numpy()) > 30
    assert sqnr_db(want, armedge.compile(prepared).run(x, hidden)) > 30
