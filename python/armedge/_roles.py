"""What the producer and the readers of an observed tensor say about the range that it needs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ._graph import COMPARISONS, Graph, Op, Value
from ._masks import Fate, MaskBounds, find_fates, find_mask_bounds
from ._structure import find_producers, find_readers, find_stored_values, find_weights, root_name


@dataclass(frozen=True)
class Sum:
    """A reader that computes `total = own_sign * x + other_sign * other`. The ops are observers."""

    own_sign: int
    other_sign: int
    other: Op
    total: Op


@dataclass(frozen=True)
class Role:
    is_stored: bool
    is_weight: bool
    is_output: bool
    """It is only returned."""
    compared_with: Op | None
    """The observer of the computed tensor, if this one is stored and only a comparison with that reads it."""
    is_compared: bool
    mask_bounds: MaskBounds
    """Finite only on a side where the model applies a mask, and no reader computes with its depth."""
    mask_fates: tuple[Fate, Fate]
    """Of a low mask, and of a high one."""
    softmax_axis: int | None
    """Of the softmax that alone reads it."""
    sums: tuple[Sum, ...]
    """Empty unless all its readers add or subtract."""

    @property
    def is_threshold(self) -> bool:
        return self.compared_with is not None


def find_roles(graph: Graph) -> dict[Op, Role]:
    """Of each observer."""
    producers, readers = find_producers(graph), find_readers(graph)
    stored, weights = find_stored_values(graph), find_weights(graph)
    observers = graph.find("observe")
    mask_bounds, fates = find_mask_bounds(graph), find_fates(graph)

    def as_sum(x: Value, reader: Op | None) -> Sum | None:
        if reader is None or _kind(reader) not in ("add", "sub") or reader.operands.count(x) != 1:
            return None
        side = reader.operands.index(x)
        other, total = producers.get(reader.operands[1 - side]), _sole(readers[reader.results[0]])
        while total and total.name == "clamp":
            total = _sole(readers[total.results[0]])
        if not (other and total and other.name == total.name == "observe"):
            return None
        signs = (1, -1 if _kind(reader) == "sub" else 1)
        return Sum(signs[side], signs[1 - side], other, total)

    def find_compared(threshold: Op) -> Op | None:
        x, source = threshold.results[0], producers.get(threshold.operands[0])
        reader = _sole(readers[x])
        if not (source and source.name == "parameter" and reader and _kind(reader) in COMPARISONS):
            return None
        other = producers.get(reader.operands[1 - reader.operands.index(x)])
        return other if other and other.name == "observe" and other.results[0] not in stored else None

    def role_of(op: Op) -> Role:
        x = op.results[0]
        bounds = mask_bounds[root_name(op)]
        sums = [found for reader in readers[x] if (found := as_sum(x, reader))]
        sole = _sole(readers[x])
        softmax = sole.attributes if sole and sole.name == "softmax" and "log" not in sole.attributes else {}
        return Role(
            is_stored=x in stored,
            is_weight=x in weights,
            is_output=not any(readers[x]),
            compared_with=find_compared(op),
            is_compared=any(reader and _kind(reader) in COMPARISONS for reader in readers[x]),
            mask_bounds=MaskBounds(
                -math.inf if fates[x, -1].is_computed_with else bounds.low,
                math.inf if fates[x, 1].is_computed_with else bounds.high,
            ),
            mask_fates=(fates[x, -1], fates[x, 1]),
            softmax_axis=softmax.get("axis"),
            sums=tuple(sums) if len(sums) == len(readers[x]) else (),
        )

    return {op: role_of(op) for op in observers}


def _kind(op: Op) -> str | None:
    return op.attributes["kind"] if op.name == "binary" else None


def _sole(readers: Sequence[Op | None]) -> Op | None:
    return readers[0] if len(readers) == 1 else None
