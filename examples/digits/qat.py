"""Compares post-training quantization and quantization-aware training at weights of few bits."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

import armedge

TARGET = "ethos-u55-128"


def make_model() -> nn.Module:
    """Depthwise-separable and narrow, as models for microcontrollers are, so it has few weights to spare."""

    def block(inputs: int, outputs: int, kernel: int, **options: Any) -> list[nn.Module]:
        conv = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False, **options)
        return [conv, nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *block(1, 8, 3),
        *block(8, 8, 3, groups=8, stride=2),
        *block(8, 16, 1),
        *block(16, 16, 3, groups=16),
        *block(16, 16, 1),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 10),
    )


def train(model: nn.Module, images: Tensor, labels: Tensor, epochs: int, rate: float) -> None:
    optimizer = torch.optim.Adam(model.parameters(), rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, epochs)
    model.train()
    for epoch in range(epochs):
        if isinstance(model, armedge.PreparedModel) and epoch == epochs // 2:
            model.freeze_batch_norm().freeze_observers()
        for batch in torch.split(torch.randperm(len(images)), 64):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(images[batch]), labels[batch]))
            optimizer.step()
        schedule.step()
    model.eval()


def load(name: str) -> tuple[Tensor, Tensor]:
    with np.load(Path(__file__).with_name(name)) as archive:
        return torch.from_numpy(archive["image"]), torch.from_numpy(archive["labels"])


def measure(seed: int, schemes: list[str], epochs: int) -> list[list[float]]:
    """For each scheme, the accuracy on held-out digits in float, after PTQ and after QAT."""
    torch.manual_seed(seed)
    images, labels = load("training.npz")
    test_images, test_labels = load("held_out.npz")

    model = make_model()
    train(model, images, labels, epochs, rate=2e-2)

    accuracies = []
    for scheme in schemes:
        quantizer = armedge.Quantizer(scheme)
        ptq = armedge.compile(model, images[:1], target=TARGET, calibration=images, quantizer=quantizer)

        prepared = armedge.prepare_qat(model, images[:1], target=TARGET, quantizer=quantizer)
        train(prepared, images, labels, max(2, epochs * 2 // 5), rate=5e-3)
        qat = armedge.compile(prepared)

        scores = [model(test_images).detach().numpy(), ptq.run(test_images), qat.run(test_images)]
        accuracies.append([float(np.mean(score.argmax(axis=1) == test_labels.numpy())) for score in scores])
    return accuracies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schemes", nargs="+", default=["a8w4", "a8w3", "a8w2"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=30, help="of float training; QAT adds two fifths as many")
    options = parser.parse_args()

    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*SQNR", armedge.CompileWarning)
    runs = [measure(seed, options.schemes, options.epochs) for seed in options.seeds]
    print("scheme   float     PTQ     QAT")
    for scheme, (in_float, ptq, qat) in zip(options.schemes, np.mean(runs, axis=0), strict=True):
        print(f"{scheme:6}{in_float:8.1%}{ptq:8.1%}{qat:8.1%}")


if __name__ == "__main__":
    main()
