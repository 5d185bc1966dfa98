"""A graph of the armedge dialect as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Node:
    """A node of the exported graph, as a predicate of `Quantizer` sees it."""

    name: str
    """Such as "conv2d_3"."""
    operator: str
    """Such as "aten.conv2d.default"."""
    module_names: tuple[str, ...]
    """The paths of the modules around the node, outermost first, such as ("", "head", "head.fc")."""
    module_types: tuple[str, ...]
    """Their classes, such as "torch.nn.modules.linear.Linear"."""
    shape: tuple[int | None, ...]
    """Of the node's result, with None for a dynamic dimension."""

    @property
    def layer(self) -> str:
        """What messages call it: the innermost module's path, or else the node's name."""
        return (self.module_names and self.module_names[-1]) or self.name


@dataclass(frozen=True)
class Value:
    number: int
    dtype: str
    """NumPy's name."""
    shape: tuple[int | None, ...] | None
    """None for a Python number."""


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    """Without "armedge."."""
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    attributes: dict[str, Any]
    """Under their names in ODS. A unit is True, and an enum its case's name."""
    regions: tuple[Block, ...]
    node: Node
    recorded_module: str
    """The path of the innermost module as the export has it, where several may have one."""


@dataclass(frozen=True)
class Block:
    arguments: tuple[Value, ...]
    ops: tuple[Op, ...]
    results: tuple[Value, ...]

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()

    @cached_property
    def last_uses(self) -> list[list[int]]:
        """For each op, the numbers of the values that are not needed after it."""
        last = {value: index for index, op in enumerate(self.ops) for value in op.operands}
        released: list[list[int]] = [[] for _ in self.ops]
        for value in last.keys() - set(self.results):
            released[last[value]].append(value.number)
        return released


@dataclass(frozen=True)
class Port:
    """An input of a model."""

    name: str
    dtype: str
    shape: tuple[int | None, ...]

    def fits(self, shape: Sequence[int]) -> bool:
        sizes = zip(shape, self.shape, strict=False)
        return len(shape) == len(self.shape) and all(wanted in (None, size) for size, wanted in sizes)


@dataclass(frozen=True)
class Graph:
    body: Block
    inputs: tuple[Port, ...]
    """Without state."""
    state: tuple[tuple[str, Array], ...]
    """The names and initial values of the last arguments of `body`, whose next values are its last results."""
    quantized: bool
    normalizations: dict[int, tuple[int, list[float], list[float]]]
    """For each argument of `body` that is `(input - means) * gains`: an axis, and those along it."""

    @staticmethod
    def of(data: dict[str, Any]) -> Graph:
        """From what `_native.describe` returns."""
        body = _block(data["body"])
        inputs = zip(data["inputs"], body.arguments, strict=False)
        ports = tuple(Port(name, value.dtype, value.shape or ()) for name, value in inputs)
        return Graph(body, ports, tuple(data["state"]), data["quantized"], data["normalizations"])

    @cached_property
    def producers(self) -> dict[Value, Op]:
        return {value: op for op in self.body.walk() for value in op.results}

    def find(self, name: str) -> list[Op]:
        return [op for op in self.body.walk() if op.name == name]

    def nodes(self) -> list[Node]:
        """Those of the exported graph that compute a tensor. The last op of each has its result."""
        ops = (op for op in self.body.walk() if op.name != "parameter" and op.results)
        return list({op.node.name: op.node for op in ops if op.node.name and op.results[0].shape is not None}.values())


def _values(rows: list[Any]) -> tuple[Value, ...]:
    return tuple(Value(number, dtype, None if shape is None else tuple(shape)) for number, dtype, shape in rows)


def _op(data: dict[str, Any]) -> Op:
    results = _values(data["results"])
    name, operator, paths, types, recorded_module = data["layer"]
    node = Node(name, operator, tuple(paths), tuple(types), (results[0].shape or ()) if results else ())
    regions = tuple(map(_block, data["regions"]))
    return Op(data["name"], _values(data["operands"]), results, data["attributes"], regions, node, recorded_module)


def _block(data: dict[str, Any]) -> Block:
    return Block(_values(data["arguments"]), tuple(map(_op, data["ops"])), _values(data["results"]))
