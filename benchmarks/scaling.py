"""Shows that compile time is linear in the size of the graph, by the passes' times on LSTMs of two lengths."""

import re
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from process import ARMEDGE

STEPS = (25, 250)
RUNS = 5


def time_passes(steps: int, folder: Path) -> float:
    """The least milliseconds that all passes together take."""
    torch.manual_seed(0)
    samples = torch.randn(32, steps, 10)
    model = torch.nn.LSTM(10, 64, batch_first=True).eval()
    torch.export.save(torch.export.export(model, (samples[:1].clone(),)), folder / "lstm.pt2")
    np.save(folder / "samples.npy", samples.numpy())
    command = [str(ARMEDGE), "compile", "lstm.pt2", "--calibration", "samples.npy", "--target", "tosa-1.0+int"]
    totals = []
    for _ in range(RUNS):
        arguments = [*command, "--report-passes", "-o", "out"]
        report = subprocess.run(arguments, cwd=folder, check=True, capture_output=True, text=True)
        lines = [line for line in (report.stdout + report.stderr).splitlines() if line.endswith("changed")]
        totals.append(sum(float(time) for line in lines for time in re.findall(r"([\d.]+) ms", line)))
    return min(totals)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        short, long = (time_passes(steps, Path(scratch)) for steps in STEPS)
    print(f"{STEPS[0]} steps: {short:.0f} ms; {STEPS[1]} steps: {long:.0f} ms; ratio {long / short:.1f}")
