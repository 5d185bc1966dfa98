"""Compiles seeded random graphs, and compares each binary with its TOSA on inputs that the compile has not seen.

    run.py 0:5000 --vela VELA --vela OLDER_VELA --jobs 2    # the seeds take turns with the Velas
    run.py 1234 --shrink                                    # one seed, cut down to few ops

The files of each graph that is not simply verified are kept, with a script that repeats its commands.
The exit status is 1 after a wrong binary, a crash, or a model that compiles but does not run.
"""

import argparse
import json
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from generator import generate
from graph import Graph
from warm_vela import TIMEOUT_SECONDS, warmed

ROOT = Path(__file__).resolve().parents[2]
FAILURES = ["wrong binaries", "not run", "crashed"]
VERDICTS = ["verified", "repaired", "not verified", "refused", "wholly on the CPU", *FAILURES]
CALIBRATION_GAINS = [1.0] * 4
# The larger ones drive inputs to both ends of their ranges.
FRESH_GAINS = [1.0, 2.0, 0.3, 4.0]


@dataclass(frozen=True)
class Outcome:
    verdict: str
    detail: str = ""
    split: bool = False

    @property
    def kind(self) -> tuple[str, str]:
        """What shrinking must preserve. Names, numbers and the repaired layers may change."""
        return self.verdict, re.sub(r"'[^']*'|\d+", "", self.detail) if self.verdict in ("refused", "not run") else ""


def list_commands(graph: Graph, vela: Path) -> list[list[str]]:
    flags = [flag for group in graph.flags for flag in group]
    compile_ = ["compile", "model.mlir", "--target", graph.target, "--calibration", "calibration.npz", "-o", "out"]
    return [
        [*compile_, *flags, "--vela", str(vela)],
        ["run", "out", "fresh.npz", "-o", "tosa.npz"],
        ["run", "out", "fresh.npz", "-o", "binary.npz", "--binary"],
    ]


def find_difference(folder: Path) -> str:
    with np.load(folder / "tosa.npz") as tosa, np.load(folder / "binary.npz") as binary:
        for name, want in tosa.items():
            if not np.array_equal(want, binary[name], equal_nan=True):
                return f"{np.count_nonzero(want != binary[name])} of {want.size} elements of {name} differ"
    return ""


def judge(graph: Graph, armedge: Path, vela: Path, folder: Path) -> Outcome:
    (folder / "model.mlir").write_text(graph.to_mlir())
    np.savez(folder / "calibration.npz", **graph.draw_samples(0, CALIBRATION_GAINS))
    np.savez(folder / "fresh.npz", **graph.draw_samples(1, FRESH_GAINS))
    for arguments, verdict in zip(list_commands(graph, vela), ["refused", "not run", "wrong binaries"], strict=True):
        command, limit = [armedge, *arguments, "--quiet", "--threads=1"], 5 * TIMEOUT_SECONDS
        try:
            result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", timeout=limit)
        except subprocess.TimeoutExpired:
            return Outcome("crashed", f"{arguments[0]} did not end")
        if result.returncode not in (0, 1):
            return Outcome("crashed", f"{arguments[0]} ended with status {result.returncode}")
        if result.returncode:
            return Outcome(verdict, result.stderr.partition("error: ")[2].partition("\n")[0])
        manifest = json.loads((folder / "out" / "model.json").read_text())
        # A rule may leave the only work in float.
        if not manifest["regions"]:
            return Outcome("wholly on the CPU", split=True)
    split, verification = len(manifest["regions"]) != 1 or bool(manifest["cpu_ops"]), manifest.get("verification", {})
    if difference := find_difference(folder):
        return Outcome("wrong binaries", difference, split)
    if not verification.get("verified"):
        return Outcome("not verified", "", split)
    repairs = verification.get("repairs", [])
    return Outcome("repaired" if repairs else "verified", "; ".join(repairs), split)


