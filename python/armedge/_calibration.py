"""Writes calibration data of any form to files that the compiler streams."""

from __future__ import annotations

import contextlib
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from ._arguments import arrays_in, convert, describe_ports, find_port, is_array, shape_error, to_numpy
from ._graph import Array, Port
from ._messages import Error

_LABEL_KEYS = {"label", "labels", "target", "targets", "y"}


class Streams:
    """Calibration data for a model with state, which starts anew with each of these streams.

    Each stream is anything that `calibration` takes: a tensor of its steps, an iterable of them, or a path.
    """

    __module__ = "armedge"

    def __init__(self, streams: Iterable[Any]) -> None:
        if isinstance(streams, str | os.PathLike) or not isinstance(streams, Iterable):
            raise Error(f"Streams takes a list of streams, not {type(streams).__name__}")
        self.streams = streams


def _is_labelled(arrays: Sequence[Any]) -> bool:
    """Whether these are a batch and its labels, rather than two batches."""
    shapes = [tuple(array.shape) for array in arrays]
    return len(shapes) == 2 and shapes[0][:1] == shapes[1][:1] and len(shapes[0]) > len(shapes[1])


def _batches(calibration: Any, input_count: int) -> Iterator[Any]:
    """A tensor, a dict, a tensor with its labels, or one tensor for each of several inputs is a single batch."""
    if is_array(calibration) or isinstance(calibration, Mapping):
        return iter([calibration])
    if (
        isinstance(calibration, tuple | list)
        and all(map(is_array, calibration))
        and (input_count > 1 or _is_labelled(calibration))
    ):
        return iter([calibration])
    try:
        batches: Iterator[Any] = iter(calibration)
    except TypeError:
        raise Error(
            f"calibration must be a tensor, an array, batches of them or a path, not {type(calibration).__name__}"
        ) from None
    return batches


def _select_inputs(batch: Any, ports: Sequence[Port]) -> list[Any]:
    """One array for each port: by name, or else the first ones, since labels come last."""
    entries = arrays_in(batch)
    keyed = batch[0] if isinstance(batch, tuple | list) and batch else batch
    keys = [path for path, _ in arrays_in(keyed)] if isinstance(keyed, Mapping) else []
    named = {port: index for index, key in enumerate(keys) if (port := find_port(key, ports))}
    unnamed = [port for port in ports if port not in named]
    rest = [
        index
        for index, (path, _) in enumerate(entries)
        if index not in named.values() and path.rpartition("_")[2].lower() not in _LABEL_KEYS
    ]
    if len(rest) < len(unnamed):
        raise Error(
            f"a calibration batch holds {len(named) + len(rest)} tensors, but the model has {len(ports)} inputs "
            f"({describe_ports(ports)}); give each batch as a tuple or dict of tensors or NumPy arrays, or name an "
            "input that is a constant in input_values, and one that is fed back in state"
        )
    # The order of a dict's keys says nothing about that of the inputs.
    if unnamed and len(candidates := [keys[index][1:] for index in rest if index < len(keys)]) > 1:
        raise Error(
            f"cannot tell which of the calibration batch's keys ({', '.join(candidates)}) is for input "
            f"'{unnamed[0].name}'; name the keys as the inputs ({describe_ports(ports)}), or give tuples"
        )
    named.update(zip(unnamed, rest, strict=False))
    return [entries[named[port]][1] for port in ports]


class _Column:
    """The `.npy` file of one input. Batches of any size are cut and joined into samples of the input's."""

    def __init__(self, file: BinaryIO, port: Port) -> None:
        self.file, self.port = file, port
        self.elements = 0
        self._header_size = 0

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(1 if size is None else size for size in self.port.shape)

    @property
    def samples(self) -> int:
        return self.elements // max(1, math.prod(self.shape))

    def append(self, array: Array) -> None:
        rank = len(self.port.shape)
        if not self._header_size:
            self._pin(array)
            self._write_header()
            self._header_size = self.file.tell()
        item = self.shape[1:]
        is_batch = array.ndim in (len(item), rank) and array.shape[array.ndim - len(item) :] == item
        if not is_batch and array.shape[1:] != self.shape:
            raise shape_error(array.shape, self.port, "a calibration batch")
        # In pieces, so that a mapped array is never converted as a whole.
        rows = np.atleast_1d(array)
        step = max(1, (1 << 20) // max(1, math.prod(rows.shape[1:])))
        for start in range(0, len(rows), step):
            self.file.write(convert(rows[start : start + step], self.port).tobytes())
        self.elements += array.size

    def finish(self) -> None:
        """Drops what does not fill a sample."""
        sample_size = math.prod(self.shape) * np.dtype(self.port.dtype).itemsize
        self.file.truncate(self._header_size + self.samples * sample_size)
        self.file.seek(0)
        self._write_header()

    def _pin(self, array: Array) -> None:
        """Dynamic dimensions follow the first batch, but for the first, which is 1."""
        item = self.port.shape[1:]
        if array.ndim < len(item):
            raise shape_error(array.shape, self.port, "a calibration batch")
        found = array.shape[array.ndim - len(item) :]
        pinned = [given if size is None else size for size, given in zip(item, found, strict=True)]
        self.port = Port(self.port.name, self.port.dtype, (*self.port.shape[:1], *pinned))

    def _write_header(self) -> None:
        # NumPy pads the header so that its size does not depend on the first dimension.
        header = {"descr": np.dtype(self.port.dtype).str, "fortran_order": False, "shape": (self.samples, *self.shape)}
        np.lib.format.write_array_header_1_0(self.file, header)  # type: ignore[no-untyped-call, unused-ignore]


def spool(calibration: Any, ports: Sequence[Port], folder: Path) -> None:
    """Fills the new `folder` with one file per input, holding only one batch in memory at a time."""
    for port in ports:
        if 0 in port.shape:
            raise Error(f"input '{port.name}' has no elements; leave it out of the model")
    folder.mkdir()
    with contextlib.ExitStack() as files:
        paths = [folder / f"arr_{index}.npy" for index in range(len(ports))]
        columns = [_Column(files.enter_context(path.open("wb")), port) for path, port in zip(paths, ports, strict=True)]
        for batch in _batches(calibration, len(ports)):
            for column, array in zip(columns, _select_inputs(batch, ports), strict=True):
                column.append(to_numpy(array))

        for column in columns:
            if column.elements == 0:
                raise Error("the calibration data is empty; give at least one batch, and use a generator only once")
            if column.samples == 0:
                raise Error(
                    f"the calibration data is less than one batch of input '{column.port.name}', which has "
                    f"{column.shape[0]} rows; give more data, or an example with a smaller batch"
                )
            if column.samples != columns[0].samples:
                raise Error(
                    f"the calibration data holds {columns[0].samples} samples for input '{ports[0].name}', but "
                    f"{column.samples} for '{column.port.name}'; give every input the same number"
                )
            column.finish()
