"""Convolutions, pools, resizes and pads. Vela must compile whatever the partitioner accepts."""

import pytest
import torch
import torch.nn.functional as F
from harness import TOSA_FLOAT, TOSA_INT, U55, U85, normal
from torch import nn
from window_cases import DRAWS, FULL_RANGES, assert_close, draw_cases, export_cases


@pytest.mark.parametrize("draw", DRAWS)
def test_random_arguments(export, draw):
    cases = draw_cases(draw, seed=0, count=8)
    model = export_cases(export, cases)
    assert_close(model.compile(TOSA_FLOAT), cases, 1e-4)
    assert_close(model.compile(U55, FULL_RANGES), cases, 0.04)
    assert_close(model.compile(U85, [*FULL_RANGES, "--scheme=a16w8"]), cases, 0.015)


def test_forms_that_save_cycles(export):
    cases = [
        (nn.Conv2d(3, 16, 7, 2, 3), (1, 3, 32, 32)),
        (nn.Conv2d(3, 16, 8, 8), (1, 3, 32, 32)),
        (nn.Conv2d(16, 2, 1), (1, 16, 32, 32)),
        (nn.Conv2d(24, 16, 1), (1, 24, 16, 16)),
        (nn.Conv2d(16, 16, 3, padding=4, dilation=4), (1, 16, 12, 12)),
        (nn.Conv2d(8, 8, 3, padding=6, dilation=6), (1, 8, 20, 21)),
        (nn.Conv2d(8, 8, 3, padding=(4, 7), dilation=7, groups=8), (1, 8, 20, 21)),
        (nn.Conv1d(16, 16, 3, padding=20, dilation=20), (1, 16, 90)),
        (nn.ConvTranspose2d(96, 16, 4, 2, 1), (1, 96, 3, 4)),
        (nn.Upsample(scale_factor=2, mode="bilinear"), (1, 16, 12, 12)),
        (nn.Upsample(scale_factor=1.5), (1, 8, 6, 8)),
        (nn.AdaptiveAvgPool2d(1), (1, 32, 7, 7)),
        (nn.AdaptiveAvgPool2d(1), (1, 32, 14, 14)),
    ]
    model = export_cases(export, cases)
    for target in U55, U85:
        assert_close(model.compile(target, FULL_RANGES), cases, 0.04)


def test_long_axes(export):
    cases = [
        (nn.Conv1d(1, 2, 3, padding=1), (1, 1, 70_000)),
        (nn.MaxPool1d(3, 2, 1), (1, 1, 70_000)),
        (nn.AdaptiveAvgPool1d(1), (1, 2, 5003)),
        (nn.Conv2d(1, 2, (65, 2)), (1, 1, 70, 4)),
        (nn.Conv1d(1, 2, 301, padding=150), (1, 1, 200)),
    ]
    assert_close(export_cases(export, cases).compile(U55, FULL_RANGES), cases, 0.04)


def test_equal_weights_of_plain_and_depthwise_convolution(export):
    """Both have weights of shape [1, 1, 3, 1] that are all 1, which Vela cannot share."""
    cases = [(nn.AvgPool2d(1, divisor_override=2), (1, 3, 4, 4)), (nn.AvgPool1d(3, 1), (1, 1, 8))]
    assert_close(export_cases(export, cases).compile(U55, FULL_RANGES), cases, 0.04)


def test_int4_weights(export):
    cases = [
        (nn.Conv2d(8, 8, 3, 4, 1), (1, 8, 9, 9)),
        (nn.Conv2d(8, 8, 3, groups=8), (1, 8, 6, 6)),
        (nn.ConvTranspose1d(4, 6, 4, 2, groups=2), (1, 4, 8)),
    ]
    assert_close(export_cases(export, cases).compile(U55, [*FULL_RANGES, "--scheme=a8w4"]), cases, 0.15)


def test_weights_and_bias_from_inputs(check):
    def correlate(image, template, bias):
        return F.conv2d(image, template, bias, stride=(1, 2), padding=1, dilation=(2, 1), groups=2)

    check(correlate, normal(2, 4, 7, 8), normal(6, 2, 2, 3), normal(6), target=U55)


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(4, 16, 3)

    def forward(self, x):
        signal, gate = self.conv(x).chunk(2, 1)
        return torch.cat([signal.tanh(), gate.sigmoid()], 1)[:, 2:, 1:]


def test_split_convolution(check):
    check(Gated(), normal(1, 4, 20), target=TOSA_INT)


def test_kernel_beyond_the_limit(export):
    model = export(nn.Sequential(nn.Conv2d(1, 1, 65)), normal(1, 1, 66, 66), count=1)
    error = model.compile_error(U55, ["--require-npu"])
    assert "its kernel is too large" in error
    assert "layer '0'" in error
