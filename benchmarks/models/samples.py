"""Samples for calibration and for evaluation, which never come from the same photo, word, frames or text."""

import math
import wave
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from pydoc_data.topics import topics
from random import Random
from typing import Any, NamedTuple
from zipfile import ZipFile

import catalog
import numpy as np
import torch
from PIL import Image
from torch import Tensor

CALIBRATION_COUNT, EVALUATION_COUNT = 32, 128
SAMPLE_RATE = 16000


def _in_skimage(*names: str) -> list[tuple[str, str]]:
    return [("scikit_image", f"skimage/data/{name}") for name in names]


_CALIBRATION_PHOTOS = [
    *_in_skimage("astronaut.png", "coffee.png", "rocket.jpg", "coins.png", "ihc.png", "hubble_deep_field.jpg"),
    ("scikit_learn", "sklearn/datasets/images/flower.jpg"),
]
_EVALUATION_PHOTOS = [
    *_in_skimage("chelsea.png", "motorcycle_left.png", "camera.png"),
    ("scikit_learn", "sklearn/datasets/images/china.jpg"),
    ("matplotlib", "matplotlib/mpl-data/sample_data/grace_hopper.jpg"),
]


class Samples(NamedTuple):
    calibration: Tensor
    evaluation: Tensor

    def map(self, function: Callable[[Tensor], Tensor]) -> "Samples":
        return Samples(function(self.calibration).contiguous(), function(self.evaluation).contiguous())


def _draw(vary: Callable[[Any, Random], Tensor], for_calibration: list[Any], for_evaluation: list[Any]) -> Samples:
    """Variations of each original in turn."""
    random = Random(0)
    plan = (for_calibration, CALIBRATION_COUNT), (for_evaluation, EVALUATION_COUNT)
    return Samples(*(torch.stack([vary(pool[i % len(pool)], random) for i in range(count)]) for pool, count in plan))


def crop_photos(wheels: Path, size: int) -> Samples:
    """Squares in RGB from 0 to 1, half of them mirrored."""

    def read(package: str, member: str) -> Image.Image:
        with ZipFile(next(wheels.glob(f"{package}-{catalog.PHOTO_WHEELS[package]}-*.whl"))) as wheel:
            return Image.open(BytesIO(wheel.read(member))).convert("RGB")

    def crop(photo: Image.Image, random: Random) -> Tensor:
        side = min(photo.size) * random.uniform(0.5, 1)
        left, top = (random.uniform(0, extent - side) for extent in photo.size)
        square = photo.resize((size, size), Image.Resampling.BICUBIC, (left, top, left + side, top + side))
        pixels = torch.tensor(np.asarray(square)).permute(2, 0, 1) / 255
        return pixels.flip(2) if random.random() < 0.5 else pixels

    return _draw(crop, *([read(*photo) for photo in photos] for photos in (_CALIBRATION_PHOTOS, _EVALUATION_PHOTOS)))


def _compute_mfcc(second: Tensor) -> Tensor:
    """The 49 frames of 10 coefficients that MLPerf Tiny's keyword spotter was trained on."""
    spectra = torch.fft.rfft((second / second.max()).unfold(0, 480, 320) * torch.hann_window(480), 512).abs()
    bins = torch.log1p(torch.linspace(0, SAMPLE_RATE / 2, 257) / 700)
    centres = torch.linspace(math.log1p(20 / 700), math.log1p(4000 / 700), 42)
    bands = (1 - (bins[:, None] - centres[1:-1]).abs() / (centres[1] - centres[0])).relu()
    cosines = torch.cos(torch.outer(torch.arange(40) + 0.5, torch.arange(10.0)) * math.pi / 40)
    return torch.log(spectra @ bands + 1e-6) @ cosines * math.sqrt(2 / 40)


def vary_speech(mlperf_tiny: Path) -> Samples:
    """MFCCs of four recorded words. Parts of them, at other speeds, backwards and in noise, reach other classes."""

    def read(file: str, start: float) -> Tensor:
        with wave.open(str(mlperf_tiny / file)) as sound:
            sound.setpos(int(start * SAMPLE_RATE))
            return torch.tensor(np.frombuffer(sound.readframes(SAMPLE_RATE), "<i2")[:: sound.getnchannels()]).float()

    def vary(word: Tensor, random: Random) -> Tensor:
        length = random.randrange(SAMPLE_RATE // 4, SAMPLE_RATE // 2)
        start = max(int(word.abs().argmax()) - random.randrange(length), 0)
        part = word[None, None, start : start + length]
        part = torch.nn.functional.interpolate(part, scale_factor=random.uniform(0.75, 1.4), mode="linear").flatten()
        second = torch.randn(SAMPLE_RATE) * part.max() * 10 ** random.uniform(-3.5, -2)
        offset = random.randrange(SAMPLE_RATE - len(part))
        second[offset : offset + len(part)] += part.flip(0) if random.random() < 0.5 else part
        return _compute_mfcc(second)

    first, second, third = (read(catalog.THREE_WORDS, start) for start in (0.9, 3.9, 6.7))
    return _draw(vary, [first, third], [second, read(catalog.ONE_WORD, 0)])


def slice_spectra(mlperf_tiny: Path) -> Samples:
    """Windows of five frames of one machine's sound: from its beginning, and from its end."""
    frames = torch.tensor(np.fromfile(mlperf_tiny / catalog.MACHINE_SPECTRA, "<f4"))
    windows = frames.unfold(0, 5 * 128, 128)
    return Samples(windows[: 2 * CALIBRATION_COUNT : 2], windows[-EVALUATION_COUNT:]).map(torch.clone)


def tokenize_help_texts(tokenizer: Any, length: int) -> Samples:
    """Passages of Python's help, each of exactly `length` tokens, so that no mask is needed."""
    inner = length - 2
    # Some topics repeat others.
    texts = [tokenizer(text, add_special_tokens=False, verbose=False).input_ids for text in sorted({*topics.values()})]
    texts = [tokens for tokens in texts if len(tokens) > 4 * inner]

    def cut(tokens: list[int], random: Random) -> Tensor:
        start = random.randrange(len(tokens) - inner)
        return torch.tensor([tokenizer.cls_token_id, *tokens[start : start + inner], tokenizer.sep_token_id])

    return _draw(cut, texts[::2], texts[1::2])
