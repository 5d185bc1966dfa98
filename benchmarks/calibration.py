"""Compares the processor time that calibration takes for one more sample with eager PyTorch's, on one thread each.

FOLDER holds NAME.pt2 and NAME.calib.npz for each model.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from measure import ARMEDGE, run
from numpy.typing import NDArray

RUNS = 3
# Both lie above the count that any other stage of a compile reads.
COUNTS = (64, 256)


def time_eager(program: Path, samples: list[NDArray[Any]]) -> float:
    """Seconds for each sample."""
    exported = torch.export.load(program)
    model, shapes = exported.module(), [example.shape for example in exported.example_inputs[0]]
    columns = [torch.from_numpy(array).reshape(-1, *shape) for array, shape in zip(samples, shapes, strict=True)]
    inputs = list(zip(*columns, strict=True))
    times = []
    with torch.inference_mode():
        for _ in range(RUNS):
            start = time.process_time()
            for sample in inputs:
                model(*sample)
            times.append(time.process_time() - start)
    return min(times) / len(inputs)


def time_compile(program: Path, samples: list[NDArray[Any]], count: int, scratch: Path) -> float:
    np.savez(scratch / "samples.npz", *(np.resize(array, (count, *array.shape[1:])) for array in samples))
    flags = ["--calibration", scratch / "samples.npz", "--target", "tosa-1.0+int", "--threads", 1]
    times = []
    for _ in range(RUNS):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run(ARMEDGE, "compile", program, *flags, "-o", scratch / "out")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every model in FOLDER")
    options = parser.parse_args()
    torch.set_num_threads(1)
    for name in options.names or sorted(file.stem for file in options.folder.glob("*.pt2")):
        program = options.folder / f"{name}.pt2"
        samples = list(np.load(options.folder / f"{name}.calib.npz").values())
        with tempfile.TemporaryDirectory() as scratch:
            few, many = (time_compile(program, samples, count, Path(scratch)) for count in COUNTS)
        ours, eager = (many - few) / (COUNTS[1] - COUNTS[0]), time_eager(program, samples)
        print(f"{name}: {1e3 * ours:.2f} ms, eager {1e3 * eager:.2f} ms, ratio {ours / eager:.2f}")


if __name__ == "__main__":
    main()
