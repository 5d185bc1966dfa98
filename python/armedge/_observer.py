"""What an `armedge.observe` op learns about its tensor, and fake quantization."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from . import _native
from ._arguments import to_numpy
from ._graph import Op

# A plain average of extremes would clip every other batch, and most values of a small one.
_WIDENING, _NARROWING = 0.5, 0.01
# A batch counts as at most this many times the range so far, or a corrupt one would spoil thousands.
_MAX_OUTLIER = 4
# The search for a weight's scales runs on the CPU, so once they have settled it skips batches.
_WEIGHT_WARM_UP, _WEIGHT_INTERVAL = 32, 8

Pair = tuple[float, float]
# `TrainingRanges.cover` for one observer.
Cover = Callable[[list[float], tuple[bool, bool], float], tuple[Pair, Pair, Pair]]


class Encoding(NamedTuple):
    """How values become codes. There is one scale and zero point, or one for each channel."""

    scales: list[float]
    zero_points: list[int]
    min_code: int
    max_code: int

    @property
    def reach(self) -> tuple[float, float]:
        """The values of the lowest and the highest code, in the first channel."""
        low, high = ((code - self.zero_points[0]) * self.scales[0] for code in (self.min_code, self.max_code))
        return low, high


class Observer(nn.Module):
    """Tracks the range of one tensor. Its buffers are part of the checkpoint format."""

    low: Tensor
    high: Tensor
    """These two span the values that need codes, with room for masks."""
    whole: Tensor
    """Whether all values so far were whole numbers, and few enough to have a code each."""
    infinite: Tensor
    """Whether any value so far stood for negative infinity, and whether any for positive."""
    cut: Tensor
    """The lowest and the highest finite value that was taken for a mask, or 0."""
    batches: Tensor
    kept: Tensor
    """Only for a sparse weight: the mask of its elements that count."""

    def __init__(self, op: Op) -> None:
        super().__init__()
        self.layer = op.node.layer
        self.bits: int = op.attributes["bits"]
        self.symmetric = "symmetric" in op.attributes
        self.axis: int | None = op.attributes.get("axis")
        self.is_fixed = "quantized_type" in op.attributes
        self.is_constant: bool = op.attributes["is_constant"]
        self.of_weight: bool = op.attributes["is_weight"] and self.symmetric
        self.is_calibrated = False
        self.is_returned: bool = op.attributes["is_returned"]
        self.masks: Pair = tuple(op.attributes.get("armedge.masks", (-math.inf, math.inf)))
        self.softmax_axes: list[int] = op.attributes.get("armedge.softmax_axes", [])
        self.masked_row_peak: float = op.attributes["masked_row_peak"]
        self.sparse_pattern: tuple[int, int] | None = op.attributes.get("sparse_pattern")
        channels = 1 if self.axis is None else (op.results[0].shape or ())[self.axis] or 1
        self.register_buffer("low", torch.zeros(channels))
        self.register_buffer("high", torch.zeros(channels))
        self.register_buffer("whole", torch.tensor(False))
        self.register_buffer("infinite", torch.tensor([False, False]))
        self.register_buffer("cut", torch.zeros(2))
        self.register_buffer("batches", torch.tensor(0))
        if self.sparse_pattern:
            self.register_buffer(
                "kept", torch.ones([size or 0 for size in op.results[0].shape or ()], dtype=torch.bool)
            )

    def extra_repr(self) -> str:
        return f"layer={self.layer!r}, bits={self.bits}, symmetric={self.symmetric}, axis={self.axis}"

    def learned(self) -> _native.LearnedRange:
        whole = bool(self.whole)
        return _native.LearnedRange(self.low.tolist(), self.high.tolist(), whole, self._sides(), self.cut.tolist())

    def learns(self, *, frozen: bool) -> bool:
        """Only batches in training mode count. Until there is one, each other batch is rounded to its own range."""
        return not self.is_fixed and (not self.batches or (self.training and not frozen))

    def prune(self, x: Tensor) -> Tensor:
        """The first batch in training mode fixes the mask. No optimizer can then bring a weight back."""
        if not self.sparse_pattern:
            return x
        if not self.batches:
            mask = _native.choose_mask(to_numpy(x.detach().float().contiguous()), *self.sparse_pattern)
            self.kept.copy_(torch.from_numpy(mask))
        # Autograd keeps this copy, so a later batch or checkpoint may still write to the buffer.
        return x.masked_fill(~self.kept, 0)

    @torch.no_grad()
    def start_at(self, encoding: Encoding) -> None:
        """Takes the range that calibration has chosen. A few samples must have shown the masks and whole numbers."""
        self.batches.fill_(_WEIGHT_WARM_UP)
        if self.of_weight:
            self.high.copy_(torch.tensor(encoding.scales, dtype=torch.float64) * encoding.max_code)
            self.low.copy_(-self.high)
            return
        (low, high), codes = encoding.reach, 1 / encoding.scales[0]
        if self.symmetric:
            low = -high
        self.whole &= math.isclose(codes, round(codes), rel_tol=1e-6)
        if self.whole:
            low, high = math.ceil(low - 0.5 / codes), math.floor(high + 0.5 / codes)
        self.low.fill_(low)
        self.high.fill_(high)

    @torch.no_grad()
    def observe(self, x: Tensor, cover: Cover) -> Pair:
        """Returns the range beyond which `x` is to stay as it is."""
        batches = int(self.batches)
        self.batches += int(self.training)
        if not self.of_weight:
            # A constant is the same for all data, so its past says nothing.
            return self._follow(x, cover, afresh=self.is_constant or not batches)
        if batches < _WEIGHT_WARM_UP or (batches + 1) % _WEIGHT_INTERVAL == 0:
            lows, highs = _native.choose_weight_range(to_numpy(x.contiguous()), self.bits, self.axis)
            low, high = self.low.new_tensor(lows), self.high.new_tensor(highs)
            if self.is_calibrated and batches:
                # Calibration has put the weights on a grid, which the search does not know of.
                is_better = self._weight_error(x, high) < self._weight_error(x, self.high)
                low, high = low.where(is_better, self.low), high.where(is_better, self.high)
            self.low.copy_(low)
            self.high.copy_(high)
        return -math.inf, math.inf

    def _weight_error(self, x: Tensor, highs: Tensor) -> Tensor:
        """The squared error of each channel, if its codes reach `highs`."""
        rows = x.reshape(1, -1) if self.axis is None else x.movedim(self.axis, 0).reshape(len(highs), -1)
        last = 2 ** (self.bits - 1) - 1
        steps = highs[:, None].float() / last
        errors: Tensor = (rows / steps).round().clamp(-last, last) * steps - rows
        return errors.square().sum(1)

    def _clips_little(self, x: Tensor, batch: Pair, old: Pair) -> bool:
        """Calibration gives up rare values for finer steps. That holds while they add less noise than rounding does."""
        if not self.is_calibrated or self.is_returned or self.softmax_axes:
            return False
        x = x.clamp(*batch)
        step = (old[1] - old[0]) / 2**self.bits
        return bool((x - x.clamp(*old)).square().mean() < step**2 / 12)

    def _follow(self, x: Tensor, cover: Cover, *, afresh: bool) -> Pair:
        if afresh:
            self.infinite.zero_()
            self.cut.zero_()
        (low, high), rounded, masks = cover(self._levels(x), self._sides(), self._lowest_peak(x))
        if any(masks):
            self.cut.copy_(torch.stack(torch.cat([self.cut, self.cut.new_tensor(masks)]).aminmax()))
        if afresh or self.whole:
            self.whole.fill_(high - low < 2**self.bits and torch.allclose(x, x.round(), rtol=1e-5, atol=0))
        old_low, old_high = self.low.item(), self.high.item()
        if self.whole and not afresh:
            # The rarest id needs its code too.
            low, high = min(low, old_low), max(high, old_high)
        elif not afresh:
            if (low < old_low or high > old_high) and self._clips_little(x, (low, high), (old_low, old_high)):
                low, high = max(low, old_low), min(high, old_high)
            limit = _MAX_OUTLIER * max(-old_low, old_high) or math.inf
            low, high = (min(max(bound, -limit), limit) for bound in (low, high))
            low = old_low + (low - old_low) * (_WIDENING if low < old_low else _NARROWING)
            high = old_high + (high - old_high) * (_WIDENING if high > old_high else _NARROWING)
        largest = torch.finfo(self.low.dtype).max / 2
        self.low.fill_(max(low, -largest))
        self.high.fill_(min(high, largest))
        return rounded

    def _sides(self) -> tuple[bool, bool]:
        low, high = self.infinite.tolist()
        return low, high

    def _levels(self, x: Tensor) -> list[float]:
        """The extremes of the finite values, and as many more as show whether masks stand apart. Notes infinities."""
        limit = _native.infinite_magnitude
        low, high = (bound.item() for bound in x.aminmax())
        if max(self.masks[0], -limit) < low and high < min(self.masks[1], limit):
            return [low, high]
        self.infinite |= torch.stack([(x <= -limit).any(), (x >= limit).any()])
        x = x.where(x.abs() < limit, 0)
        deep = (x <= self.masks[0]) | (x >= self.masks[1])
        # Coarse floats keep the list short.
        coarse: list[float] = torch.unique(x[deep].bfloat16().float()).tolist()
        return [bound.item() for bound in (*x.aminmax(), *x.masked_fill(deep, 0).aminmax())] + coarse

    def _lowest_peak(self, x: Tensor) -> float:
        peaks = (x.amax(axis) for axis in self.softmax_axes)
        return min((rows.where(rows > self.masked_row_peak, math.inf).min().item() for rows in peaks), default=math.inf)


def fake_quantize(x: Tensor, encoding: Encoding, axis: int | None) -> Tensor:
    """Rounds as the device does. Gradients pass straight through, except where a value is clipped."""
    scales, zero_points, low, high = encoding
    if axis is None:
        return torch.fake_quantize_per_tensor_affine(x, scales[0], zero_points[0], low, high)
    return torch.fake_quantize_per_channel_affine(
        x,
        torch.tensor(scales, dtype=torch.float32, device=x.device),
        torch.tensor(zero_points, dtype=torch.int32, device=x.device),
        axis,
        low,
        high,
    )
