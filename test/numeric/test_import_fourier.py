"""Fourier transforms and complex numbers, against PyTorch."""

import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, Function, armedge_error, normal
from importing import Net, compare, save
from torch import fft
from torch.utils._pytree import tree_map


def as_reals(results):
    return tree_map(lambda z: torch.view_as_real(z.resolve_conj()) if z.is_complex() else z, results)


def test_transforms(tmp_path):
    def model(x, y):
        z = torch.complex(x, y)
        results = {
            "real": [fft.rfft(x), fft.rfft(x, 9, 1, "ortho"), fft.rfft(x, 4), fft.rfft2(x), fft.rfftn(x, (3, 7))],
            "inverse": [fft.irfft(z), fft.irfft(z, 7, norm="forward"), fft.irfft2(z), fft.irfftn(z, dim=(2, 0))],
            "complex": [fft.fft(x), fft.ifft(z, dim=0), fft.fft2(z, norm="forward"), fft.ifftn(z)],
            "hermitian": [fft.hfft(z), fft.ihfft(x)],
            "shifts": [fft.fftshift(z), fft.ifftshift(x, 1), x + fft.fftfreq(6, 0.5), x * fft.rfftfreq(11)],
        }
        return as_reals(results)

    compare(tmp_path, model, torch.randn(2, 5, 6), torch.randn(2, 5, 6))


def test_short_time_transforms(tmp_path):
    def model(m, x, given):
        z = torch.stft(x, 16, 6, window=m.window, return_complex=True)
        whole = torch.stft(x[0], 12, 4, 7, m.window[4:11], normalized=True, onesided=False, return_complex=True)
        results = {
            "forward": [z, whole, torch.stft(x, 16, window=given, center=False, return_complex=False)],
            "of_complex": torch.stft(x * (1 + 2j), 16, 20, window=m.window, pad_mode="constant", return_complex=True),
            "inverse": [
                torch.istft(z * z.abs().sigmoid(), 16, 6, window=m.window),
                torch.istft(z, 16, 6, window=m.window, center=False, length=40),
                torch.istft(whole, 12, 4, 7, m.window[4:11], normalized=True, return_complex=True),
            ],
        }
        return as_reals(results)

    compare(tmp_path, Net(model, window=torch.hamming_window(16)), torch.randn(2, 50), torch.rand(16))


def test_complex_arithmetic(tmp_path):
    def model(m, pairs, x):
        z, w = torch.view_as_complex(pairs), m.stored
        written = z.clone()
        written *= w
        written[1:] = x
        written.imag[0] += 1
        results = {
            "parts": [z.real, z.imag, z.abs(), z.angle(), x.relu().angle(), (-x).angle(), z.conj(), z.sgn()],
            "sums": [z + w, z - x, 1 - z, x + 2j, z.add(w, alpha=2), -z, z.sum(0), z.mean(), z.cumsum(1)],
            "products": [z * w, z * x, z * (x > 0), z / w, x / z, z / 2, z * 1j, z * w.conj(), z @ m.matrix.T],
            "functions": [z**2, z**0.3, z.sqrt(), z.exp(), z.log(), torch.exp(1j * x), torch.polar(x.abs(), z.real)],
            "moves": [z.T, z[1, ::2], z.reshape(-1), F.pad(z, (1, 2), value=3), torch.cat([z, x[None]]), z[[2, 0]]],
            "choices": [torch.where(x > 0, z, 1), z.masked_fill(x > 0, 2), x.to(z.dtype), torch.ones_like(z) * x],
            "written": written,
        }
        return as_reals(results)

    stored, matrix = torch.randn(4, dtype=torch.complex64), torch.randn(4, 2, dtype=torch.complex64).T
    compare(tmp_path, Net(model, stored=stored, matrix=matrix), torch.randn(3, 4, 2), torch.randn(4))


def test_complex_layers(tmp_path):
    def model(m, pairs):
        z = torch.view_as_complex(pairs)
        results = [
            F.linear(z, m.matrix, m.matrix[:, 0]),
            F.linear(z, m.matrix.conj()),
            torch.addmm(z[:, :2], z, m.matrix.T, beta=2, alpha=1j),
            torch.einsum("bi,oi->ob", z, m.matrix),
            torch.einsum("bi,oi,bj->oj", z, m.matrix, z.conj()),
        ]
        return as_reals(results)

    compare(tmp_path, Net(model, matrix=torch.randn(2, 4, dtype=torch.complex64)), torch.randn(3, 4, 2))


def test_dynamic_sizes(export):
    def model(x):
        return torch.stft(x, 16, 4, window=torch.hann_window(16), return_complex=True).abs()

    sizes = (({0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO},),)
    export(model, normal(2, 41), count=1, dynamic_shapes=sizes).compile(TOSA_FLOAT).verify()


def test_complex_state(export):
    def model(m, x):
        m.total += fft.rfft(x)
        return m.total.abs()

    compiled = export(Net(model, total=torch.full((5,), 1j)), normal(8), count=3).compile(TOSA_FLOAT)
    assert [state["name"] for state in compiled.manifest["state"]] == ["total.real", "total.imag"]
    assert compiled.sqnr > 80


def test_complex_ports_are_refused(tmp_path):
    error = armedge_error("import", save(tmp_path, Function(fft.rfft), torch.randn(8)))
    assert "its output 'fft_rfft' is complex" in error and "view_as_real" in error
    assert "is complex" in armedge_error("import", save(tmp_path, Function(fft.irfft), torch.randn(5) * 1j))
