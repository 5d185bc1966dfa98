"""A stand-in for what PT2E quantizes, since the tests run without torchao."""

import torch
from torch import nn
from torch.ao.quantization.fx import _decomposed  # noqa: F401  (registers the ops that PT2E emits)

OPS = torch.ops.quantized_decomposed


def rounded(value, scale, zero_point=0, low=-128, high=127, dtype=torch.int8):
    arguments = (scale, zero_point, low, high, dtype)
    return OPS.dequantize_per_tensor(OPS.quantize_per_tensor(value, *arguments), *arguments)


def rounded16(value, scale):
    return rounded(value, scale, 0, -32768, 32767, torch.int16)


class Dense(nn.Module):
    """Computes `function(layer, x)`, where `layer` is linear from 8 to 4 features, with a quantized weight."""

    def __init__(self, function, scales=(0.0031,) * 4):
        super().__init__()
        self.function = function
        self.register_buffer("codes", torch.randint(-100, 100, (4, 8), dtype=torch.int8))
        self.register_buffer("scales", torch.tensor(scales))
        self.register_buffer("zeros", torch.zeros(4, dtype=torch.int64))

    def forward(self, x):
        weight = OPS.dequantize_per_channel(self.codes, self.scales, self.zeros, 0, -127, 127, torch.int8)
        return self.function(lambda x: nn.functional.linear(x, weight), x)


class Converted(nn.Module):
    """A padded convolution, a ReLU and a mean, in the form that `convert_pt2e` leaves."""

    def __init__(self, channels):
        super().__init__()
        self.register_buffer("codes", torch.randint(-100, 100, (6, channels, 3, 3), dtype=torch.int8))
        self.register_buffer("scales", torch.linspace(0.001, 0.002, 6))
        self.register_buffer("zeros", torch.zeros(6, dtype=torch.int64))
        self.register_buffer("bias", torch.randint(-5000, 5000, (6,), dtype=torch.int32))
        self.register_buffer("bias_scales", self.scales * 0.03125)

    def forward(self, x):
        weight = OPS.dequantize_per_channel(self.codes, self.scales, self.zeros, 0, -127, 127, torch.int8)
        bias = OPS.dequantize_per_channel(self.bias, self.bias_scales, self.zeros, 0, -(2**31), 2**31 - 1, torch.int32)
        x = rounded(nn.functional.pad(rounded(x, 0.03125, 3), (0, 1, 0, 1)), 0.03125, 3)
        x = rounded(nn.functional.conv2d(x, weight, bias, 2).relu(), 0.0078125, -128)
        return rounded(x.mean((2, 3)), 0.00390625, -128)
