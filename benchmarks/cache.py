"""Keeps each result in a folder of its own, with a record of all that it depends on."""

import ast
import hashlib
import json
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

Record = dict[str, Any]


@cache
def hash_files(*files: Path) -> str:
    """Of Python source only the code counts, so that a new comment costs no measurement."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(ast.dump(ast.parse(file.read_text())).encode() if file.suffix == ".py" else file.read_bytes())
    return digest.hexdigest()


def look_up(folder: Path, key: Record) -> Record | None:
    try:
        stored = json.loads((folder / "record.json").read_text())
    except (FileNotFoundError, json.JSONDecodeError):
        return None
    return dict(stored["value"]) if stored["key"] == key else None


def store(folder: Path, key: Record, produce: Callable[[Path], Record]) -> Record:
    """`produce` fills an empty folder. An earlier result stays until it has succeeded."""
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    value = produce(draft)
    (draft / "record.json").write_text(json.dumps({"key": key, "value": value}, indent=2))
    shutil.rmtree(folder, ignore_errors=True)
    draft.rename(folder)
    return value
