"""Writes a page for each target, and the figures between the markers of the README and the manual."""

import os
import platform
import re
import shlex
from pathlib import Path
from statistics import geometric_mean

import tables
from catalog import CATALOG
from chart import draw_chart
from process import ROOT
from results import Results, get_speed_ups, select

MARKED_PAGES = [ROOT / "README.md", ROOT / "docs" / "performance.md"]

_BLOCK = re.compile(r"(<!-- benchmark: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def _describe_machine() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores ({found[1] if found else platform.machine()})"


def _describe_speed(targets: dict[str, Results]) -> str:
    """Of the first target that has the figure for every model that was compared, and by the clock if possible."""
    for figure, measure in ("quiet_seconds", "elapsed"), ("cpu_seconds", "processor"):
        for target, results in targets.items():
            speed_ups = get_speed_ups(results, figure)
            if speed_ups and len(speed_ups) == len(get_speed_ups(results, "cpu_seconds")):
                return (
                    f"In int8 for {target}, armedge compiles {geometric_mean(speed_ups.values()):.0f} times as fast "
                    f"as ExecuTorch: the geometric mean of {len(speed_ups)} models, in {measure} time.\n"
                )
    return ""


def make_blocks(targets: dict[str, Results]) -> dict[str, str]:
    trained, random = ({target: select(rows, kind) for target, rows in targets.items()} for kind in (True, False))
    return {
        "models": tables.format_catalog(CATALOG),
        "trained": tables.format_summary(trained),
        "random": tables.format_summary(random),
        "tflite": tables.format_tflite(targets),
        "speed": f"{tables.format_speed(targets)}\nMeasured on {_describe_machine()}.\n",
        "headline": _describe_speed(trained),
    }


def fill_blocks(text: str, blocks: dict[str, str]) -> str:
    return _BLOCK.sub(lambda match: f"{match[1]}\n{blocks[match[2]]}\n{match[3]}", text)


def update_manual(targets: dict[str, Results]) -> None:
    blocks = make_blocks(targets)
    for page in MARKED_PAGES:
        page.write_text(fill_blocks(page.read_text(), blocks))


def write_target(target: str, results: Results, flags: list[str], folder: Path) -> None:
    page = f"# {target}\n\nWritten by `benchmarks/compare.py` on {_describe_machine()}. "
    page += "[Performance](../performance.md) explains the figures.\n\n"
    if flags:
        page += f"Each compile by armedge ended in `{shlex.join(flags)}`.\n\n"
    if chart := draw_chart(results):
        (folder / f"{target}.svg").write_text(chart)
        page += f"![Cycles and compile speed over ExecuTorch's]({target}.svg)\n\n"
    (folder / f"{target}.md").write_text(page + tables.format_details(results))
