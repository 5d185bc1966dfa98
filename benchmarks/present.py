"""Turns measurements into a Markdown table and an SVG chart."""

from html import escape
from statistics import geometric_mean

from measure import Measurement

# By model, then by compiler.
Results = dict[str, dict[str, Measurement]]

TUNED = "armedge, tuned"

_COLUMNS = {
    "Compile, s": ("seconds", ".1f"),
    "Peak memory, MB": ("peak_mb", ",.0f"),
    "Cycles": ("cycles", ",d"),
    "SRAM, KiB": ("sram_kib", ",.0f"),
    "Flash, KiB": ("flash_kib", ",.0f"),
    "SQNR, dB": ("sqnr_db", ".1f"),
    "Floor, dB": ("floor_db", ".1f"),
    "CPU ops": ("cpu_ops", "d"),
}


def get_ratios(results: Results, field: str, compiler: str = "armedge") -> dict[str, float]:
    """armedge's figure over ExecuTorch's, for each model that has both."""
    return {
        name: getattr(row[compiler], field) / getattr(row["ExecuTorch"], field)
        for name, row in results.items()
        if compiler in row and "ExecuTorch" in row and getattr(row["ExecuTorch"], field)
    }


def format_table(results: Results) -> str:
    lines = [["Model", "Compiler", *_COLUMNS], ["---", "---", *["--:"] * len(_COLUMNS)]]
    for name, row in results.items():
        for index, (compiler, measurement) in enumerate(row.items()):
            figures = [(getattr(measurement, field), style) for field, style in _COLUMNS.values()]
            cells = ["" if figure is None else format(figure, style) for figure, style in figures]
            lines.append(["" if index else escape(name).replace("|", "\\|"), compiler, *cells])
    table = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    if not (cycles := get_ratios(results, "cycles")):
        return table
    speed_ups = [1 / ratio for ratio in get_ratios(results, "seconds").values()]
    summary = (
        f"As geometric means over {len(cycles)} models, armedge needs {geometric_mean(cycles.values()):.2f} of "
        f"ExecuTorch's cycles and compiles {geometric_mean(speed_ups):.0f} times as fast,\nat the least "
        f"{min(speed_ups):.1f} times."
    )
    if tuned := get_ratios(results, "cycles", TUNED):
        summary += f" Tuned, {len(tuned)} models need {geometric_mean(tuned.values()):.2f} of its cycles."
    return f"{table}\n{summary}\n"


def draw_chart(results: Results) -> str:
    """Panels of bars, each with a line where ExecuTorch stands."""
    label_width, panel_width, bar_width, row_height, top = 110, 270, 215, 22, 44
    panels = {
        "NPU cycles over ExecuTorch's": (get_ratios(results, "cycles"), "{:.2f}"),
        "The same, tuned": (get_ratios(results, "cycles", TUNED), "{:.2f}"),
        "Compile speed over ExecuTorch's": ({k: 1 / v for k, v in get_ratios(results, "seconds").items()}, "{:.0f}x"),
    }
    panels = {title: panel for title, panel in panels.items() if panel[0]}
    names = list(get_ratios(results, "cycles"))
    width, height = label_width + len(panels) * panel_width, top + len(names) * row_height + 10
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for row, name in enumerate(names):
        shapes.append(f'<text x="10" y="{top + row * row_height + 13}">{escape(name)}</text>')
    for column, (title, (values, style)) in enumerate(panels.items()):
        left, unit = label_width + column * panel_width, bar_width / max([1.0, *values.values()])
        shapes.append(f'<text x="{left}" y="24" font-weight="bold">{escape(title)}</text>')
        shapes.append(f'<path d="M{left + unit:.0f} {top - 6}V{height - 6}" stroke="#bbb"/>')
        for name, value in values.items():
            y, length = top + names.index(name) * row_height, value * unit
            shapes.append(f'<rect x="{left}" y="{y}" width="{length:.0f}" height="16" fill="#2b7bba"/>')
            shapes.append(f'<text x="{left + length + 5:.0f}" y="{y + 13}">{style.format(value)}</text>')
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return "\n".join([f'<svg {frame} font-family="sans-serif" font-size="13">', *shapes, "</svg>\n"])
