"""Compares a compiled model's outputs with float's: as noise, and by the decisions that follow from them."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

DECISIONS = {
    "class": "The class with the highest score",
    "pixel": "Each pixel's class",
    "anomaly": "Whether a window's error is above float's median",
    "neighbour": "Which other passage is the nearest",
}


def compute_sqnr(evaluation: Path, outputs: Path) -> float:
    """That of the worst output, and at most 99 dB, as in model.json."""
    with np.load(evaluation) as expected, np.load(outputs) as actual:
        pairs = [(expected[key].astype(np.float64), actual[key]) for key in actual]
    noises = (float(np.linalg.norm(want - got.reshape(want.shape)) / np.linalg.norm(want)) for want, got in pairs)
    return -20 * math.log10(max(*noises, 10 ** (-99 / 20)))


def _find_neighbours(vectors: NDArray[Any]) -> NDArray[Any]:
    cosines = vectors @ vectors.T / np.linalg.norm(vectors, axis=1)
    np.fill_diagonal(cosines, -np.inf)
    return np.asarray(cosines.argmax(1))


def compute_share_kept(decision: str, evaluation: Path, outputs: Path) -> float | None:
    """Of the first output's decisions. None if it should hold class scores, and does not look like them."""
    with np.load(evaluation) as expected, np.load(outputs) as actual:
        # Axis 0 is that of the samples, and axis 1 the model's batch.
        want = expected["output_0"]
        both = [want, actual["output_0"].reshape(want.shape)]
        if decision == "anomaly":
            errors = [np.square(values - expected["input_0"]).mean(2) for values in both]
            made = [error > np.median(errors[0]) for error in errors]
        elif decision == "neighbour":
            made = [_find_neighbours(values[:, 0]) for values in both]
        elif decision == "pixel" or (want.ndim == 3 and want.shape[2] > 1):
            made = [values.argmax(2) for values in both]
        else:
            return None
    return float(np.mean(made[0] == made[1]))
