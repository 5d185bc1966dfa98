"""The observers of a graph, and the compiler's choice of ranges for what they have seen."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from . import _native
from ._arguments import to_numpy
from ._graph import Graph, Op
from ._messages import call
from ._observer import Encoding, Observer, fake_quantize


class Ranges:
    """Rounding commutes with moving and selecting, so only the values that leave a group have an `Observer`."""

    def __init__(self, graph: Graph, bytecode: bytes) -> None:
        self._bytecode = bytecode
        self._numbers = {op: number for number, op in enumerate(graph.find("observe"))}
        self.observers = {
            op: Observer(op) for op in self._numbers if op.attributes["is_exit"] or "quantized_type" in op.attributes
        }
        self._by_name = {op.attributes["name"]: observer for op, observer in self.observers.items()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_chooser"}

    @cached_property
    def _chooser(self) -> _native.TrainingRanges:
        return call(call(_native.Module.parse, self._bytecode).training_ranges)

    def restore(self, chooser: _native.TrainingRanges | None = None) -> None:
        """The observers' buffers are the truth, and a checkpoint may have replaced them since the last batch."""
        learned = [(self._numbers[op], x.learned()) for op, x in self.observers.items() if x.batches]
        (chooser or self._chooser).restore(learned)

    def apply_masks(self, chooser: _native.TrainingRanges) -> None:
        for op, observer in self.observers.items():
            if observer.sparse_pattern:
                call(chooser.apply_mask, self._numbers[op], to_numpy(observer.kept.float()))

    def encoding(self, op: Op) -> Encoding:
        return Encoding(*self._chooser.encoding(self._numbers[op]))

    def observe(self, op: Op, x: Tensor, *, frozen: bool) -> Tensor:
        """Learns from `x`, if this batch counts, and rounds it."""
        observer, number = self.observers[op], self._numbers[op]
        low, high = -math.inf, math.inf
        if x.numel() and observer.learns(frozen=frozen):
            low, high = observer.observe(x, partial(self._chooser.cover, number))
            self._chooser.learn(number, observer.learned())
        encoding = self.encoding(op)
        rounded = fake_quantize(x, encoding, observer.axis)
        if compared := self._by_name.get(op.attributes.get("armedge.threshold_of")):
            return _place_threshold(x, rounded, encoding, compared)
        return rounded if (low, high) == (-math.inf, math.inf) else torch.where((x < low) | (x > high), x, rounded)

    def find_layer_without_data(self) -> str | None:
        for op, observer in self.observers.items():
            if not (observer.batches or self._chooser.is_fixed(self._numbers[op]) or 0 in (op.results[0].shape or ())):
                return observer.layer
        return None


def _place_threshold(x: Tensor, rounded: Tensor, encoding: Encoding, compared: Observer) -> Tensor:
    """As the binary has it: beyond all saturated values, but short of the last code where that is an infinity's."""
    step = encoding.scales[0]
    for sign, end, has_infinity in zip((-1, 1), encoding.reach, compared.infinite.tolist(), strict=True):
        is_far = sign * (x - end) > step / 2
        if has_infinity:
            rounded = rounded.masked_fill(is_far & (x.abs() < _native.infinite_magnitude), end - sign * step)
        else:
            rounded = torch.where(is_far, x, rounded)
    return rounded
