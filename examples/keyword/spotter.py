"""Trains a keyword spotter that takes a waveform, on words that it synthesizes, and writes it to a folder.

Needs only PyTorch and NumPy.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

RATE, SAMPLES = 16000, 8000
FRAME, HOP, BANDS = 400, 160, 32
TRAINING, CALIBRATION, HELD_OUT = 800, 64, 100

# The three resonances of each sound in Hz, how much voice it has, and how much hiss.
SOUNDS = {
    "-": (500, 1500, 2500, 0, 0),
    "a": (730, 1100, 2450, 1, 0),
    "e": (530, 1850, 2500, 1, 0),
    "i": (280, 2250, 3000, 1, 0),
    "o": (500, 850, 2400, 1, 0),
    "u": (310, 870, 2250, 1, 0),
    "n": (250, 1400, 2700, 0.3, 0),
    "f": (1500, 4000, 7000, 0, 0.1),
    "s": (4500, 6000, 7000, 0, 0.3),
}
WORDS = {"silence": "--------", "yes": "-ieeess-", "no": "-nnoouu-", "on": "-aaaann-", "off": "-aaafff-"}


def say(labels: Tensor) -> Tensor:
    """One clip for each label, each with a voice, a start, a loudness and a noise floor of its own."""

    def draw(low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(len(labels), 1)

    window = torch.hann_window(FRAME)
    sawtooth = (torch.arange(SAMPLES) * draw(90, 260) / RATE).frac() - 0.5
    sources = sawtooth, torch.rand_like(sawtooth) - 0.5
    voice, hiss = (torch.stft(x, FRAME, HOP, window=window, return_complex=True) for x in sources)
    words = torch.tensor([[SOUNDS[sound] for sound in word] for word in WORDS.values()])
    tracks = nn.functional.interpolate(words[labels].mT, voice.shape[2], mode="linear")
    resonances = (tracks[:, :3] * draw(0.85, 1.2)[..., None])[:, :, None]
    frequencies = torch.fft.rfftfreq(FRAME, 1 / RATE)[:, None]
    tract = (1 / (1 + ((frequencies - resonances) / (50 + resonances / 20)) ** 2)).sum(1)
    spectrum = tract * (voice * tracks[:, 3:4] + hiss * tracks[:, 4:5])
    clips = torch.istft(spectrum, FRAME, HOP, window=window, length=SAMPLES)
    clips = torch.stack([clip.roll(int(start)) for clip, start in zip(clips, draw(-600, 600), strict=True)])
    return clips * 10 ** draw(-1.5, 0) + torch.randn_like(clips) * 10 ** draw(-4, -3)


def mel_filters() -> Tensor:
    """`[bins, bands]`: triangles, evenly spaced on the mel scale from 60 Hz to 7600 Hz."""
    mels = torch.log1p(torch.fft.rfftfreq(FRAME, 1 / RATE) / 700)
    edges = torch.linspace(np.log1p(60 / 700), np.log1p(7600 / 700), BANDS + 2)
    filters: Tensor = 1 - (mels[:, None] - edges[1:-1]).abs() / (edges[1] - edges[0])
    return filters.relu()


class LogMel(nn.Module):
    window: Tensor
    filters: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("window", torch.hann_window(FRAME).clone())
        self.register_buffer("filters", mel_filters())

    def forward(self, waveform: Tensor) -> Tensor:
        spectrum = torch.stft(waveform, FRAME, HOP, window=self.window, center=False, return_complex=True)
        return torch.log(spectrum.abs().square().mT @ self.filters + 1e-6).mT


class Spotter(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.front_end = LogMel()
        self.classifier = nn.Sequential(
            *(nn.Conv1d(BANDS, 32, 5, stride=2), nn.BatchNorm1d(32), nn.ReLU()),
            *(nn.Conv1d(32, 32, 5, stride=2), nn.BatchNorm1d(32), nn.ReLU()),
            *(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(32, len(WORDS))),
        )

    def forward(self, waveform: Tensor) -> dict[str, Tensor]:
        return {"scores": self.classifier(self.front_end(waveform))}


def train(clips: Tensor, labels: Tensor) -> Spotter:
    model = Spotter()
    features = model.front_end(clips)
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-3)
    for _ in range(10):
        for batch in torch.split(torch.randperm(len(clips)), 32):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model.classifier(features[batch]), labels[batch]))
            optimizer.step()
    return model.eval()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    labels = torch.arange(TRAINING + HELD_OUT) % len(WORDS)
    clips = say(labels)
    model = train(clips[:TRAINING], labels[:TRAINING])
    torch.export.save(torch.export.export(model, (clips[:1].clone(),)), folder / "keyword.pt2")
    np.savez(folder / "calibration.npz", waveform=clips[:CALIBRATION].numpy())
    np.savez(folder / "held_out.npz", waveform=clips[TRAINING:].numpy(), labels=labels[TRAINING:].numpy())


if __name__ == "__main__":
    main()
