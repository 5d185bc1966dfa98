"""Provides the models: a folder of the user's, or those of the catalog with the downloads that they need."""

import json
import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import catalog
from cache import Record, hash_files, look_up, store
from process import BENCHMARKS, ROOT, BenchmarkError, run

REQUIREMENTS = ROOT / "requirements" / "benchmark.txt"


@dataclass(frozen=True)
class Model:
    name: str
    program: Path
    calibration: Path
    evaluation: Path
    tflite: Path | None
    entry: catalog.Entry

    def hash(self) -> str:
        return hash_files(self.program, self.calibration, self.evaluation)


def announce(step: str) -> None:
    print(step, file=sys.stderr, flush=True)


@cache
def read_versions(python: Path, *packages: str) -> dict[str, str]:
    script = (
        "import importlib.metadata as m, json, pathlib, sys\n"
        "try: pathlib.Path(sys.argv[1]).write_text(json.dumps({name: m.version(name) for name in sys.argv[2:]}))\n"
        "except m.PackageNotFoundError as error: sys.exit(f'it lacks the package {error.name}')"
    )
    with tempfile.NamedTemporaryFile("r") as file:
        run(python, "-c", script, file.name, *packages)
        return dict(json.load(file))


def set_up_executorch(work: Path) -> Path:
    """Its interpreter. An environment cannot be moved, so it is installed in place and recorded beside that."""
    folder, record = work / "environment", work / "environment-record"
    python, key = folder / "bin" / "python", {"requirements": hash_files(REQUIREMENTS), "folder": str(folder)}

    def install(_: Path) -> Record:
        announce(f"Installing ExecuTorch into {folder}, which takes some 7 GB")
        shutil.rmtree(record, ignore_errors=True)
        run(sys.executable, "-m", "venv", "--clear", folder)
        run(python, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS)
        return {}

    if look_up(record, key) is None or not python.exists():
        store(record, key, install)
    return python


def fetch_mlperf_tiny(work: Path) -> Path:
    folder, key = work / "mlperf-tiny", {"commit": catalog.MLPERF_TINY_COMMIT, "files": catalog.MLPERF_TINY_FILES}

    def clone(draft: Path) -> Record:
        announce(f"Fetching files of {catalog.MLPERF_TINY_URL}")
        try:
            run("git", "clone", "--quiet", "--filter=blob:none", "--no-checkout", catalog.MLPERF_TINY_URL, draft)
            run("git", "-C", draft, "checkout", catalog.MLPERF_TINY_COMMIT, "--", *catalog.MLPERF_TINY_FILES)
        except BenchmarkError as error:
            raise BenchmarkError(f"{error}\nIf you have a copy of that repository, pass --mlperf-tiny DIR") from None
        return {}

    if look_up(folder, key) is None:
        store(folder, key, clone)
    return folder


def _fetch_photos(work: Path) -> Path:
    folder, wheels = work / "wheels", [f"{name}=={version}" for name, version in catalog.PHOTO_WHEELS.items()]

    def download(draft: Path) -> Record:
        announce("Downloading the wheels that hold the photos")
        run(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:", "-d", draft, *wheels)
        return {}

    if look_up(folder, {"wheels": wheels}) is None:
        store(folder, {"wheels": wheels}, download)
    return folder


def provide_model(name: str, python: Path, mlperf_tiny: Path, work: Path, build: bool) -> Model | None:
    """A model of the catalog; or None if it has yet to be built, and `build` is false."""
    if missing := next((file for file in catalog.MLPERF_TINY_FILES if not (mlperf_tiny / file).is_file()), None):
        raise BenchmarkError(f"{mlperf_tiny} lacks {missing}; check out commit {catalog.MLPERF_TINY_COMMIT} there")
    entry, folder = catalog.CATALOG[name], work / "models" / name
    key = {
        "code": hash_files(*sorted((BENCHMARKS / "models").glob("*.py"))),
        "packages": read_versions(python, "torch", "timm", "transformers", "pillow"),
        "sources": [entry.float_tflite, *(entry.hub or ()), catalog.PHOTO_WHEELS],
        "mlperf_tiny": hash_files(*(mlperf_tiny / file for file in catalog.MLPERF_TINY_FILES)),
    }

    def export(draft: Path) -> Record:
        wheels = _fetch_photos(work)
        announce(f"Building {name}")
        run(python, "-m", "models", name, mlperf_tiny, wheels, draft, cwd=BENCHMARKS)
        return {}

    if look_up(folder, key) is None:
        if not build:
            return None
        store(folder, key, export)
    tflite = mlperf_tiny / entry.int8_tflite if entry.int8_tflite else None
    return Model(name, folder / "model.pt2", folder / "calib.npz", folder / "eval.npz", tflite, entry)


def open_model(name: str, folder: Path, tflite_folder: Path | None) -> Model:
    """One of the user's."""
    program, calibration, evaluation = (folder / f"{name}.{end}" for end in ("pt2", "calib.npz", "eval.npz"))
    if missing := next((file for file in (program, calibration, evaluation) if not file.is_file()), None):
        raise BenchmarkError(f"{missing} is missing; each model needs NAME.pt2, NAME.calib.npz and NAME.eval.npz")
    files = sorted(tflite_folder.glob("*.tflite")) if tflite_folder else []
    tflite = next((file for file in files if file.stem == name or file.stem.startswith(f"{name}_")), None)
    return Model(name, program, calibration, evaluation, tflite, catalog.Entry("Your own"))
