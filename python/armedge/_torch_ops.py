"""The ops of the armedge dialect as differentiable PyTorch code.

Stored tensors, observers and the ops that know training mode have state, and are left to `PreparedModel`.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from ._graph import Block, Op

Number = bool | int | float
Operand = Tensor | Number


def torch_dtype(name: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, name)
    return dtype


@dataclass(frozen=True)
class Call:
    """One execution of an op. Indexing gives its attributes."""

    op: Op
    device: torch.device
    run: Callable[[Block, Sequence[Any]], list[Any]]

    def __getitem__(self, name: str) -> Any:
        return self.op.attributes[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.op.attributes.get(name, default)

    def flag(self, name: str) -> bool:
        return name in self.op.attributes

    @property
    def dtype(self) -> torch.dtype:
        return torch_dtype(self.op.results[0].dtype)

    def shape(self, dynamic_sizes: Sequence[int] = ()) -> list[int]:
        sizes = iter(dynamic_sizes)
        return [next(sizes) if size is None else size for size in self.op.results[0].shape or ()]

    def tensor(self, operand: Operand, dtype: torch.dtype | None = None) -> Tensor:
        if not isinstance(operand, Tensor):
            operand = torch.tensor(operand, dtype=torch.float64 if isinstance(operand, float) else None)
            operand = operand.to(self.device, dtype)
        return operand if dtype is None else operand.to(dtype)

    def result(self, tensor: Tensor) -> Operand:
        tensor = tensor.to(self.dtype)
        return tensor.item() if self.op.results[0].shape is None else tensor

    def optional_operands(self, operands: Sequence[Tensor]) -> list[Any]:
        """The operands, with None for each that is absent."""
        present = iter(operands)
        return [next(present) if size else None for size in self["operandSegmentSizes"]]


# Constants


def _sym_size(call: Call, x: Tensor) -> int:
    if call["kind"] == "numel":
        return x.numel()
    axis: int = call["axis"]
    return x.shape[axis] if call["kind"] == "size" else math.prod(x.shape[axis + 1 :])


def _full(call: Call, *sizes: int) -> Tensor:
    return call.tensor(call["value"], call.dtype).expand(call.shape(sizes))


def _arange(call: Call, *bounds: int) -> Tensor:
    start, end = bounds or (call["start"], call["end"])
    return torch.arange(start, end, call["step"], dtype=torch.float64).to(call.device, call.dtype)


def _linspace(call: Call) -> Tensor:
    return torch.linspace(call["start"], call["end"], call.shape()[0], device=call.device).to(call.dtype)


def _eye(call: Call) -> Tensor:
    rows, columns = call.shape()
    return torch.eye(rows, columns, dtype=call.dtype, device=call.device)


# Element by element

# The kinds that are missing here are functions of `torch` under the same name.
_UNARY: dict[str, Callable[..., Tensor]] = {
    "elu": torch.ops.aten.elu.default,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "hardsigmoid": F.hardsigmoid,
    "hardswish": F.hardswish,
    "leaky_relu": F.leaky_relu,
    "log_sigmoid": F.logsigmoid,
    "logit": lambda x, eps: torch.logit(x, None if eps < 0 else eps),
    "mish": F.mish,
    "silu": F.silu,
    "softplus": F.softplus,
    "softshrink": F.softshrink,
}
_BINARY: dict[str, Callable[..., Tensor]] = {
    "floor_div": lambda a, b: torch.div(a, b, rounding_mode="floor"),
    "trunc_div": lambda a, b: torch.div(a, b, rounding_mode="trunc"),
    "min": torch.minimum,
    "max": torch.maximum,
    "shift_left": torch.bitwise_left_shift,
    "shift_right": torch.bitwise_right_shift,
}


def _unary(call: Call, x: Operand) -> Operand:
    function = _UNARY.get(call["kind"]) or getattr(torch, call["kind"])
    return call.result(function(call.tensor(x), *call.get("coefficients", ())))


def round_codes(call: Call, x: Operand) -> Operand:
    """As `ceil`, `floor` or `trunc`. A whole number stays one, though the product with a scale may fall short of it."""
    if isinstance(x, Tensor) and x.is_floating_point():
        x = torch.where((x - x.round()).abs() <= x.abs() * 2**-21, x.round(), x)
    return _unary(call, x)


def _binary(call: Call, lhs: Operand, rhs: Operand) -> Operand:
    function = _BINARY.get(call["kind"]) or getattr(torch, call["kind"])
    dtype = None if call["kind"] in ("eq", "ne", "lt", "le", "gt", "ge") else call.dtype
    return call.result(function(call.tensor(lhs, dtype), call.tensor(rhs, dtype)))


def _clamp(call: Call, x: Tensor) -> Tensor:
    low, high = call.get("min", -math.inf), call.get("max", math.inf)
    # Quantized values often lie exactly on a bound, where ReLU passes no gradient but `clamp` does.
    if x.is_floating_point() and low <= high:
        return F.relu(x) if (low, high) == (0, math.inf) else torch.ops.aten.hardtanh.default(x, low, high)
    return x.double().clamp(low, high).to(x.dtype)


def _where(call: Call, condition: Tensor, on_true: Operand, on_false: Operand) -> Tensor:
    return torch.where(condition, call.tensor(on_true, call.dtype), call.tensor(on_false, call.dtype))


def _pointwise(call: Call, x: Tensor) -> Tensor:
    result: Tensor = call.run(call.op.regions[0], [x.flatten()])[0]
    return result.reshape(x.shape)


# Movement and indexing


def _slices(call: Call, bounds: Sequence[int]) -> tuple[slice, ...]:
    start, end = bounds or (call["start"], call["end"])
    leading: tuple[slice, ...] = (slice(None),) * call["axis"]
    return (*leading, slice(start, end, call["step"]))


def _update_slice(call: Call, x: Tensor, values: Tensor, *bounds: int) -> Tensor:
    result = x.clone(memory_format=torch.contiguous_format)
    result[_slices(call, bounds)] = values
    return result


def _pad_constant(x: Tensor, before: Sequence[int], after: Sequence[int], value: float = 0.0) -> Tensor:
    """Pads the last axes, or crops them by negative amounts."""
    amounts = [amount for pair in reversed(list(zip(before, after, strict=True))) for amount in pair]
    return F.pad(x, amounts, value=value) if any(amounts) else x


def _pad(call: Call, x: Tensor) -> Tensor:
    if call["mode"] == "constant":
        return _pad_constant(x, call["before"], call["after"], call["value"])
    for axis, (before, after) in enumerate(zip(call["before"], call["after"], strict=True)):
        if before or after:
            last = x.shape[axis] - 1
            at = torch.arange(-before, last + 1 + after, device=x.device)
            if call["mode"] == "reflect":
                at = last - (last - at.abs()).abs()
            x = x.index_select(axis, at % (last + 1) if call["mode"] == "circular" else at.clamp(0, last))
    return x


def _along(call: Call, indices: Tensor) -> tuple[slice | Tensor, ...]:
    leading: tuple[slice, ...] = (slice(None),) * call["axis"]
    return (*leading, indices.long())


def _gather(call: Call, x: Tensor, indices: Tensor) -> Tensor:
    return x.gather(call["axis"], torch.where(indices < 0, indices + x.shape[call["axis"]], indices).long())


def _put(call: Call, x: Tensor, indices: Tensor, values: Tensor) -> Tensor:
    result = x.clone(memory_format=torch.contiguous_format)
    result[_along(call, indices)] = values
    return result


# Windows


def _conv(call: Call, x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    before, after = call["pad_before"], call["pad_after"]
    stride, dilation, groups = call["stride"], call["dilation"], call["groups"]
    zeros = [0] * len(stride)
    if call.flag("transposed"):
        whole = torch.convolution(x, weight, None, stride, zeros, dilation, True, zeros, groups)
        result = _pad_constant(whole, [-amount for amount in before], [-amount for amount in after])
        return result if bias is None else result + bias.reshape(-1, *[1] * len(stride))
    if before != after or min(before) < 0:
        x, before = _pad_constant(x, before, after), zeros
    return torch.convolution(x, weight, bias, stride, before, dilation, False, zeros, groups)


def _pool(call: Call, x: Tensor) -> Tensor:
    # Only the pools in two and three dimensions take every attribute.
    lift = [1] * (len(call["kernel"]) == 1)
    kernel, stride, padding = lift + call["kernel"], lift + call["stride"], [0] * len(lift) + call["padding"]
    if call["kind"] == "max":
        options = [lift + call["dilation"], call.flag("ceil_mode")]
    else:
        options = [call.flag("ceil_mode"), not call.flag("exclude_padding"), call.get("divisor")]
    function = getattr(F, f"{call['kind']}_pool{len(kernel)}d")
    result: Tensor = function(x.unsqueeze(2) if lift else x, kernel, stride, padding, *options)
    return result.squeeze(2) if lift else result


def _adaptive_pool(call: Call, x: Tensor) -> Tensor:
    result: Tensor = getattr(F, f"adaptive_{call['kind']}_pool{len(call['size'])}d")(x, call["size"])
    return result


def _resize(call: Call, x: Tensor) -> Tensor:
    rank, mode, scales = x.dim() - 2, call["mode"], call.get("scales", [])
    size = call.get("size") or [math.floor(n * scale) for n, scale in zip(x.shape[2:], scales, strict=True)]
    if mode.startswith("nearest"):
        name, options = ("upsample_nearest" if mode == "nearest" else "_upsample_nearest_exact"), []
    else:
        name, options = f"upsample_{('', 'bi', 'tri')[rank - 1]}{mode}", [call.flag("align_corners")]
    result: Tensor = getattr(torch.ops.aten, f"{name}{rank}d").default(x, size, *options, *scales)
    return result


# Reductions


def _reduce(call: Call, x: Tensor) -> Tensor:
    if call["kind"] == "prod" or not call["axes"]:
        for axis in call["axes"]:
            x = x.prod(axis, keepdim=True)
        return x.to(call.dtype)
    function = getattr(torch, {"max": "amax", "min": "amin"}.get(call["kind"], call["kind"]))
    result: Tensor = function(x.to(call.dtype), call["axes"], keepdim=True)
    return result.to(call.dtype)


def _log_spectrum(call: Call, x: Tensor, basis: Tensor, filters: Tensor | None = None) -> Tensor:
    parts = F.linear(x.unfold(1, basis.shape[2], call["hop"]), basis.flatten(0, 1))
    powers = torch.unflatten(parts, 2, (2, -1)).square().sum(2) + call["eps"]
    levels: Tensor = powers.clamp(min=call.get("floor", 0)) ** (call["exponent"] / 2)
    return torch.log((levels if filters is None else F.linear(levels, filters)) + call["offset"])


def _magnitude(call: Call, *inputs: Tensor) -> Tensor:
    squares = (factor * x.to(call.dtype).square() for x, factor in zip(inputs, call["factors"], strict=True))
    total = functools.reduce(torch.add, squares)
    total = (total.sum(call["axes"], keepdim=True) if call["axes"] else total) + call["eps"]
    # Rounded inputs are often all 0, where the root's gradient is infinite.
    is_zero = total == 0
    return torch.where(is_zero, 0, torch.where(is_zero, 1, total).sqrt())


def _argmax(call: Call, x: Tensor) -> Tensor:
    function = torch.argmin if call.flag("smallest") else torch.argmax
    return function(x.byte() if x.dtype == torch.bool else x, call["axis"], keepdim=True).to(call.dtype)


def _sort(call: Call, x: Tensor) -> Tensor:
    values, indices = torch.sort(x, stable=True, dim=call["axis"], descending=call.flag("descending"))
    return indices.to(call.dtype) if call.flag("indices") else values


@torch.no_grad()
def _nms(call: Call, boxes: Tensor, scores: Tensor, eligible: Tensor | None = None) -> Tensor:
    rows = scores.flatten(0, -2) if scores.dim() > 1 else scores[None]
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    kept = torch.full((len(rows), call["count"]), -1, dtype=call.dtype, device=scores.device)
    for row, waiting in enumerate(rows.argsort(stable=True, descending=True)):
        if eligible is not None:
            waiting = waiting[eligible.reshape(rows.shape)[row, waiting]]
        for rank in range(call["count"]):
            if len(waiting) == 0:
                break
            best, waiting = waiting[0], waiting[1:]
            kept[row, rank] = best
            sides = boxes[waiting, 2:].minimum(boxes[best, 2:]) - boxes[waiting, :2].maximum(boxes[best, :2])
            common = sides.clamp(min=0).prod(1)
            waiting = waiting[~(common / (areas[best] + areas[waiting] - common) > call["threshold"])]
    return kept.reshape(*scores.shape[:-1], call["count"])


def _normalize(call: Call, *operands: Tensor) -> Tensor:
    x, weight, bias = call.optional_operands(operands)
    if not call.flag("uncentered"):
        x = x - x.mean(call["axes"], keepdim=True)
    result: Tensor = x * torch.rsqrt(x.square().mean(call["axes"], keepdim=True) + call["eps"])
    if weight is not None:
        result = result * weight
    return result if bias is None else result + bias


# Control flow


def _while(call: Call, *inputs: Any) -> list[Any]:
    condition, body = call.op.regions
    count = len(call.op.results)
    carried = list(inputs[:count])
    while call.run(condition, [*carried, *inputs[count:]])[0]:
        carried = call.run(body, [*carried, *inputs[count:]])
    return carried


# Each takes the call and the operands. Those that may have no result or several return a list.
OPS: dict[str, Callable[..., Any]] = {
    "adaptive_pool": _adaptive_pool,
    "alias": lambda call, x: x.detach() if call.flag("detach") else x,
    "arange": _arange,
    "argmax": _argmax,
    "assert": lambda call, x: [],
    "binary": _binary,
    "cast": lambda call, x: x.to(call.dtype),
    "clamp": _clamp,
    "clone": lambda call, x: x.clone(),
    "concat": lambda call, *inputs: torch.cat(inputs, call["axis"]),
    "cond": lambda call, condition, *inputs: call.run(call.op.regions[0 if condition else 1], inputs),
    "conv": _conv,
    "copy": lambda call, destination, source: source.to(call.dtype).expand(destination.shape),
    "cumsum": lambda call, x: x.cumsum(call["axis"], dtype=call.dtype),
    "expand": lambda call, x, *sizes: x.expand(call.shape(sizes)),
    "eye": _eye,
    "flip": lambda call, x: x.flip(call["axis"]),
    "full": _full,
    "gather": _gather,
    "linear": lambda call, *operands: F.linear(*operands),
    "linspace": _linspace,
    "literal": lambda call: call["value"],
    "log_spectrum": _log_spectrum,
    "magnitude": _magnitude,
    "matmul": lambda call, lhs, rhs: lhs @ rhs,
    "nms": _nms,
    "normalize": _normalize,
    "pad": _pad,
    "permute": lambda call, x: x.permute(call["order"]),
    "pointwise": _pointwise,
    "pool": _pool,
    "put": _put,
    "reduce": _reduce,
    "reshape": lambda call, x, *sizes: x.reshape(call.shape(sizes)),
    "resize": _resize,
    "slice": lambda call, x, *bounds: x[_slices(call, bounds)],
    "softmax": lambda call, x: x.log_softmax(call["axis"]) if call.flag("log") else x.softmax(call["axis"]),
    "sort": _sort,
    "sym_size": _sym_size,
    "take": lambda call, x, indices: x[_along(call, indices)],
    "tile": lambda call, x: x.repeat(call["repeats"]),
    "to_copy": lambda call, x: x.to(call.dtype),
    "unary": _unary,
    "update_slice": _update_slice,
    "where": _where,
    "while": _while,
}
