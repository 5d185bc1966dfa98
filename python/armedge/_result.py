"""The result of a compile."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import _native
from ._arguments import Constants, bind, convert, shape_error, to_numpy
from ._graph import Array, Port
from ._messages import Error, call
from ._report import Report, as_html


class Result:
    """A compiled model, from `compile` or `load`."""

    __module__ = "armedge"

    def __init__(
        self, model: _native.CompiledModel, constants: Constants | None = None, quantization: str = ""
    ) -> None:
        self._model, self._constants, self._quantization = model, constants, quantization

    @property
    def report(self) -> Report:
        """For people: placement, speed, memory and accuracy, and after a compile what each rule did."""
        text = "\n\n".join(part.rstrip() for part in (self._model.summary, self._quantization) if part)
        return Report(text, self._model.report_element + as_html(self._quantization))

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes the web page that `armedge compile --report` would."""
        call(self._model.save_report, Path(path))

    @property
    def manifest(self) -> dict[str, Any]:
        """For programs: the content of `model.json`."""
        manifest: dict[str, Any] = json.loads(self._model.manifest)
        return manifest

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes the folder that `armedge compile` would, whole or not at all."""
        call(self._model.save, Path(folder))

    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        """Computes on this machine what the device would, from `forward`'s arguments as tensors or arrays.

        Returns a NumPy array, or a tuple of them if `forward` returns several tensors. A model that was compiled for a
        batch of 1 takes a larger one too, and runs it sample by sample.

        With `binary=True`, a simulator of the NPU executes the command streams, in place of the TOSA graph.
        """
        # `forward` may have an argument of that name too.
        is_flag = isinstance(kwargs.get("binary"), int | np.bool_) and "binary" not in (self._constants or {})
        binary = is_flag and bool(kwargs.pop("binary"))
        ports = [Port(name, dtype, tuple(shape)) for name, dtype, shape in self._runner.inputs]
        arrays = [to_numpy(value) for value in bind(ports, args, kwargs, self._constants)]
        columns = [_split(convert(array, port), port) for array, port in zip(arrays, ports, strict=True)]
        counts = {len(column) for column in columns} - {1}
        if len(counts) > 1:
            raise Error(f"the inputs have different batch sizes: {', '.join(str(len(x)) for x in columns)}")
        count = counts.pop() if counts else 1
        columns = [np.ascontiguousarray(np.broadcast_to(x, (count, *x.shape[1:]))) for x in columns]

        rows = call(self._runner.run, columns, count, binary)
        outputs = tuple(_join(column) for column in zip(*rows, strict=True))
        return outputs[0] if len(outputs) == 1 else outputs

    def reset(self) -> None:
        """Gives the buffers that `forward` mutates, which pass from each `run` to the next, their first values."""
        self._runner.reset()

    def __repr__(self) -> str:
        return f"<armedge.Result for {self.manifest['target']}>"

    @cached_property
    def _runner(self) -> _native.Runner:
        return call(_native.Runner, self._model)


def _split(array: Array, port: Port) -> Array:
    """The samples of `array`, along a new leading axis."""
    if array.shape == port.shape:
        return array[np.newaxis]
    if port.shape[:1] == (1,) and array.ndim and array.size and array.shape[1:] == port.shape[1:]:
        return array[:, np.newaxis]
    raise shape_error(array.shape, port)


def _join(samples: Sequence[Array]) -> Array:
    if len(samples) == 1:
        return samples[0]
    return np.concatenate(samples) if samples[0].shape[:1] == (1,) else np.stack(samples)


def load(folder: str | os.PathLike[str]) -> Result:
    """Reads a folder that `Result.save` or `armedge compile` wrote."""
    return Result(call(_native.CompiledModel.load, Path(folder)))