@dataclass(frozen=True)
class Campaign:
    armedge: Path
    # Each Vela with the program that stands in for it.
    velas: list[tuple[Path, Path]]
    keep: Path
    keep_all: bool
    shrink: bool

    def attempt(self, graph: Graph, name: str = "") -> Outcome:
        """Keeps the files under `name`, if there is one and they are of interest."""
        vela, warm = self.velas[graph.seed % len(self.velas)]
        with tempfile.TemporaryDirectory(prefix="random-graph-") as scratch:
            outcome = judge(graph, self.armedge, warm, Path(scratch))
            if name and (self.keep_all or outcome.verdict != "verified"):
                lines = ["#!/bin/sh -e", f"# {outcome.verdict}: {outcome.detail}", 'cd "$(dirname "$0")"']
                lines += [shlex.join([str(self.armedge), *arguments]) for arguments in list_commands(graph, vela)]
                Path(scratch, "repeat.sh").write_text("\n".join([*lines, ""]))
                Path(scratch, "repeat.sh").chmod(0o755)
                shutil.rmtree(self.keep / name, ignore_errors=True)
                shutil.copytree(scratch, self.keep / name)
        return outcome

    def minimize(self, graph: Graph, outcome: Outcome) -> Graph:
        while True:
            variants = (variant for variant in graph.smaller() if variant.inputs)
            if not (smaller := next((x for x in variants if self.attempt(x).kind == outcome.kind), None)):
                return graph
            graph = smaller

    def run(self, seed: int) -> Outcome:
        graph = generate(seed)
        outcome = self.attempt(graph, f"seed-{seed}")
        if outcome.verdict == "verified":
            return outcome
        report = f"seed {seed}, {graph.target}, {outcome.verdict}: {outcome.detail}\n"
        if self.shrink:
            graph = self.minimize(graph, outcome)
            self.attempt(graph, f"seed-{seed}-shrunk")
            ops = ", ".join(f"{op.op.partition(' $')[0]} {list(op.shape)}" for op in graph.ops)
            report += f"  shrunk to: {ops} {shlex.join(flag for group in graph.flags for flag in group)}\n"
        print(report, end="", flush=True)
        return outcome


def parse_seeds(text: str) -> range:
    first, _, end = text.partition(":")
    return range(int(first), int(end or int(first) + 1))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seeds", nargs="+", type=parse_seeds, help="a seed, or FIRST:END")
    parser.add_argument("--armedge", type=Path, default=ROOT / "build" / "bin" / "armedge")
    parser.add_argument("--vela", type=Path, action="append", help="repeatable; by default the one beside this Python")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--keep", type=Path, default=ROOT / "build" / "random-graphs", help="where files are kept")
    parser.add_argument("--keep-all", action="store_true", help="also keep the files of verified graphs")
    parser.add_argument("--shrink", action="store_true", help="also keep the smallest variant that fares the same")
    options = parser.parse_args()
    velas = [vela.absolute() for vela in options.vela or [Path(sys.executable).with_name("vela")]]
    for program in [options.armedge, *velas]:
        if not program.is_file():
            parser.error(f"there is no {program}")

    with ExitStack() as stack:
        pairs = [(vela, stack.enter_context(warmed(vela))) for vela in velas]
        campaign = Campaign(options.armedge.absolute(), pairs, options.keep, options.keep_all, options.shrink)
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs))
        outcomes = list(pool.map(campaign.run, [seed for seeds in options.seeds for seed in seeds]))
    counts = Counter(outcome.verdict for outcome in outcomes)
    print(f"{len(outcomes):6} graphs, of which {sum(outcome.split for outcome in outcomes)} are split")
    for verdict in VERDICTS:
        print(f"{counts[verdict]:6} {verdict}")
    if options.keep_all or counts["verified"] < len(outcomes):
        print(f"The files are in {options.keep}.")
    return int(any(counts[verdict] for verdict in FAILURES))


if __name__ == "__main__":
    sys.exit(main())
