"""Adds ops to a random graph, and finds operands for them."""

import math
import random
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from graph import DTYPES, Shape, Tensor

SIDES = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 8, 9, 12, 16, 16, 17, 24, 32, 33, 48, 64]
# Wider integers stay so small that none of their sums or products overflows.
INTEGER_RANGES = {"i8": (-128, 127), "ui8": (0, 255), "i16": (-32768, 32767), "i32": (-999, 999), "i64": (-99, 99)}


def resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def to_attribute(name: str, value: object) -> str:
    if value is True:
        return name
    if isinstance(value, list | tuple):
        return f"{name} = array<{'f64' if isinstance(value[0], float) else 'i64'}: {', '.join(map(str, value))}>"
    return f"{name} = {value:e}" if isinstance(value, float) else f"{name} = {value}"


class Builder:
    def __init__(self, seed: int) -> None:
        self.rng, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.tensors: list[Tensor] = []
        self.states: list[tuple[str, str]] = []
        # Tensors stay near this many elements. The largest are cascaded, and have axes that the NPU cannot take whole.
        self.budget = self.rng.choices([200, 1500, 12_000, 90_000], [40, 48, 10, 2])[0]

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def axis(self, x: Tensor) -> int:
        """Seldom one of size 1, along which many ops give a constant."""
        return self.rng.choices(range(x.rank), [1 if side == 1 else 8 for side in x.shape])[0]

    def axes(self, x: Tensor) -> list[int]:
        return sorted({self.axis(x) for _ in range(self.rng.choice([1, 1, 1, 2, 2 * x.rank]))})

    def shape(self, rank: int) -> Shape:
        sides = [self.rng.choice(SIDES) for _ in range(rank)]
        if rank > 2:
            sides[0] = self.rng.choice([1, 1, 1, 2, 3])
        while math.prod(sides) < self.budget // 8:
            sides[self.rng.randrange(rank > 2, rank)] *= 2
        while math.prod(sides) > self.budget:
            longest = sides.index(max(sides))
            sides[longest] = (sides[longest] + 1) // 2
        return tuple(sides)

    def add(self, prefix: str, tensor: Tensor) -> Tensor:
        self.tensors.append(replace(tensor, name=f"{prefix}{len(self.tensors)}"))
        return self.tensors[-1]

    def revise(self, **facts: int) -> Tensor:
        """Tells what is known of the values of the latest tensor."""
        self.tensors[-1] = replace(self.tensors[-1], **facts)
        return self.tensors[-1]

    def input(self, shape: Shape, dtype: str = "f32") -> Tensor:
        return self.add("x", Tensor("", shape, dtype, *INTEGER_RANGES.get(dtype, (0, 1))))

    def constant(self, values: np.ndarray, dtype: str = "f32") -> Tensor:
        data = np.asarray(values).astype(DTYPES[dtype])
        text = f'"0x{data.tobytes().hex()}"' if dtype != "i1" else str(data.tolist()).lower()
        op = f'parameter "c{len(self.tensors)}" = dense<{text}>'
        return self.add("c", Tensor("", data.shape, dtype, int(data.min()), int(data.max()), op=op))

    def normal(self, shape: Shape, deviation: float = 1, mean: float = 0) -> Tensor:
        return self.constant(self.numbers.normal(mean, deviation, shape))

    def op(
        self, op: str, operands: Sequence[Tensor], shape: Shape = (), dtype: str = "", **attributes: object
    ) -> Tensor:
        """The result is like the first operand, unless told otherwise. Attributes that are False are left out."""
        text = op if "$" in op else f"{op} {', '.join(f'${index}' for index in range(len(operands)))}"
        if given := [to_attribute(name, value) for name, value in attributes.items() if value is not False]:
            text += f" {{{', '.join(given)}}}"
        first, names = operands[0], tuple(operand.name for operand in operands)
        result = Tensor(
            "", tuple(shape) or first.shape, dtype or first.dtype, first.low, first.high, False, text, names
        )
        return self.add(op.split()[0], result)

    def binary(self, kind: str, x: Tensor, y: Tensor, dtype: str = "") -> Tensor:
        return self.op(f"binary {kind}", [x, y], np.broadcast_shapes(x.shape, y.shape), dtype)

    def slice(self, x: Tensor, axis: int, size: int, step: int = 1) -> Tensor:
        span = (size - 1) * step + 1
        start = self.rng.randint(0, x.shape[axis] - span)
        return self.op("slice", [x], resized(x.shape, axis, size), axis=axis, start=start, end=start + span, step=step)

    def reshape(self, x: Tensor, rank: int) -> Tensor:
        """Deals the prime factors of the axes out to new ones, mostly in their order."""
        factors = []
        for side in x.shape:
            prime = 2
            while side > 1:
                if side % prime:
                    prime += 1
                else:
                    factors.append(prime)
                    side //= prime
        if self.chance(0.3):
            self.rng.shuffle(factors)
        first = 1 if rank > 2 and self.chance(0.6) else 0
        shape = [1] * rank
        for factor, axis in zip(factors, sorted(self.rng.randrange(first, rank) for _ in factors), strict=True):
            shape[axis] *= factor
        return self.op("reshape", [x], tuple(shape))

    def with_rank(self, x: Tensor, *ranks: int) -> Tensor:
        return x if x.rank in ranks else self.reshape(x, self.rng.choice(ranks))

    def shorten(self, x: Tensor, axis: int, most: int) -> Tensor:
        return x if x.shape[axis] <= most else self.slice(x, axis, self.rng.randint((most + 1) // 2, most))

    def trim(self, x: Tensor, most: int) -> Tensor:
        while x.size > most:
            axis = x.shape.index(max(x.shape))
            x = self.shorten(x, axis, max(x.shape[axis] * most // x.size, 1))
        return x

    def as_real(self, x: Tensor) -> Tensor:
        if x.dtype == "f32":
            return x
        real, reach = self.op("cast", [x], dtype="f32"), max(-x.low, x.high)
        return real if reach <= 4 else self.binary("mul", real, self.constant(np.array([2 / reach])))

    def partner(self, x: Tensor, shape: Shape = ()) -> Tensor:
        """A tensor of `x`'s type and of `shape`: stored, new, or moved into that shape from one that is in use."""
        shape = shape or x.shape
        used = [y for y in self.tensors if y.dtype == x.dtype and (y.operands or not y.op)]
        fitting = [y for y in used if y.rank == len(shape) and np.less_equal(shape, y.shape).all()]
        large = [y for y in used if y.size >= math.prod(shape)]
        if fitting and self.chance(0.5):
            y = self.rng.choice(fitting)
            if x.dtype == "f32" and self.chance(0.3):
                y = self.op("unary tanh", [y])
            for axis, size in enumerate(shape):
                y = y if y.shape[axis] == size else self.slice(y, axis, size)
            return y
        if large and self.chance(0.3):
            y = self.rng.choice(large)
            if y.size > math.prod(shape):
                y = self.slice(self.op("reshape", [y], (y.size,)), 0, math.prod(shape))
            return self.op("reshape", [y], shape)
        if self.chance(0.35):
            return self.constant(replace(x, shape=shape).draw(self.numbers, [1])[0], x.dtype)
        if len(shape) > 1 and self.chance(0.3):
            order = self.rng.sample(range(len(shape)), len(shape))
            y = self.input(tuple(shape[order.index(axis)] for axis in range(len(shape))), x.dtype)
            return self.op("permute", [y], shape, order=order)
        return self.input(shape, x.dtype)

    def pair(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Two operands that broadcast, of which one comes from `x`."""
        axis = self.axis(x)
        if x.shape[axis] > 1 and self.chance(0.15):
            size = self.rng.randint(1, x.shape[axis] - 1)
            return self.slice(x, axis, size), self.slice(x, axis, self.rng.choice([1, size, size]))
        shape = x.shape
        if self.chance(0.5):
            shape = tuple(self.rng.choice([1, side]) for side in shape)[self.rng.choice([0, 0, axis]) :]
        if len(shape) == x.rank and x.shape[axis] == 1 and self.chance(0.3):
            shape = resized(shape, axis, self.rng.randint(2, 4))
        y = self.partner(x, shape)
        return (y, x) if self.chance(0.3) else (x, y)
