"""Runs armedge, ExecuTorch and TFLite files side by side, and writes a table and a chart for each target.

FOLDER holds, for each model, NAME.pt2, NAME.calib.npz, and NAME.eval.npz with input_0, ... and PyTorch's output_0, ...
"""

import argparse
import csv
import json
import shlex
import sys
import tempfile
from pathlib import Path

import measure
import present

FLOORS_HELP = "has the columns model and floor_db; adds a compile with --optimize cycles --min-sqnr FLOOR_DB"


def read_floors(path: str) -> dict[str, str]:
    with open(path, newline="", encoding="utf-8-sig") as file:
        return {row["model"]: row["floor_db"] for row in csv.DictReader(file)}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: every model in FOLDER")
    parser.add_argument("--target", action="append", help="repeatable; default: ethos-u55-128 and ethos-u85-256")
    parser.add_argument("--executorch", type=Path, metavar="PYTHON", help="an interpreter that has ExecuTorch")
    parser.add_argument("--tflite", type=Path, metavar="DIR", help="holds NAME.tflite or NAME_*.tflite")
    parser.add_argument("--flags", type=shlex.split, default="--scheme int8", help="for armedge; default: %(default)s")
    parser.add_argument("--floors", type=read_floors, default={}, metavar="CSV", help=FLOORS_HELP)
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/benchmarks"), metavar="DIR")
    return parser.parse_args()


def compare(name: str, target: str, options: argparse.Namespace, scratch: Path) -> dict[str, measure.Measurement]:
    model = measure.Model(name, *(options.folder / f"{name}.{end}" for end in ("pt2", "calib.npz", "eval.npz")))
    row = {"armedge": measure.measure_armedge(model, target, options.flags, scratch / "armedge")}
    manifest = json.loads((scratch / "armedge" / "model.json").read_text())
    if name in options.floors:
        tuning = [*options.flags, "--optimize", "cycles", "--min-sqnr", options.floors[name]]
        row[present.TUNED] = measure.measure_armedge(model, target, tuning, scratch / "tuned")
        row[present.TUNED].floor_db = float(options.floors[name])
    if options.executorch:
        row["ExecuTorch"] = measure.measure_executorch(model, manifest, options.executorch, scratch / "executorch")
    for file in sorted(options.tflite.glob("*.tflite")) if options.tflite else []:
        if file.stem == name or file.stem.startswith(f"{name}_"):
            row["TFLite"] = measure.estimate([file], manifest)
    return row


def main() -> None:
    options = parse_arguments()
    names = options.names or sorted(file.stem for file in options.folder.glob("*.pt2"))
    if not names:
        sys.exit(f"error: {options.folder} holds no .pt2 file")
    options.output.mkdir(parents=True, exist_ok=True)
    for target in options.target or ["ethos-u55-128", "ethos-u85-256"]:
        results: present.Results = {}
        for name in names:
            print(f"{name} on {target}", file=sys.stderr)
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    results[name] = compare(name, target, options, Path(scratch))
                except measure.MeasurementError as error:
                    sys.exit(f"error: {name}: {error}")
            # A run takes long, so what is known is written at once.
            page = f"# {target}\n\nWritten by `benchmarks/compare.py`; see [Performance](../performance.md).\n\n"
            if options.executorch:
                (options.output / f"{target}.svg").write_text(present.draw_chart(results))
                page += f"![Cycles and compile speed over ExecuTorch's]({target}.svg)\n\n"
            (options.output / f"{target}.md").write_text(page + present.format_table(results))
        print(present.format_table(results))


if __name__ == "__main__":
    main()
