"""Audio front ends on the NPU: the quiet bands of a logarithmic spectrum must be right in the executed binary."""

import math

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from harness import U55, U85, normal

SAMPLES, FRAME, HOP = 640, 256, 96
DB = 10 / math.log(10)
WINDOW = torch.hann_window(FRAME)
# Triangles that widen with the frequency, as `[bins, bands]`.
FILTERS = (1 - (torch.arange(129.0).sqrt()[:, None] * 2 - torch.arange(3, 23)).abs()).relu()


def tones():
    """A tone, another 60 dB below it, and faint noise, at a loudness from 1 down to 0.3."""
    loud, quiet = torch.sin(torch.arange(SAMPLES) * (0.1 + 2.9 * torch.rand(2, 1)))
    return ((loud + 1e-3 * quiet + 1e-4 * torch.randn(SAMPLES)) * 0.3 ** torch.rand(()))[None]


def stft(x, **options):
    return torch.stft(x, FRAME, HOP, window=WINDOW, return_complex=True, **options)


def assert_quiet_bands_hold(compiled, db_per_unit):
    """In every frame, whatever lies within 62 dB of the loudest band is right within 1 dB. Bands are on axis -2."""
    for want, got in zip(compiled.model.expected, compiled.run(flags=["--binary"]), strict=True):
        below = (want.max(-2, keepdims=True) - want) * db_per_unit
        assert ((below > 55) & (below < 62)).any()
        assert np.abs(want - got)[below < 62].max() * db_per_unit < 1


@pytest.mark.parametrize("target", [U55, U85])
def test_mel_spectrum_in_decibels(check, target):
    def model(x):
        mel = (stft(x).abs().pow(2).mT @ FILTERS).mT
        levels = 10 * mel.clamp(min=1e-10).log10()
        return torch.max(levels, levels.amax() - 80)

    compiled = check(model, tones, target=target, min_sqnr=40)
    assert "int16, since 8 bits would lose the quiet bands" in compiled.stderr
    assert_quiet_bands_hold(compiled, 1)


def test_other_spellings(check):
    basis = torch.view_as_real(torch.fft.rfft(torch.diag(WINDOW))).permute(2, 1, 0).reshape(-1, 1, FRAME)

    def model(x):
        real, imaginary = F.conv1d(x[:, None], basis, stride=HOP).chunk(2, 1)
        magnitude = (real**2 + imaginary**2 + 1e-9).sqrt()
        frames = torch.fft.rfft(x.view(2, -1)[:, :FRAME] * WINDOW)
        return (
            2 * (FILTERS.T @ magnitude).clamp(min=1e-5).log(),
            (torch.view_as_real(stft(x, center=False)).square().sum(-1)[..., 1:] / FRAME + 1e-9).log(),
            (frames.abs().square()[:, :128].unflatten(1, (32, 4)).mean(2) + 1e-7).log().T,
        )

    assert_quiet_bands_hold(check(model, tones, target=U55, count=4, min_sqnr=30), DB)


def test_decomposed_export(check):
    gains = torch.linspace(0.5, 2, 129)[:, None]

    def model(x):
        z = stft(x)
        mel = FILTERS.T @ ((z * z.conj()).real * gains)
        return 2 * mel.clamp(torch.tensor(1e-9), torch.tensor(1e9)).sqrt().log()

    compiled = check(model, tones, target=U55, decompose=True, count=4)
    assert_quiet_bands_hold(compiled, DB)


def test_floors_and_offsets(check):
    """All are so large that leaving one out, or taking a floor for an eps, is more than 1 dB off."""

    def model(x):
        magnitude = stft(x).abs()
        power = magnitude.square()
        return (
            2 * (FILTERS.T @ power.clamp(min=2e-5).sqrt()).log(),
            2 * (FILTERS.T @ (magnitude + 5e-3)).log(),
            torch.max(FILTERS.T @ power, torch.full((20, 1), 1e-4)).log(),
            (FILTERS.T @ power + torch.logspace(-5, -3, 20)[:, None]).log(),
        )

    compiled = check(model, tones, target=U55, count=4, min_sqnr=30)
    for want, got in zip(compiled.model.expected, compiled.run(flags=["--binary"]), strict=True):
        assert np.abs(want - got).max() * DB < 1


def test_spectra_relative_to_their_maximum(check):
    def model(x):
        mel = FILTERS.T @ stft(x).abs().square()
        return (
            (mel / mel.max()).clamp(min=1e-8).log(),
            (mel / (mel.amax(1, keepdim=True) + 1e-6) + 1e-8).log(),
            mel.clamp(min=1e-10).log() - mel.max().clamp(min=1e-10).log(),
        )

    assert_quiet_bands_hold(check(model, tones, target=U85, count=4, min_sqnr=30), DB)


def test_channels_and_filters_with_tails(check):
    tails = (1 + ((torch.arange(129.0) - torch.linspace(4, 120, 20)[:, None]) / 3) ** 2) ** -4

    def model(x):
        power = stft(torch.cat([x, x.flip(1) / 2])).abs().square()
        return ((FILTERS.T @ power).mean(0) + 1e-4).log(), (tails @ (power[1] + power[0] + 1e-5)).log()

    assert_quiet_bands_hold(check(model, tones, target=U55, count=4, min_sqnr=30), DB)


def test_resampled_signal(check):
    times = torch.arange(-12, 13) - torch.tensor([[0], [0.5]])
    phases = (torch.sinc(times * 0.9) * torch.cos(times * math.pi / 26) ** 2)[:, None]

    def model(x):
        doubled = F.conv1d(x[:, None], phases).mT.flatten(1)
        return (FILTERS.T @ stft(doubled, center=False).abs().square() + 1e-4).log()

    assert_quiet_bands_hold(check(model, tones, target=U55, count=4, min_sqnr=30), DB)


def test_quiet_frames_and_silence(check):
    """The loudness falls by 54 dB within a clip, and then the clip is padded with zeros."""
    fade = F.pad(torch.logspace(0, -2.7, 1024), (0, 512))

    def model(x):
        return (stft(x, center=False).abs().square().mT @ FILTERS + 1e-10).log()

    compiled = check(model, lambda: (torch.rand(1, 1536) - 0.5) * fade, min_sqnr=40)
    assert np.abs(compiled.model.expected[0] - compiled.outputs[0]).max() * DB < 1


def test_a_scheme_of_8_bits_is_kept_with_a_warning(check):
    compiled = check(lambda x: (stft(x).abs() + 1).log(), normal(1, SAMPLES), flags=["--scheme", "int8"])
    assert compiled.manifest["inputs"][0]["dtype"] == "int8"
    assert "8 bits would lose the quiet bands of a spectrum; give this layer" in compiled.stderr


@pytest.mark.parametrize("target", [U55, U85])
def test_masked_spectrum_back_to_sound(check, target):
    window = torch.hann_window(64)

    def model(x):
        z = torch.stft(x, 64, 24, window=window, return_complex=True)
        return torch.istft(z * (z.abs() / 4).sigmoid(), 64, 24, window=window)

    check(model, normal(1, 240), target=target)
