"""Runs and times other programs."""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

BENCHMARKS = Path(__file__).resolve().parent
ROOT = BENCHMARKS.parent
ARMEDGE = Path(os.environ.get("ARMEDGE", ROOT / "build" / "bin" / "armedge"))
VELA = Path(sys.executable).with_name("vela")


class BenchmarkError(Exception):
    pass


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def _read_peak_mb(pid: int) -> float:
    """Of that process alone, which its resource usage would not tell apart from its children. 0 once it has ended."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def _read_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(*command: object, cwd: Path | None = None) -> Timing:
    """The processor time includes the command's children, and the peak memory does not: armedge's leaves out Vela's."""
    with tempfile.TemporaryFile("w+", errors="replace") as log:
        start, cpu_start, peak_mb = time.perf_counter(), _read_cpu_seconds(), 0.0
        try:
            process = subprocess.Popen([str(word) for word in command], stdout=log, stderr=log, cwd=cwd)
        except OSError as error:
            raise BenchmarkError(f"cannot run {command[0]}: {error.strerror}") from None
        while process.poll() is None:
            peak_mb = max(peak_mb, _read_peak_mb(process.pid))
            time.sleep(max(0.002, (time.perf_counter() - start) / 500))
        timing = Timing(time.perf_counter() - start, _read_cpu_seconds() - cpu_start, peak_mb)
        if process.returncode:
            log.seek(0)
            raise BenchmarkError(f"{command[0]} failed:\n{log.read()[-1000:].rstrip()}")
    return timing
