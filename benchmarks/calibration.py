"""Compares the processor time that calibration takes for one more sample with eager PyTorch's, on one thread each.

FOLDER holds NAME.pt2 and NAME.calib.npz for each model.
"""

import argparse
import math
import resource
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from process import ARMEDGE, run

ROUNDS = 5
# Enough to fill the stages of a compile that read only some of the samples.
BASE_COUNT = 64
# The added samples must outweigh the noise in the rest of a compile, so there are as many as PyTorch runs in this time.
SECONDS = 4


def time_eager(model: torch.nn.Module, inputs: list[tuple[torch.Tensor, ...]]) -> float:
    """Seconds for each sample."""
    start, count = time.process_time(), 0
    with torch.inference_mode():
        while (elapsed := time.process_time() - start) < SECONDS:
            model(*inputs[count % len(inputs)])
            count += 1
    return elapsed / count


def time_compile(program: Path, samples: list[NDArray[Any]], count: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "samples.npz")
        np.savez(file, *(np.resize(array, (count, *array.shape[1:])) for array in samples))
        flags = ["--calibration", file, "--target", "tosa-1.0+int", "--scheme", "int8", "--threads", 1]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(ARMEDGE, "compile", program, *flags, "-o", Path(scratch, "out"))
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(program: Path, samples: list[NDArray[Any]]) -> list[float]:
    """armedge's time over PyTorch's in each round. They take turns, so that both meet the same load."""
    exported = torch.export.load(program)
    model, shapes = exported.module(), [example.shape for example in exported.example_inputs[0]]
    columns = [torch.from_numpy(array).reshape(-1, *shape) for array, shape in zip(samples, shapes, strict=True)]
    inputs = list(zip(*columns, strict=True))
    ratios = []
    for _ in range(ROUNDS):
        eager = time_eager(model, inputs)
        added = math.ceil(SECONDS / eager)
        many, few = (time_compile(program, samples, count) for count in (BASE_COUNT + added, BASE_COUNT))
        ratios.append((many - few) / added / eager)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every model in FOLDER")
    options = parser.parse_args()
    torch.set_num_threads(1)
    for name in options.names or sorted(file.stem for file in options.folder.glob("*.pt2")):
        samples = list(np.load(options.folder / f"{name}.calib.npz").values())
        ratios = compare(options.folder / f"{name}.pt2", samples)
        median = statistics.median(ratios)
        print(f"{name}: {median:.2f} of eager PyTorch's time ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)


if __name__ == "__main__":
    main()
