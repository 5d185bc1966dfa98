"""Trains the digit classifier and writes digits.pt2 and the three .npz files beside this script.

Needs PyTorch and scikit-learn.
"""

from pathlib import Path

import numpy as np
import torch
from torch import nn

FOLDER = Path(__file__).resolve().parent
HELD_OUT = 500
CALIBRATION = 200


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU())
        self.block = nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.BatchNorm2d(16))
        self.head = nn.Sequential(nn.ReLU(), nn.MaxPool2d(2), nn.Flatten(), nn.Linear(16 * 4 * 4, 10))

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stem(image)
        scores: torch.Tensor = self.head(features + self.block(features))
        return scores


def train(images: torch.Tensor, labels: torch.Tensor) -> Classifier:
    model = Classifier()
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3, weight_decay=0.05)
    for _ in range(20):
        for batch in torch.split(torch.randperm(len(images)), 64):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(model(images[batch]), labels[batch]))
            optimizer.step()
    return model.eval()


def export(model: Classifier, example: torch.Tensor) -> None:
    program = torch.export.export(model, (example,))
    # Stack traces hold this machine's absolute paths.
    for node in program.graph.nodes:
        if trace := node.meta.get("stack_trace"):
            for folder in (FOLDER, Path(torch.__file__).parent.parent):
                trace = trace.replace(f"{folder}/", "")
            node.meta["stack_trace"] = trace
    torch.export.save(program, FOLDER / "digits.pt2")


def main() -> None:
    # Not at the top, so that `Classifier` can be imported without scikit-learn.
    from sklearn.datasets import load_digits  # type: ignore[import-not-found, import-untyped, unused-ignore]

    torch.manual_seed(0)
    pixels, classes = load_digits(return_X_y=True)
    order = torch.randperm(len(pixels))
    images = torch.tensor(pixels / 16, dtype=torch.float32).reshape(-1, 1, 8, 8)[order]
    labels = torch.tensor(classes)[order]

    export(train(images[HELD_OUT:], labels[HELD_OUT:]), images[:1].clone())
    np.savez_compressed(FOLDER / "calibration.npz", image=images[HELD_OUT : HELD_OUT + CALIBRATION].numpy())
    np.savez_compressed(FOLDER / "training.npz", image=images[HELD_OUT:].numpy(), labels=labels[HELD_OUT:].numpy())
    np.savez_compressed(FOLDER / "held_out.npz", image=images[:HELD_OUT].numpy(), labels=labels[:HELD_OUT].numpy())


if __name__ == "__main__":
    main()
