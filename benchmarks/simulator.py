"""Compares the simulator's time for one more sample with the TOSA interpreter's, and a whole check with a compile.

FOLDER holds NAME.pt2 and NAME.calib.npz for each model.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import numpy as np
from process import ARMEDGE, run

ROUNDS = 3
FEW, MANY = 2, 34


def time_median(*arguments: object) -> float:
    return statistics.median(run(ARMEDGE, *arguments)[0] for _ in range(ROUNDS))


def measure(program: Path, samples: Path, target: str, scratch: Path) -> str:
    out = scratch / "out"
    compile_seconds = time_median(
        "compile", program, "--calibration", samples, "--target", target, "--scheme=int8", "-o", out
    )
    check_seconds = time_median("verify", out, samples)
    for count in (FEW, MANY):
        arrays = (np.resize(array, (count, *array.shape[1:])) for array in np.load(samples).values())
        np.savez(scratch / f"{count}.npz", *arrays)

    def time_sample(*flags: str) -> float:
        few, many = (
            time_median("run", out, scratch / f"{count}.npz", "-o", scratch / "y.npz", *flags) for count in (FEW, MANY)
        )
        return 1000 * (many - few) / (MANY - FEW)

    return (
        f"a sample takes {time_sample('--binary'):.1f} ms in the simulator and {time_sample():.1f} in the interpreter; "
        f"`armedge verify` takes {check_seconds:.2f} s, and the compile {compile_seconds:.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every model in FOLDER")
    parser.add_argument("--target", default="ethos-u55-128")
    options = parser.parse_args()
    for name in options.names or sorted(file.stem for file in options.folder.glob("*.pt2")):
        with tempfile.TemporaryDirectory() as scratch:
            files = (options.folder / f"{name}.pt2", options.folder / f"{name}.calib.npz")
            print(f"{name}: {measure(*files, options.target, Path(scratch))}", flush=True)


if __name__ == "__main__":
    main()
