"""Shows what 2:4 sparsity wins and costs on the Ethos-U85, with training and without."""

import argparse
import warnings

import numpy as np
import torch
from qat import load, train
from torch import nn

import armedge

TARGET = "ethos-u85-256"
VARIANTS = [f"{weights}, {how}" for weights in ("dense", "sparse") for how in ("PTQ", "QAT", "QAT, compressed")]


def make_model() -> nn.Module:
    """Plain convolutions, since depthwise ones cannot be sparse. Nor can the first, which reads one channel."""

    def block(inputs: int, outputs: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(
        *block(1, 16),
        *block(16, 32),
        *block(32, 32),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, 10),
    )


def measure(seed: int, epochs: int) -> list[list[float]]:
    """For each variant: the accuracy on held-out digits, the cycles and the bytes of flash."""
    torch.manual_seed(seed)
    images, labels = load("training.npz")
    test_images, test_labels = load("held_out.npz")

    model = make_model()
    train(model, images, labels, epochs, rate=2e-2)

    rows = []
    for scheme in ("int8", "sparse"):
        quantizer = armedge.Quantizer(scheme)
        ptq = armedge.compile(model, images[:1], target=TARGET, calibration=images, quantizer=quantizer)

        prepared = armedge.prepare_qat(model, images[:1], target=TARGET, quantizer=quantizer)
        train(prepared, images, labels, max(2, epochs * 2 // 5), rate=5e-3)

        # Vela's fast weight decoder takes a byte for each weight, also for a zero.
        compressed = armedge.compile(prepared, vela_flags=["--disable-fwd"])

        for result in (ptq, armedge.compile(prepared), compressed):
            accuracy = np.mean(result.run(test_images).argmax(axis=1) == test_labels.numpy())
            (region,) = result.manifest["regions"]
            rows.append([float(accuracy), region["cycles"], region["binary_bytes"]])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--epochs", type=int, default=15, help="of float training; QAT adds two fifths as many")
    options = parser.parse_args()

    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", ".*SQNR", armedge.CompileWarning)
    runs = [measure(seed, options.epochs) for seed in options.seeds]
    print(f"{'':24}accuracy  cycles   flash")
    for variant, (accuracy, cycles, flash) in zip(VARIANTS, np.mean(runs, axis=0), strict=True):
        print(f"{variant:24}{accuracy:8.1%}{cycles:8,.0f}{flash:8,.0f}")


if __name__ == "__main__":
    main()
