"""From what observers have seen to the range of each cluster: the observers that share one type."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from . import _native
from ._graph import Graph, Op
from ._observer import Encoding, Observer, fake_quantize
from ._roles import find_roles
from ._structure import root_name

Interval = tuple[float, float]

_EVERYTHING = (-math.inf, math.inf)
# An operand of a sum that stays within this is no mask, and keeps its whole range.
_SHALLOW = 256
# How many sums in a row may narrow one another's operands. State can close them into a circle.
_MAX_SUMS = 4


class Ranges:
    """Rounding commutes with moving and selecting, so only the values that leave a cluster have an `Observer`."""

    def __init__(self, graph: Graph) -> None:
        self.observers: dict[Op, Observer] = {}
        self._clusters: dict[Op, list[Observer]] = {}
        by_root: dict[str, list[Observer]] = {}
        for op, role in find_roles(graph).items():
            cluster = self._clusters[op] = by_root.setdefault(root_name(op), [])
            if op.attributes["leaves_group"] or "quantized_type" in op.attributes:
                self.observers[op] = Observer(op, role)
                cluster.append(self.observers[op])

    def encoding(self, op: Op) -> Encoding:
        cluster = self._clusters[op]
        fixed = next((member.fixed for member in cluster if member.fixed), None)
        return fixed or Encoding(*_native.choose_encoding(cluster[0].bits, cluster[0].symmetric, self._range(cluster)))

    def round(self, op: Op, x: Tensor) -> Tensor:
        observer = self.observers[op]
        rounded = fake_quantize(x, self.encoding(op), observer.axis)
        if observer.role.compared_with:
            return _place_threshold(x, rounded, self.encoding(op), self.observers[observer.role.compared_with])
        if not _may_be_added_mask(observer):
            return rounded
        # A mask saturates the sum whether it is clipped or not, and only unclipped can the sum's observer know it.
        low, high = self._window(observer, _MAX_SUMS)
        return x if (low, high) == _EVERYTHING else torch.where((x < low) | (x > high), x, rounded)

    def find_layer_without_data(self) -> str | None:
        for op, observer in self.observers.items():
            is_fixed = any(member.fixed for member in self._clusters[op])
            if not (observer.batches or is_fixed or 0 in (op.results[0].shape or ())):
                return observer.layer
        return None

    def of_all_ops(self) -> list[tuple[list[float], list[float]]]:
        """For each observe op in order, the lows and highs of its channels."""
        return [self._range(cluster) for cluster in self._clusters.values()]

    def infinities_of_all_ops(self) -> list[tuple[bool, bool]]:
        """For each observe op in order, whether it saw a negative one, and whether a positive one."""
        flags = (self.observers[op].infinite.tolist() if op in self.observers else (0, 0) for op in self._clusters)
        return [(bool(low), bool(high)) for low, high in flags]

    def describe_cut_masks(self) -> list[str]:
        """A warning for each finite value that was taken for a mask, and that an output will therefore lack."""
        return [
            f"layer '{observer.layer}' gives an output a mask of {mask:.3g}, which becomes {end:.1f} so that the other "
            f"values keep their precision; if it must stay as it is, return it apart, and otherwise write it as "
            f"{math.copysign(math.inf, mask)}"
            for op, observer in self.observers.items()
            if observer.cut.any()
            for mask, end, fate in zip(
                observer.cut.tolist(), self.encoding(op).reach, observer.role.mask_fates, strict=True
            )
            if fate.is_returned and abs(end) < abs(mask)
        ]

    def _range(self, cluster: list[Observer]) -> tuple[list[float], list[float]]:
        if cluster and cluster[0].axis is not None:
            return cluster[0].low.tolist(), cluster[0].high.tolist()
        low, high = self._interval(cluster, _MAX_SUMS)
        return [low], [high]

    def _interval(self, cluster: list[Observer], sums_left: int) -> Interval:
        members = [member for member in cluster if not member.role.is_threshold]
        low, high = _unite([_clip(_seen(member), self._window(member, sums_left)) for member in members])
        # A far threshold, such as an infinity, need only stay clear of what it is compared with.
        margin = (high - low) / 4 or math.inf
        thresholds = [_clip(_seen(x), (low - margin, high + margin)) for x in cluster if x.role.is_threshold]
        interval = _unite([(low, high), *(_native.choose_threshold_range(x, (low, high)) for x in thresholds)])
        if cluster and all(member.whole for member in cluster):
            # A bound may be a whole number but for rounding.
            wanted = interval[0] + 0.01, interval[1] - 0.01
            return _native.choose_whole_range(cluster[0].bits, cluster[0].symmetric, wanted) or interval
        return interval

    def _window(self, observer: Observer, sums_left: int) -> Interval:
        """Beyond this, the operand of sums saturates them all."""
        if not sums_left or not _may_be_added_mask(observer):
            return _EVERYTHING
        corners = []
        for reader in observer.role.sums:
            totals = self._clusters[reader.total]
            if not any(member.batches for member in totals):
                return _EVERYTHING
            corners += [
                reader.own_sign * (total - reader.other_sign * other)
                for total in self._interval(totals, sums_left - 1)
                for other in _seen(self.observers[reader.other])
            ]
        return min(0, *corners), max(0, *corners)


def _may_be_added_mask(observer: Observer) -> bool:
    return bool(observer.role.sums) and max(map(abs, _seen(observer))) > _SHALLOW


def _seen(observer: Observer) -> Interval:
    return observer.low.item(), observer.high.item()


def _clip(interval: Interval, window: Interval) -> Interval:
    low, high = (min(max(bound, window[0]), window[1]) for bound in interval)
    return low, high


def _unite(intervals: list[Interval]) -> Interval:
    """With 0, which always has a code."""
    bounds = [0, *(bound for interval in intervals for bound in interval)]
    return min(bounds), max(bounds)


def _place_threshold(x: Tensor, rounded: Tensor, encoding: Encoding, compared: Observer) -> Tensor:
    """As the binary has it: beyond all saturated values, but short of the last code where that is an infinity's."""
    step = encoding.scales[0]
    for sign, end, has_infinity in zip((-1, 1), encoding.reach, compared.infinite.tolist(), strict=True):
        is_far = sign * (x - end) > step / 2
        if has_infinity:
            rounded = rounded.masked_fill(is_far & (x.abs() < _native.mask_magnitude), end - sign * step)
        else:
            rounded = torch.where(is_far, x, rounded)
    return rounded
