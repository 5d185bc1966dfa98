"""Runs armedge, ExecuTorch and TFLite files side by side, and writes a table and a chart for each target.

Without FOLDER it builds its own models from public sources, and also writes the figures of the README and the manual.
Results are kept in the work folder. The tables show all that still hold, whichever this run was asked to measure.
"""

import argparse
import csv
import shlex
import sys
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pages
import sources
import tables
from catalog import CATALOG
from measure import Job, System, measure_armedge, measure_executorch, measure_tflite
from process import ARMEDGE, ROOT, VELA, BenchmarkError
from results import COLUMNS, Measurement, Results, Row

TARGETS = ["ethos-u55-128", "ethos-u85-256"]
OUTPUT = ROOT / "docs" / "benchmarks"

# The defaults of `armedge compile`.
SYSTEMS = {
    "ethos-u55": ("Ethos_U55_High_End_Embedded", "Shared_Sram"),
    "ethos-u65": ("Ethos_U65_High_End", "Dedicated_Sram_384KB"),
    "ethos-u85": ("Ethos_U85_SYS_DRAM_Mid", "Sram_Only"),
}

# Where a peer's result is poor, or noise, there is no use in matching it.
LEAST_FLOOR_DB = 18.0


def read_floors(path: str) -> dict[str, float]:
    try:
        with open(path, newline="", encoding="utf-8-sig") as file:
            return {row["model"]: float(row["floor_db"]) for row in csv.DictReader(file)}
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"expected a file with the columns model and floor_db ({error})") from None


def read_target(name: str) -> str:
    if name.lower().rpartition("-")[0] not in SYSTEMS:
        raise argparse.ArgumentTypeError(f"expected an NPU such as {TARGETS[0]}, but got '{name}'")
    return name.lower()


def read_path(path: str) -> Path:
    # Resolving links would lead out of a virtual environment.
    return Path(path).absolute()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)

    def option(name: str, metavar: str, text: str, **settings: Any) -> None:
        parser.add_argument(*name.split(), metavar=metavar, help=text, **settings)

    option("folder", "FOLDER", "your own models: NAME.pt2, NAME.calib.npz, NAME.eval.npz", type=read_path, nargs="?")
    option("names", "NAME", "as --model", nargs="*", default=[])
    option("--model", "NAME", "repeatable; default: all", action="append", default=[])
    option("--column", "COLUMN", "repeatable; default: all of %(choices)s", action="append", choices=list(COLUMNS))
    option("--target", "TARGET", f"repeatable; default: {' and '.join(TARGETS)}", action="append", type=read_target)
    option("--retime", "TARGET", "measures its columns executorch and int8 again", type=read_target)
    option("--work", "DIR", "for downloads and results; default: out/benchmark", type=read_path)
    option("--executorch", "PYTHON", "has the packages of requirements/benchmark.txt", type=read_path)
    option("--mlperf-tiny", "DIR", "a copy of that repository, in place of a download", type=read_path)
    option("--tflite", "DIR", "with FOLDER: holds NAME.tflite or NAME_*.tflite", type=read_path)
    option("--flags", "FLAGS", "for each compile by armedge", type=shlex.split, default=[])
    option("--floors", "CSV", "has the columns model and floor_db, to tune to", type=read_floors, default={})
    option("-o --output", "DIR", "for the pages; default: docs/benchmarks", type=read_path, default=OUTPUT)
    parser.set_defaults(work=ROOT / "out" / "benchmark")
    options = parser.parse_intermixed_args()
    if options.tflite and not options.folder:
        parser.error("--tflite goes with a FOLDER of your own models")
    options.target = options.target or TARGETS
    if options.retime and options.retime not in options.target:
        parser.error(f"--retime {options.retime} needs --target {options.retime}")
    return options


def choose_system(target: str, flags: list[str]) -> System:
    """What the user's flags choose for armedge holds for its peers too."""
    config, memory_mode = SYSTEMS[target.rpartition("-")[0]]
    parser = argparse.ArgumentParser(allow_abbrev=False, add_help=False)
    parser.add_argument("--system-config", default=config)
    parser.add_argument("--memory-mode", default=memory_mode)
    chosen, _ = parser.parse_known_args(flags)
    return System(target, chosen.system_config, chosen.memory_mode)


def choose_floor(peer: Measurement | None) -> float | None:
    return None if peer is None or peer.sqnr_db is None else max(round(peer.sqnr_db, 1), LEAST_FLOOR_DB)


