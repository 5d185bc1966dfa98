"""A graph in the armedge dialect with the flags of its compile: as text, as samples, and in smaller variants."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

Shape = tuple[int, ...]
DTYPES = {"f32": "float32", "i1": "bool", "i8": "int8", "ui8": "uint8", "i16": "int16", "i32": "int32", "i64": "int64"}


@dataclass(frozen=True)
class Tensor:
    """An input, a state or the result of an op. Its `name` is also that of its node."""

    name: str
    shape: Shape
    dtype: str = "f32"
    # Integers lie within these bounds. Floats have no zero if `nonzero` is set, and are otherwise normal.
    low: int = 0
    high: int = 1
    nonzero: bool = False
    # The op's text, with `$0`, `$1` and so on for the operands. An input has none.
    op: str = ""
    operands: tuple[str, ...] = ()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def type(self) -> str:
        return f"tensor<{'x'.join([*map(str, self.shape), self.dtype])}>"

    def draw(self, rng: np.random.Generator, gains: list[float]) -> np.ndarray:
        """One sample for each gain, which scales floats."""
        shape = (len(gains), *self.shape)
        if self.dtype != "f32":
            return rng.integers(self.low, self.high + 1, shape).astype(DTYPES[self.dtype])
        values = rng.standard_normal(shape, np.float32)
        if self.nonzero:
            values += np.copysign(np.float32(0.5), values)
        return values * np.float32(gains).reshape(-1, *[1] * self.rank)


@dataclass(frozen=True)
class Graph:
    seed: int
    tensors: tuple[Tensor, ...]
    outputs: tuple[str, ...]
    # Each pair is a state and its next value.
    states: tuple[tuple[str, str], ...]
    target: str
    # Each entry holds the flags that only make sense together.
    flags: tuple[tuple[str, ...], ...]

    @property
    def inputs(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if not tensor.op and tensor.name not in dict(self.states)]

    @property
    def ops(self) -> list[Tensor]:
        return [tensor for tensor in self.tensors if tensor.operands]

    def to_mlir(self) -> str:
        named = {tensor.name: tensor for tensor in self.tensors}
        arguments = [f'%{x.name}: {x.type} {{armedge.name = "{x.name}"}}' for x in self.inputs]
        results = [named[name].type for name in self.outputs]
        for state, _ in self.states:
            kind = named[state].type
            arguments.append(f'%{state}: {kind} {{armedge.name = "{state}", armedge.state = dense<0.0> : {kind}}}')
            results.append(f"{kind} {{armedge.state}}")
        lines = [f"func.func @main({', '.join(arguments)}) -> ({', '.join(results)}) {{"]
        for tensor in filter(lambda tensor: tensor.op, self.tensors):
            text, kinds = tensor.op, ", ".join(named[name].type for name in tensor.operands)
            for index, name in enumerate(tensor.operands):
                text = text.replace(f"${index}", f"%{name}")
            signature = f"({kinds}) -> {tensor.type}" if tensor.operands else tensor.type
            lines.append(f'  %{tensor.name} = armedge.{text} : {signature} loc("{tensor.name}")')
        returned = [named[name] for name in (*self.outputs, *(new for _, new in self.states))]
        lines.append(f"  return {', '.join(f'%{y.name}' for y in returned)} : {', '.join(y.type for y in returned)}")
        return "\n".join([*lines, "}\n"])

    def draw_samples(self, stream: int, gains: list[float]) -> dict[str, np.ndarray]:
        """An input keeps its samples when others go, so that shrinking changes few scales."""
        return {
            x.name: x.draw(np.random.default_rng([self.seed, stream, *x.name.encode()]), gains) for x in self.inputs
        }

    def pruned(self) -> "Graph":
        """Without the tensors that no output needs."""
        needed = {*self.outputs, *(name for pair in self.states for name in pair)}
        for tensor in reversed(self.tensors):
            if tensor.name in needed:
                needed.update(tensor.operands)
        return replace(self, tensors=tuple(tensor for tensor in self.tensors if tensor.name in needed))

    def smaller(self) -> Iterator["Graph"]:
        """Each variant that has fewer ops, outputs, states or flags, the boldest first."""
        if self.states:
            yield replace(self, states=()).pruned()
        for op in self.ops:
            if self.outputs != (op.name,):
                yield replace(self, outputs=(op.name,)).pruned()
        for name in self.outputs if len(self.outputs) > 2 else ():
            yield replace(self, outputs=tuple(other for other in self.outputs if other != name)).pruned()
        returned = {*self.outputs, *(new for _, new in self.states)}
        for op in reversed(self.ops):
            if op.name not in returned:
                yield from self._without(op)
        for index in range(len(self.flags)):
            yield replace(self, flags=self.flags[:index] + self.flags[index + 1 :])

    def _without(self, op: Tensor) -> Iterator["Graph"]:
        """The op becomes an input, or its readers take its operand."""
        as_input = replace(op, op="", operands=())
        yield replace(self, tensors=tuple(as_input if tensor is op else tensor for tensor in self.tensors)).pruned()
        for source in self.tensors:
            if source.name in op.operands and source.type == op.type:
                tensors = [
                    replace(reader, operands=tuple(source.name if x == op.name else x for x in reader.operands))
                    for reader in self.tensors
                ]
                yield replace(self, tensors=tuple(tensors)).pruned()
