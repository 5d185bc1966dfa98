"""An annotated graph, with its observers and the names of its stored tensors."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from . import _checkpoint, _native
from ._folding import find_folded_norms
from ._graph import Graph, Op
from ._messages import Error, call
from ._module import describe
from ._ranges import Ranges

CONSTANTS = "_armedge_constants"


@dataclass(frozen=True)
class Annotation:
    """One way to quantize a model. It is plain data, so that a checkpoint can hold it."""

    bytecode: bytes
    report: str
    tensor_names: tuple[str, ...]
    """The model's name for each stored tensor and then each state, or "" for one that the compiler has made."""
    is_calibrated: bool = False

    @staticmethod
    def of(
        module: _native.Module, report: str, own: Mapping[str, Tensor], *, is_calibrated: bool = False
    ) -> Annotation:
        """`own` has the model's tensors. Passes give their names to other values too."""

        def is_own(name: str, value: Tensor) -> bool:
            return name in own and torch.equal(own[name].to("cpu", value.dtype).nan_to_num(), value.nan_to_num())

        names = (name if is_own(name, x) else "" for name, x in _take_tensors(describe(module, tensors=True)))
        return Annotation(module.bytecode(), report, tuple(names), is_calibrated)


def _take_tensors(graph: Graph) -> list[tuple[str, Tensor]]:
    stored = [(op.attributes["name"], torch.from_numpy(op.attributes.pop("value"))) for op in graph.find("parameter")]
    return stored + [(name, torch.tensor(value)) for name, value in graph.state]


class TrainingGraph:
    def __init__(self, annotation: Annotation) -> None:
        self.annotation = annotation
        self.graph = graph = describe(call(_native.Module.parse, annotation.bytecode), tensors=True)
        values = [value for _, value in _take_tensors(graph)]
        if len(values) != len(annotation.tensor_names):
            raise Error(f"its graph has {len(values)} tensors, but {len(annotation.tensor_names)} names for them")
        names = [name or f"{CONSTANTS}.{number}" for number, name in enumerate(annotation.tensor_names)]
        # The prepared model takes these for its buffers.
        self.constants = {name: x for name, x in zip(names, values, strict=True) if name.startswith(CONSTANTS)}
        self.tensor_names = dict(zip(graph.find("parameter"), names, strict=False))
        self.state_names = names[len(self.tensor_names) :]
        self.folded_norms = find_folded_norms(graph)
        self.ranges = Ranges(graph, annotation.bytecode)
        for observer in self.ranges.observers.values():
            observer.is_calibrated = annotation.is_calibrated
        stored: dict[Op, str | Tensor] = {op: self.constants.get(x, x) for op, x in self.tensor_names.items()}
        keys = _checkpoint.choose_keys(graph, self.ranges.observers, stored)
        self.observers_by_key = {keys[op]: observer for op, observer in self.ranges.observers.items()}

    @property
    def layers_by_key(self) -> dict[str, str]:
        return {key: observer.layer for key, observer in self.observers_by_key.items()}
