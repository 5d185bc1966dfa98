"""The measurements of one target, and the ratios between its compilers."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from catalog import Entry

# What --column takes, and how the tables call it.
COLUMNS = {
    "executorch": "ExecuTorch",
    "default": "armedge, no flags",
    "int8": "armedge, int8",
    "tuned": "armedge, tuned",
    "runtime-weights": "armedge, tuned, run-time weights",
    "tflite": "TFLite",
    "default-nhwc": "armedge, no flags but NHWC",
    "tuned-nhwc": "armedge, tuned, NHWC",
}


@dataclass(frozen=True)
class Measurement:
    cycles: int
    sram_kib: float
    flash_kib: float
    cpu_ops: int = 0
    seconds: float | None = None
    cpu_seconds: float | None = None
    peak_mb: float | None = None
    sqnr_db: float | None = None
    kept: float | None = None
    floor_db: float | None = None

    @property
    def quiet_seconds(self) -> float | None:
        """None if the compile had to wait for a processor, since its elapsed time then tells of the machine's load."""
        if self.seconds is None or self.cpu_seconds is None or self.seconds > 1.1 * self.cpu_seconds + 0.1:
            return None
        return self.seconds


@dataclass
class Row:
    entry: Entry
    columns: dict[str, Measurement] = field(default_factory=dict)

    def get(self, column: str) -> Measurement | None:
        # The flag changes nothing in a model without attention, which is therefore not compiled again.
        return self.columns.get("tuned" if column == "runtime-weights" and not self.entry.attention else column)


# By model.
Results = dict[str, Row]


def select(results: Results, trained: bool) -> Results:
    return {name: row for name, row in results.items() if row.entry.trained == trained}


def list_columns(results: Results, among: Iterable[str] = COLUMNS) -> list[str]:
    return [column for column in among if any(column in row.columns for row in results.values())]


def get_figures(results: Results, column: str, figure: str) -> dict[str, float]:
    figures = {name: getattr(row.get(column), figure, None) for name, row in results.items()}
    return {name: value for name, value in figures.items() if value is not None}


def get_ratios(results: Results, column: str, figure: str, peer: str = "executorch") -> dict[str, float]:
    """For each model that has both figures. A model that is wholly on the CPU has no ratio."""
    ours, theirs = get_figures(results, column, figure), get_figures(results, peer, figure)
    return {name: value / theirs[name] for name, value in ours.items() if value and theirs.get(name)}


def get_speed_ups(results: Results, figure: str) -> dict[str, float]:
    return get_ratios(results, "executorch", figure, peer="int8")
