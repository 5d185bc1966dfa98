"""A model in the armedge dialect, held by the compiler."""

from __future__ import annotations

from pathlib import Path

from . import _native
from ._graph import Graph
from ._messages import call


def load_module(path: Path, options: _native.ImportOptions | None = None) -> _native.Module:
    """Reads whatever `armedge compile` takes."""
    return call(_native.Module.load, path, options or _native.ImportOptions())


def describe(module: _native.Module, *, tensors: bool = False) -> Graph:
    """With `tensors`, the attribute `value` of each stored tensor is a copy of its data."""
    data = module.describe(tensors)
    assert data is not None, "only TOSA cannot be described"
    return Graph.of(data)
