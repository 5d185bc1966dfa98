"""Measures one compiler on one model."""

import csv
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ARMEDGE = Path(os.environ.get("ARMEDGE", Path(__file__).resolve().parents[1] / "build" / "bin" / "armedge"))
VELA = Path(sys.executable).with_name("vela")
REPEAT_BELOW_SECONDS = 60


@dataclass(frozen=True)
class Model:
    name: str
    program: Path
    calibration: Path
    evaluation: Path


@dataclass
class Measurement:
    cycles: int
    sram_kib: float
    flash_kib: float
    seconds: float | None = None
    peak_mb: float | None = None
    sqnr_db: float | None = None
    floor_db: float | None = None
    cpu_ops: int = 0


class MeasurementError(Exception):
    pass


def read_peak_mb(pid: int) -> float:
    """Of that process alone, which its resource usage would not tell apart from its children. 0 once it has ended."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def run(*command: object) -> tuple[float, float]:
    """The seconds that a command takes, and its own peak megabytes: armedge's leave out those of Vela, its child."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start, peak_mb = time.perf_counter(), 0.0
        process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log)
        while process.poll() is None:
            peak_mb = max(peak_mb, read_peak_mb(process.pid))
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise MeasurementError(f"{command[0]} failed:\n{log.read()[-1000:]}")
    return seconds, peak_mb


def repeat(compile_once: Callable[[], tuple[float, float]]) -> tuple[float, float]:
    """The median seconds and the largest peak. A short compile runs three times, since its time varies most."""
    runs = [compile_once()]
    if runs[0][0] < REPEAT_BELOW_SECONDS:
        runs += [compile_once(), compile_once()]
    return statistics.median(seconds for seconds, _ in runs), max(peak_mb for _, peak_mb in runs)


def estimate(networks: Sequence[Path], manifest: dict[str, str]) -> Measurement:
    """Vela's estimate for networks that run in turn, on the system that armedge compiled for."""
    total = Measurement(0, 0, 0)
    for network in networks:
        with tempfile.TemporaryDirectory() as folder:
            system = [f"--system-config={manifest['system_config']}", f"--memory-mode={manifest['memory_mode']}"]
            output = [f"--output-dir={folder}", f"--output-format={'raw' if network.suffix == '.tosa' else 'tflite'}"]
            run(VELA, network, "--config=Arm/vela.ini", f"--accelerator-config={manifest['target']}", *system, *output)
            (summary,) = Path(folder).glob("*_summary_*.csv")
            (row,) = csv.DictReader(summary.read_text().splitlines())
        used = {key.removesuffix("_memory_used"): float(row[key]) for key in row if key.endswith("_memory_used")}
        total.cycles += round(float(row["cycles_total"]))
        total.sram_kib = max(total.sram_kib, used.pop("sram"))
        total.flash_kib += sum(used.values())
    return total


def compute_sqnr(model: Model, outputs: Path) -> float:
    """That of the worst output."""
    with np.load(model.evaluation) as expected, np.load(outputs) as actual:
        pairs = [(expected[key].astype(np.float64), actual[key]) for key in actual]
    return min(float(20 * np.log10(np.linalg.norm(want) / np.linalg.norm(want - got))) for want, got in pairs)


def measure_armedge(model: Model, target: str, flags: Sequence[str], folder: Path) -> Measurement:
    inputs = [model.program, "--target", target, "--calibration", model.calibration]
    seconds, peak_mb = repeat(lambda: run(ARMEDGE, "compile", *inputs, "-o", folder, *flags))
    run(ARMEDGE, "run", folder, model.evaluation, "-o", folder / "outputs.npz")
    manifest = json.loads((folder / "model.json").read_text())
    regions = manifest["regions"]
    return Measurement(
        cycles=sum(region["cycles"] for region in regions),
        sram_kib=max((region["sram_bytes"] for region in regions), default=0) / 1024,
        flash_kib=sum(region["constant_bytes"] for region in regions) / 1024,
        seconds=seconds,
        peak_mb=peak_mb,
        sqnr_db=compute_sqnr(model, folder / "outputs.npz"),
        cpu_ops=len(manifest["cpu_ops"]),
    )


def measure_executorch(model: Model, manifest: dict[str, str], python: Path, folder: Path) -> Measurement:
    """Its time leaves out Python's start and the imports."""
    folder.mkdir()
    flow = Path(__file__).with_name("executorch_flow.py")
    result = {}

    def compile_once() -> tuple[float, float]:
        run(python, flow, model.program, model.calibration, model.evaluation, manifest["target"], folder)
        result.update(json.loads((folder / "result.json").read_text()))
        return result["seconds"], result["peak_mb"]

    seconds, peak_mb = repeat(compile_once)
    # The folder also holds out.tosa, the copy of a partition that went to Vela.
    measurement = estimate(sorted(folder.glob("output*.tosa")), manifest)
    measurement.seconds, measurement.peak_mb, measurement.cpu_ops = seconds, peak_mb, result["cpu_ops"]
    measurement.sqnr_db = compute_sqnr(model, folder / "outputs.npz")
    return measurement