@dataclass
class Comparison:
    options: argparse.Namespace
    python: Path | None
    # A run is long, so one compile that fails does not end it.
    failures: list[str] = field(default_factory=list)

    def measure(self, model: sources.Model, target: str, is_wanted: bool) -> Row:
        options, python, row = self.options, self.python, Row(model.entry)
        system, floor = choose_system(target, options.flags), options.floors.get(model.name)
        folder = options.work / ("own-measurements" if options.folder else "measurements") / model.name / target
        wanted = set(options.column or COLUMNS) if is_wanted else set()
        # A tuned compile takes its floor from its peer.
        needed = {"tuned": "executorch", "runtime-weights": "executorch", "tuned-nhwc": "tflite"}
        peers = {needed[column] for column in wanted & needed.keys() if floor is None}

        def add(column: str, measure: Callable[[Job], Measurement | None], floor_db: float | None = None) -> None:
            again = target == options.retime and column in wanted & {"executorch", "int8"}
            try:
                if measurement := measure(Job(model, system, folder / column, column in wanted | peers, again)):
                    row.columns[column] = replace(measurement, floor_db=floor_db)
            except BenchmarkError as error:
                self.failures.append(f"{model.name} on {target}, {column}")
                sources.announce(f"error: {error}")

        def add_armedge(column: str, *flags: str, floor_db: float | None = None) -> None:
            add(column, lambda job: measure_armedge(job, [*flags, *options.flags]), floor_db)

        def add_tuned(column: str, *flags: str) -> None:
            floor_db = choose_floor(row.get(needed[column])) if floor is None else floor
            if floor_db is not None:
                add_armedge(column, "--optimize=cycles", f"--min-sqnr={floor_db}", *flags, floor_db=floor_db)

        if python:
            add("executorch", lambda job: measure_executorch(job, python))
        add_armedge("int8", "--scheme=int8")
        add_armedge("default")
        add_tuned("tuned")
        # The U85 multiplies two activations at full speed as it is.
        if model.entry.attention and not target.startswith("ethos-u85"):
            add_tuned("runtime-weights", "--runtime-weights")
        if tflite := model.tflite:
            add("tflite", lambda job: measure_tflite(job, tflite))
            add_armedge("default-nhwc", "--io-layout=nhwc")
            add_tuned("tuned-nhwc", "--io-layout=nhwc")
        return row


def compare_own_models(options: argparse.Namespace) -> tuple[dict[str, Results], list[str]]:
    names = options.names + options.model or sorted(file.stem for file in options.folder.glob("*.pt2"))
    if not names:
        raise BenchmarkError(f"{options.folder} holds no .pt2 file; to choose a built-in model, pass --model NAME")
    models = [sources.open_model(name, options.folder, options.tflite) for name in names]
    comparison = Comparison(options, options.executorch)
    return {
        target: {model.name: comparison.measure(model, target, is_wanted=True) for model in models}
        for target in options.target
    }, comparison.failures


def compare_catalog(options: argparse.Namespace) -> tuple[dict[str, Results], list[str]]:
    if unknown := [name for name in options.model if name not in CATALOG]:
        raise BenchmarkError(f"there is no model '{unknown[0]}'; choose among {', '.join(CATALOG)}")
    python = options.executorch or sources.set_up_executorch(options.work)
    mlperf_tiny = options.mlperf_tiny or sources.fetch_mlperf_tiny(options.work)
    comparison = Comparison(options, python)
    targets: dict[str, Results] = {target: {} for target in [*TARGETS, *options.target]}
    for name, entry in CATALOG.items():
        is_wanted = name in (options.model or CATALOG)
        model = sources.provide_model(name, python, mlperf_tiny, options.work, build=is_wanted)
        for target, results in targets.items():
            is_measured = is_wanted and target in options.target
            results[name] = comparison.measure(model, target, is_measured) if model else Row(entry)
    return targets, comparison.failures


def main() -> None:
    options = parse_arguments()
    if missing := next((program for program in (ARMEDGE, VELA) if not program.is_file()), None):
        raise BenchmarkError(f"{missing} is missing; run scripts/build, and then this command with .venv/bin/python")
    options.output.mkdir(parents=True, exist_ok=True)
    targets, failures = compare_own_models(options) if options.folder else compare_catalog(options)
    targets = {target: results for target, results in targets.items() if any(row.columns for row in results.values())}
    for target, results in targets.items():
        pages.write_target(target, results, options.flags, options.output)
        print(f"{target}\n\n{tables.format_details(results)}")
    print(tables.format_summary(targets))
    # The manual's words describe the benchmark as it is by default.
    if targets and options.output == OUTPUT and not (options.folder or options.flags or options.floors):
        pages.update_manual(targets)
    if failures:
        raise BenchmarkError(f"the tables lack what failed: {'; '.join(failures)}")


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("interrupted; the same command goes on from here")
