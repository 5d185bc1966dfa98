"""Small models with random weights, for the kinds of layers that the trained ones lack."""

from itertools import pairwise
from typing import cast

import torch
from torch import Tensor, nn

KEYWORDS = 12


class Tcn(nn.Module):
    def __init__(self, features: int, width: int = 64) -> None:
        super().__init__()
        self.stem = nn.Conv1d(features, width, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.ConstantPad1d((2 * dilation, 0), 0),
                nn.Conv1d(width, width, 3, dilation=dilation),
                nn.BatchNorm1d(width),
                nn.ReLU(),
            )
            for dilation in (1, 2, 4, 8)
        )
        # Without the norm, one class would always win.
        self.scores = nn.Sequential(nn.Linear(width, KEYWORDS), nn.BatchNorm1d(KEYWORDS))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        for block in self.blocks:
            x = x + block(x)
        return cast(Tensor, self.scores(x.mean(2)))


class UNet(nn.Module):
    def __init__(self, widths: tuple[int, ...] = (16, 32, 64), classes: int = 4) -> None:
        super().__init__()

        def stage(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
            return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs), nn.ReLU())

        levels = list(pairwise(widths))
        self.stem = stage(3, widths[0])
        self.encoders = nn.ModuleList(stage(fine, coarse, stride=2) for fine, coarse in levels)
        self.decoders = nn.ModuleList(stage(fine + coarse, fine) for fine, coarse in reversed(levels))
        self.upsample = nn.Upsample(scale_factor=2)
        self.scores = nn.Conv2d(widths[0], classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        x, skips = self.stem(x), []
        for encoder in self.encoders:
            skips.append(x)
            x = encoder(x)
        for decoder in self.decoders:
            x = decoder(torch.cat([self.upsample(x), skips.pop()], 1))
        return cast(Tensor, self.scores(x))


class Lstm(nn.Module):
    def __init__(self, features: int, width: int = 64) -> None:
        super().__init__()
        self.cells = nn.LSTM(features, width, batch_first=True)
        self.scores = nn.Linear(width, KEYWORDS)

    def forward(self, x: Tensor) -> Tensor:
        states, _ = self.cells(x)
        return cast(Tensor, self.scores(states[:, -1]))


def settle(model: nn.Module, samples: Tensor) -> nn.Module:
    """Gives the batch norms the statistics of the samples, as training would."""
    torch.optim.swa_utils.update_bn([samples], model)
    return model
