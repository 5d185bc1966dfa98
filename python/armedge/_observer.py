"""What an `armedge.observe` op learns about its tensor, and fake quantization."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from . import _native
from ._arguments import to_numpy
from ._graph import Op
from ._masks import MaskBounds, find_masks
from ._roles import Role

# A plain average of extremes would clip every other batch, and most values of a small one.
_WIDENING, _NARROWING = 0.5, 0.01
# A batch counts as at most this many times the range so far, or a corrupt one would spoil thousands.
_MAX_OUTLIER = 4
# How far beyond the other values a mask lies, at least, and how far if there are none.
_LEAST_MASK_DEPTH, _LONE_MASK_DEPTH = 16, 256
# A row of scores that lies wholly below this is masked. Scores that far below their row's peak vanish in a softmax.
_MASKED_ROW, _SOFTMAX_DEPTH = -5000, 11
# The search for a weight's scales runs on the CPU, so once they have settled it skips batches.
_WEIGHT_WARM_UP, _WEIGHT_INTERVAL = 32, 8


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
    whole: Tensor
    """Whether all values so far were whole numbers, and few enough to have a code each."""
    infinite: Tensor
    """Whether any value so far stood for negative infinity, and whether any for positive."""
    cut: Tensor
    """The lowest and the highest finite value that was taken for a mask, or 0."""
    batches: Tensor

    def __init__(self, op: Op, role: Role) -> None:
        super().__init__()
        self.layer, self.role = op.node.layer, role
        self.bits: int = op.attributes["bits"]
        self.symmetric = "symmetric" in op.attributes
        self.axis: int | None = op.attributes.get("axis")
        self.fixed = Encoding(*given) if (given := op.attributes.get("quantized_type")) else None
        self.of_weight = role.is_weight and self.symmetric
        channels = 1 if self.axis is None else (op.results[0].shape or ())[self.axis] or 1
        self.register_buffer("low", torch.zeros(channels))
        self.register_buffer("high", torch.zeros(channels))
        self.register_buffer("whole", torch.tensor(False))
        self.register_buffer("infinite", torch.tensor([False, False]))
        self.register_buffer("cut", torch.zeros(2))
        self.register_buffer("batches", torch.tensor(0))

    def extra_repr(self) -> str:
        return f"layer={self.layer!r}, bits={self.bits}, symmetric={self.symmetric}, axis={self.axis}"

    @torch.no_grad()
    def observe(self, x: Tensor, *, frozen: bool) -> None:
        """Only batches in training mode count. Until there is one, each other batch is rounded to its own range."""
        batches = int(self.batches)
        if self.fixed or x.numel() == 0 or (batches and (frozen or not self.training)):
            return
        self.batches += int(self.training)
        if not self.of_weight:
            # What is stored is the same for all data, so its past says nothing.
            self._follow(x, afresh=self.role.is_stored or not batches)
        elif batches < _WEIGHT_WARM_UP or (batches + 1) % _WEIGHT_INTERVAL == 0:
            lows, highs = _native.choose_weight_range(to_numpy(x.contiguous()), self.bits, self.axis)
            self.low.copy_(torch.tensor(lows))
            self.high.copy_(torch.tensor(highs))

    def _follow(self, x: Tensor, *, afresh: bool) -> None:
        if afresh:
            self.infinite.zero_()
            self.cut.zero_()
        # For these, `Ranges` decides how far a mask must reach.
        keeps_masks = self.role.is_threshold or bool(self.role.sums)
        if keeps_masks:
            limit = min(_native.mask_magnitude, torch.finfo(self.low.dtype).max / 2)
            low, high = x.nan_to_num().clamp(-limit, limit).aminmax()
        else:
            low, high = self._extremes(x)
        if afresh or self.whole:
            self.whole.fill_(bool(high - low < 2**self.bits) and torch.allclose(x, x.round(), rtol=1e-5, atol=0))
        if self.whole and not afresh:
            # The rarest id needs its code too.
            low, high = low.minimum(self.low), high.maximum(self.high)
        elif not afresh:
            if not keeps_masks and (reach := float(self.high.maximum(-self.low))) > 0:
                low, high = (bound.clamp(-_MAX_OUTLIER * reach, _MAX_OUTLIER * reach) for bound in (low, high))
            low = self.low + (low - self.low) * torch.where(low < self.low, _WIDENING, _NARROWING)
            high = self.high + (high - self.high) * torch.where(high > self.high, _WIDENING, _NARROWING)
        self.low.copy_(low)
        self.high.copy_(high)

    def _extremes(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Masks, and what lies too deep for a softmax to show, get no more codes than they need."""
        role, limit = self.role, _native.mask_magnitude
        low, high = x.aminmax()
        # A comparison must tell an infinity from a saturated value, however seldom one comes.
        sides = self.infinite & role.is_compared
        if sides.any() or not (max(role.mask_bounds.low, -limit) < low and high < min(role.mask_bounds.high, limit)):
            is_mask = find_masks(x, role.mask_bounds)
            if self.bits > 8 and _reach(x, x.abs() < limit) < _native.int16_mask_ratio * _reach(x, ~is_mask):
                is_mask = find_masks(x, MaskBounds())
            sides |= self._note_masks(x[is_mask])
            low, high = x.masked_fill(is_mask, 0).aminmax()
            span = float(high - low)
            depth = _LONE_MASK_DEPTH if span == 0 else span / 16 if role.is_output else max(span, _LEAST_MASK_DEPTH)
            # Scaled down far enough, even a mask is a quantity, and so keeps its size.
            below, above = (
                max(depth, min(fate.depth, abs(cut) or limit))
                for fate, cut in zip(role.mask_fates, self.cut.tolist(), strict=True)
            )
            low, high = low - below * sides[0], high + above * sides[1]
        if role.softmax_axis is not None:
            peaks = x.amax(role.softmax_axis)
            lowest_peak = peaks.where(peaks > _MASKED_ROW, high).min()
            low = low.maximum(lowest_peak - _SOFTMAX_DEPTH - math.log(x.shape[role.softmax_axis]))
        return low, high

    def _note_masks(self, masks: Tensor) -> Tensor:
        """Returns whether there are low ones, and whether high ones."""
        limit = _native.mask_magnitude
        self.infinite |= torch.stack([(masks <= -limit).any(), (masks >= limit).any()])
        self.cut.copy_(torch.stack(torch.cat([self.cut, masks[masks.abs() < limit]]).aminmax()))
        return torch.stack([(masks < 0).any(), (masks > 0).any()])


def _reach(x: Tensor, counts: Tensor) -> float:
    return float(x.abs().where(counts, 0).max())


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
