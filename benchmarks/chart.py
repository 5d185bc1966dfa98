"""Turns results into an SVG chart."""

from html import escape

from results import Results, get_ratios, get_speed_ups


def draw_chart(results: Results) -> str | None:
    """Panels of bars, each with a line where ExecuTorch stands. None without ExecuTorch's figures."""
    label_width, panel_width, bar_width, row_height, top = 130, 200, 150, 22, 44
    panels = {
        "Cycles, no flags": (get_ratios(results, "default", "cycles"), "{:.2f}"),
        "Cycles, int8": (get_ratios(results, "int8", "cycles"), "{:.2f}"),
        "Cycles, tuned": (get_ratios(results, "tuned", "cycles"), "{:.2f}"),
        "Compile speed, processor": (get_speed_ups(results, "cpu_seconds"), "{:.0f}x"),
    }
    panels = {title: panel for title, panel in panels.items() if panel[0]}
    if not panels:
        return None
    names = [name for name in results if any(name in values for values, _ in panels.values())]
    width, height = label_width + len(panels) * panel_width, top + len(names) * row_height + 10
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for row, name in enumerate(names):
        label = escape(name) + ("" if results[name].entry.trained else " (random)")
        shapes.append(f'<text x="10" y="{top + row * row_height + 13}">{label}</text>')
    for column, (title, (values, style)) in enumerate(panels.items()):
        left, unit = label_width + column * panel_width, bar_width / max([1.0, *values.values()])
        shapes.append(f'<text x="{left}" y="24" font-weight="bold">{escape(title)}</text>')
        shapes.append(f'<path d="M{left + unit:.0f} {top - 6}V{height - 6}" stroke="#bbb"/>')
        for name, value in values.items():
            y, length = top + names.index(name) * row_height, value * unit
            colour = "#2b7bba" if results[name].entry.trained else "#9dbfd9"
            shapes.append(f'<rect x="{left}" y="{y}" width="{length:.0f}" height="16" fill="{colour}"/>')
            shapes.append(f'<text x="{left + length + 5:.0f}" y="{y + 13}">{style.format(value)}</text>')
    frame = f'xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return "\n".join([f'<svg {frame} font-family="sans-serif" font-size="13">', *shapes, "</svg>\n"])
