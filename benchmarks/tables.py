"""Turns results into Markdown tables. A mean that lacks some models says how many it has."""

from collections.abc import Callable, Collection, Iterable, Sequence
from html import escape
from statistics import fmean, geometric_mean

from accuracy import DECISIONS
from catalog import Entry
from results import COLUMNS, Results, get_figures, get_ratios, get_speed_ups, list_columns

_FIGURES = {
    "Decisions kept": ("kept", ".1%"),
    "SQNR, dB": ("sqnr_db", ".1f"),
    "Floor, dB": ("floor_db", ".1f"),
    "Cycles": ("cycles", ",d"),
    "SRAM, KiB": ("sram_kib", ",.1f"),
    "Flash, KiB": ("flash_kib", ",.0f"),
    "CPU ops": ("cpu_ops", "d"),
    "Compile, s": ("quiet_seconds", ".1f"),
    "Processor, s": ("cpu_seconds", ".1f"),
    "Peak memory, MB": ("peak_mb", ",.0f"),
}
_COSTS = {"Cycles": "cycles", "SRAM": "sram_kib", "Flash": "flash_kib"}
_AGAINST_EXECUTORCH = ["executorch", "default", "int8", "tuned", "runtime-weights"]


def _format_table(labels: Sequence[str], figures: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """A label in the first column is not repeated."""
    table = [[*labels, *figures], ["---"] * len(labels) + ["--:"] * len(figures)]
    previous = None
    for first, *rest in lines:
        table.append(["" if first == previous else first, *rest])
        previous = first
    return "".join(f"| {' | '.join(line)} |\n" for line in table)


def _format_name(name: str, entry: Entry) -> str:
    return escape(name).replace("|", "\\|") + ("" if entry.trained else " (random weights)")


def _format_figure(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)


def _reduce(figures: dict[str, float], function: Callable[[Collection[float]], float], style: str, count: int) -> str:
    if not figures:
        return ""
    coverage = "" if len(figures) == count else f" ({len(figures)} of {count})"
    return format(function(figures.values()), style) + coverage


def format_details(results: Results) -> str:
    lines = (
        [
            _format_name(name, row.entry),
            label,
            *(_format_figure(getattr(row.columns[column], figure), style) for figure, style in _FIGURES.values()),
        ]
        for name, row in results.items()
        for column, label in COLUMNS.items()
        if column in row.columns
    )
    return _format_table(["Model", "Compiler"], list(_FIGURES), lines)


def format_summary(targets: dict[str, Results]) -> str:
    def summarize(results: Results, column: str) -> list[str]:
        kept, cpu_ops = (get_figures(results, column, figure) for figure in ("kept", "cpu_ops"))
        ratios = [get_ratios(results, column, figure) for figure in _COSTS.values()]
        return [
            *(_reduce(kept, function, ".1%", len(results)) for function in (fmean, min)),
            *(_reduce(figures, geometric_mean, ".2f", len(results)) for figures in ratios),
            f"{list(cpu_ops.values()).count(0)} of {len(cpu_ops)}",
        ]

    lines = (
        [target, COLUMNS[column], *summarize(results, column)]
        for target, results in targets.items()
        for column in list_columns(results, _AGAINST_EXECUTORCH)
    )
    return _format_table(["Target", "Compiler"], ["Decisions kept", "At worst", *_COSTS, "Wholly on the NPU"], lines)


def format_speed(targets: dict[str, Results]) -> str:
    lines = (
        [
            target,
            *(
                _reduce(get_speed_ups(results, figure), function, ".1f", len(results))
                for figure in ("quiet_seconds", "cpu_seconds")
                for function in (geometric_mean, min)
            ),
        ]
        for target, results in targets.items()
    )
    return _format_table(["Target"], ["Elapsed time", "At the least", "Processor time", "At the least"], lines)


def format_tflite(targets: dict[str, Results]) -> str:
    def compare(results: Results, name: str, column: str) -> list[str]:
        kept = get_figures(results, column, "kept").get(name)
        ratio = get_ratios(results, column, "cycles", peer="tflite").get(name)
        return [_format_figure(kept, ".1%"), _format_figure(ratio, ".2f")]

    lines = (
        [
            target,
            _format_name(name, row.entry),
            _format_figure(row.columns["tflite"].kept, ".1%"),
            format(row.columns["tflite"].cycles, ",d"),
            *compare(results, name, "default-nhwc"),
            *compare(results, name, "tuned-nhwc"),
        ]
        for target, results in targets.items()
        for name, row in results.items()
        if "tflite" in row.columns
    )
    figures = ["TFLite keeps", "Its cycles", "No flags keeps", "Cycles over it", "Tuned keeps", "Cycles over it"]
    return _format_table(["Target", "Model"], figures, lines)


def format_catalog(catalog: dict[str, Entry]) -> str:
    lines = (
        [name, entry.description, "Trained" if entry.trained else "**Random**", DECISIONS[entry.decision]]
        for name, entry in catalog.items()
    )
    return _format_table(["Model", "What it is", "Weights", "Decision"], [], lines)
