"""Tells finite masks from large quantities: by the op that puts them into a tensor, and by those that read them."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from . import _native
from ._graph import Array, Block, Graph, Op, Value
from ._structure import find_producers, find_stored_values, root_name

# An op that absorbs masks must find them this far beyond the other values.
_ABSORBED_DEPTH = 8
# What is left of a mask once a score has been added to it.
_MASK_SHARE = 0.9

_MOVES = {"alias", "clone", "concat", "dropout", "expand", "flip", "gather", "observe", "pad", "permute", "put"}
_MOVES |= {"reshape", "slice", "sort", "take", "tile", "update_slice", "where"}
_FLAT_AT_BOTH_ENDS = {"erf", "hardsigmoid", "sigmoid", "tanh"}
# By the sign of a mask, the kinds of op that give the same however deep it is.
_ABSORBING_KINDS = {
    -1: {*_FLAT_AT_BOTH_ENDS, "elu", "exp", "gelu", "gelu_tanh", "hardswish", "max", "mish", "silu", "softplus"},
    1: {*_FLAT_AT_BOTH_ENDS, "log_sigmoid", "min"},
}


class MaskBounds(NamedTuple):
    """The values from which on a tensor may hold masks."""

    low: float = -math.inf
    high: float = math.inf

    def unite(self, other: MaskBounds) -> MaskBounds:
        return MaskBounds(max(self.low, other.low), min(self.high, other.high))


class Fate(NamedTuple):
    """What becomes of a value far beyond the others, on any path."""

    is_returned: bool = False
    is_computed_with: bool = False
    depth: float = 0
    """How far beyond the others it must stay, to be absorbed even after it has been scaled down."""

    def unite(self, other: Fate) -> Fate:
        return Fate(
            self.is_returned or other.is_returned,
            self.is_computed_with or other.is_computed_with,
            max(self.depth, other.depth),
        )


Fates = defaultdict[tuple[Value, int], Fate]


def find_masks(x: Tensor, bounds: MaskBounds) -> Tensor:
    """Infinities and NaN, and the values beyond `bounds` that stand apart from all others."""
    magnitudes = x.detach().abs()
    infinite = ~(magnitudes < _native.mask_magnitude)
    deep = ((x <= bounds.low) | (x >= bounds.high)) & ~infinite
    reach = float(magnitudes.masked_fill(infinite | deep, 0).max())
    # Coarse floats keep this loop short.
    for magnitude in np.unique(magnitudes[deep].to(torch.bfloat16).float().cpu().numpy()).tolist():
        if _native.stands_apart(magnitude, reach):
            return torch.logical_or(infinite, deep & (magnitudes > magnitude / 2))
        reach = max(reach, magnitude)
    return infinite


def find_mask_bounds(graph: Graph) -> dict[str, MaskBounds]:
    """Of the masks that the model puts into each cluster, by the name of its root."""
    producers = find_producers(graph)
    bounds = defaultdict[str, MaskBounds](MaskBounds)

    def of_operand(value: Value) -> MaskBounds:
        op = producers.get(value)
        return bounds[root_name(op)] if op and op.name == "observe" else MaskBounds()

    def put_in_by(op: Op) -> list[MaskBounds]:
        kind = op.attributes.get("kind")
        if op.name == "pointwise":
            return [found for inner in op.regions[0].ops if inner.name == "where" for found in put_in_by(inner)]
        if op.name == "where":
            return [_of_selected(_stored_numbers(value, producers)) for value in op.operands[1:]]
        if op.name == "pad":
            return [_of_selected(np.array(op.attributes.get("value", 0)))]
        if op.name == "binary" and kind in ("add", "sub"):
            left, right = map(of_operand, op.operands)
            return [left, right if kind == "add" else MaskBounds(-right.high, -right.low), added]
        if op.name in ("conv", "linear") and len(op.operands) > 2:
            return [added] if (_stored_numbers(op.operands[2], producers) <= added.low).any() else []
        return []

    added = MaskBounds(low=_native.least_added_mask)
    for observer in graph.find("observe"):
        producer, root = producers.get(observer.operands[0]), root_name(observer)
        for found in put_in_by(producer) if producer else []:
            bounds[root] = bounds[root].unite(found)
    return bounds


def find_fates(graph: Graph) -> Fates:
    """Of a mask in each value, by its sign."""
    producers, stored = find_producers(graph), find_stored_values(graph)
    fates: Fates = defaultdict(Fate)

    def meet(value: Value, sign: int, fate: Fate) -> None:
        fates[value, sign] = fates[value, sign].unite(fate)

    def fate_in(op: Op, position: int, sign: int) -> Fate:
        if _absorbs(op, sign):
            return Fate(depth=_ABSORBED_DEPTH)
        if op.name == "pointwise":
            return fates[op.regions[0].arguments[position], sign]
        is_scaled = op.attributes.get("kind") == "mul" or (op.attributes.get("kind") == "div" and position == 0)
        if (
            is_scaled
            and (factor := op.operands[1 - position]) in stored
            and not _stored_numbers(factor, producers).size
        ):
            # A learned factor, such as a temperature, may have either sign.
            return fates[op.results[0], -1].unite(fates[op.results[0], 1])
        slope = _slope(op, position, sign, producers)
        if not slope:
            return Fate(is_computed_with=True)
        later = fates[op.results[0], sign if slope > 0 else -sign]
        return later._replace(depth=later.depth / abs(slope))

    def trace(block: Block) -> None:
        for op in reversed(block.ops):
            if op.name == "pointwise":
                for sign in (-1, 1):
                    meet(op.regions[0].results[0], sign, fates[op.results[0], sign])
                trace(op.regions[0])
            for position, operand in enumerate(op.operands):
                for sign in (-1, 1):
                    meet(operand, sign, fate_in(op, position, sign))

    for number, result in enumerate(reversed(graph.body.results)):
        for sign in (-1, 1):
            meet(result, sign, Fate(is_returned=True, is_computed_with=number < len(graph.state)))
    trace(graph.body)
    return fates


def _absorbs(op: Op, sign: int) -> bool:
    if op.name == "clamp":
        return bool(sign * op.attributes.get("min" if sign < 0 else "max", sign * math.inf) <= _ABSORBED_DEPTH)
    if op.name == "softmax":
        return "log" not in op.attributes
    if op.name in ("argmax", "assert", "sym_size") or (op.name == "sort" and "indices" in op.attributes):
        return True
    return op.attributes.get("kind") in _ABSORBING_KINDS[sign]


def _slope(op: Op, position: int, sign: int, producers: dict[Value, Op]) -> float:
    """The flattest of the result by that operand, if a mask of this `sign` stays one. Otherwise 0."""
    kind = op.attributes.get("kind")
    if op.name in _MOVES or kind in ("add", "max", "min") or (op.name == "softmax" and sign < 0):
        return 1
    if kind == "neg":
        return -1
    if kind == "sub":
        return -1 if position else 1
    if kind == "mul" or (kind == "div" and position == 0):
        factors = _stored_numbers(op.operands[1 - position], producers).ravel()
        if factors.size and ((factors > 0).all() or (factors < 0).all()):
            return float(min(factors if kind == "mul" else 1 / factors, key=abs))
    return 0


def _stored_numbers(value: Value, producers: dict[Value, Op]) -> Array:
    """Empty for a value that is computed."""
    op = producers.get(value)
    while op and op.name in ("cast", "expand", "observe", "permute", "reshape", "slice"):
        op = producers.get(op.operands[0])
    is_stored = op and op.name in ("full", "literal", "parameter")
    return np.asarray(op.attributes["value"] if op and is_stored else [], np.float64)


def _of_selected(numbers: Array) -> MaskBounds:
    numbers = numbers.ravel()
    least = _native.least_mask_magnitude
    low, high = (
        max(least, _MASK_SHARE * float(side[side >= least].min(initial=math.inf))) for side in (-numbers, numbers)
    )
    return MaskBounds(-low, high)
