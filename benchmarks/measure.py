"""Measures one compiler on one model, or finds that measurement in the work folder."""

import csv
import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from accuracy import compute_share_kept, compute_sqnr
from cache import Record, hash_files, look_up, store
from process import ARMEDGE, BENCHMARKS, VELA, BenchmarkError, Timing, run
from results import Measurement
from sources import Model, announce, read_versions

# The time of a short compile varies most, so it is the median of three.
REPEAT_BELOW_SECONDS = 2


@dataclass(frozen=True)
class System:
    """What all compilers' cycles are estimated for."""

    target: str
    config: str
    memory_mode: str

    def get_flags(self, target_flag: str) -> list[str]:
        return [f"{target_flag}={self.target}", f"--system-config={self.config}", f"--memory-mode={self.memory_mode}"]


@dataclass(frozen=True)
class Job:
    """One measurement. Unless it is `wanted` it is only looked up, and with `again` it is made in any case."""

    model: Model
    system: System
    folder: Path
    wanted: bool
    again: bool = False

    def get(self, key: Record, produce: Callable[[Path], Record], step: str = "") -> Record | None:
        folder, key = self.folder.with_name(self.folder.name + step), {"model": self.model.hash(), **key}
        value = look_up(folder, key)
        if self.wanted and (value is None or self.again):
            announce(f"{self.model.name} on {self.system.target}: {folder.name}")
            return store(folder, key, produce)
        return value

    def judge(self, figures: Record) -> Measurement:
        """Adds the accuracy of the stored outputs."""
        measurement, files = Measurement(**figures), (self.model.evaluation, self.folder / "outputs.npz")
        if not files[1].exists():
            return measurement
        kept = compute_share_kept(self.model.entry.decision, *files)
        return replace(measurement, sqnr_db=compute_sqnr(*files), kept=kept)


def _get_vela_version() -> str:
    return read_versions(Path(sys.executable), "ethos-u-vela")["ethos-u-vela"]


def _estimate(networks: Sequence[Path], system: System, folder: Path) -> Record:
    """Vela's estimate for networks that run in turn. What it compiles is left in `folder`."""
    cycles, sram_kib, flash_kib = 0, 0.0, 0.0
    for network in networks:
        output = [f"--output-dir={folder}", f"--output-format={'raw' if network.suffix == '.tosa' else 'tflite'}"]
        run(VELA, network, "--config=Arm/vela.ini", *system.get_flags("--accelerator-config"), *output)
        (summary,) = folder.glob("*_summary_*.csv")
        (row,) = csv.DictReader(summary.read_text().splitlines())
        summary.unlink()
        used = {key.removesuffix("_memory_used"): float(row[key]) for key in row if key.endswith("_memory_used")}
        cycles += round(float(row["cycles_total"]))
        sram_kib = max(sram_kib, used.pop("sram"))
        flash_kib += sum(used.values())
    return {"cycles": cycles, "sram_kib": sram_kib, "flash_kib": flash_kib}


def measure_armedge(job: Job, flags: Sequence[str]) -> Measurement | None:
    model, flags = job.model, [*job.system.get_flags("--target"), *flags]

    def produce(folder: Path) -> Record:
        with tempfile.TemporaryDirectory() as out:
            command = [ARMEDGE, "compile", model.program, "--calibration", model.calibration, "--vela", VELA, *flags]
            runs = [run(*command, "-o", out)]
            if runs[0].seconds < REPEAT_BELOW_SECONDS:
                runs += [run(*command, "-o", out) for _ in range(2)]
            run(ARMEDGE, "run", out, model.evaluation, "-o", folder / "outputs.npz")
            manifest = json.loads(Path(out, "model.json").read_text())
        regions = manifest["regions"]
        return {
            "cycles": sum(region["cycles"] for region in regions),
            "sram_kib": max((region["sram_bytes"] for region in regions), default=0) / 1024,
            "flash_kib": sum(region["constant_bytes"] for region in regions) / 1024,
            "cpu_ops": len(manifest["cpu_ops"]),
            **Timing(*map(statistics.median, zip(*runs, strict=True)))._asdict(),
        }

    figures = job.get({"armedge": hash_files(ARMEDGE), "vela": _get_vela_version(), "flags": flags}, produce)
    return None if figures is None else job.judge(figures)


def measure_executorch(job: Job, python: Path) -> Measurement | None:
    """Its time leaves out Python's start and the imports. Its TOSA files are estimated by the same Vela as ours."""
    model, flow = job.model, BENCHMARKS / "executorch_flow.py"

    def compile_model(folder: Path) -> Record:
        run(python, flow, model.program, model.calibration, model.evaluation, job.system.target, folder)
        result = json.loads((folder / "result.json").read_text())
        return {"cpu_ops": result["cpu_ops"], **Timing(*result["timing"])._asdict()}

    def estimate(_: Path) -> Record:
        with tempfile.TemporaryDirectory() as scratch:
            # The folder also holds out.tosa, the copy of a partition that went to Vela.
            return _estimate(sorted(job.folder.glob("output*.tosa")), job.system, Path(scratch))

    packages = read_versions(python, "executorch", "torch", "torchao", "ethos-u-vela")
    key = {"flow": hash_files(flow), "packages": packages}
    if (compiled := job.get(key, compile_model)) is None:
        return None
    system = {"vela": _get_vela_version(), "system": job.system.get_flags("--target")}
    estimated = replace(job, again=False).get(key | system, estimate, step="-estimate")
    return None if estimated is None else job.judge(compiled | estimated)


def measure_tflite(job: Job, file: Path) -> Measurement | None:
    """Its outputs are those of Vela's command stream in armedge's simulator."""

    def produce(folder: Path) -> Record:
        figures = _estimate([file], job.system, folder)
        with np.load(job.model.evaluation) as samples:
            inputs = [samples[key] for key in samples if key.startswith("input_")]
        np.savez(folder / "inputs.npz", *(np.moveaxis(array, 2, -1) if array.ndim == 5 else array for array in inputs))
        try:
            run(ARMEDGE, "run", *folder.glob("*.tflite"), folder / "inputs.npz", "-o", folder / "outputs.npz")
        except BenchmarkError as error:
            announce(f"warning: the accuracy of {file} is left out, since {error}")
        (folder / "inputs.npz").unlink()
        return figures

    key = {"file": hash_files(file), "vela": _get_vela_version(), "system": job.system.get_flags("--target")}
    figures = job.get(key, produce)
    return None if figures is None else job.judge(figures)
