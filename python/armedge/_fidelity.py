"""Compares the binary of a prepared model with float, on a few samples of the last batch that it trained on.

The compiler's own measurement would not do. Weights of few bits mean only what they round to, so against their float
values every such model would seem poor.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from . import _native
from ._export import in_mode
from ._graph import Op, Port
from ._masks import MaskBounds, find_masks
from ._messages import warn
from ._prepared import PreparedModel
from ._result import Result
from ._torch_ops import torch_dtype

_POOR_SQNR_DB, _SQNR_LIMIT_DB = 20, 99
# Fewer values may all be near zero by chance.
_LEAST_VALUES = 8
# Whatever their origin, so that large values which a range covers cannot hide those that they erase.
_ANY_MASK = MaskBounds(-_native.least_mask_magnitude, _native.least_mask_magnitude)
_MASK_REMEDY = (
    "a few large values take its codes: if they are a mask, write it as -inf, and otherwise return them apart"
)
_REMEDY = (
    "if its range is out of date, run more batches in training mode after freeze_observers(False) and "
    "freeze_batch_norm(), or else give prepare_qat a quantizer with 16 bits there"
)


@torch.no_grad()
def check_fidelity(prepared: PreparedModel, result: Result, ports: Sequence[Port]) -> list[str]:
    """Warns of each poor output. Returns lines for the report."""
    graph = prepared._preparation.graph
    device = prepared._armedge_format.device
    noise_shares: dict[str, float] = {}

    def observe(op: Op, x: Tensor) -> Tensor:
        rounded, observer = prepared._observe(op, x), prepared._ranges.observers[op]
        if observer.of_weight and observer.bits < 8:
            return rounded
        # These two saturate on purpose.
        if observer.role.softmax_axis is None and not observer.role.is_threshold:
            noise_shares[observer.layer] = max(noise_shares.get(observer.layer, 0), _noise_share(x, rounded))
        return x

    wants, gots = [], []
    for sample in _samples(prepared._last_batch, ports):
        types = graph.body.arguments[len(sample) :]
        state = [torch.tensor(x).to(torch_dtype(of.dtype)) for (_, x), of in zip(graph.state, types, strict=True)]
        with in_mode(prepared, training=False), prepared._observing_with(observe):
            outputs = prepared._run(graph.body, [x.to(device) for x in [*sample, *state]])
        wants.append([x.cpu() for x in outputs[: len(outputs) - len(state)] if isinstance(x, Tensor)])
        got = result.run(*sample)
        result.reset()
        gots.append([torch.tensor(x) for x in (got if isinstance(got, tuple) else [got])])

    names = [output["name"] for output in result.manifest["outputs"]]
    lines = []
    has_warned_of_masks = bool(prepared._ranges.describe_cut_masks())
    for index, name in enumerate(names if wants and len(wants[0]) == len(names) else []):
        want, got = (torch.cat([row[index].flatten() for row in rows]) for rows in (wants, gots))
        if not want.is_floating_point() or len(want) < _LEAST_VALUES:
            continue
        share = _noise_share(want, got)
        if not has_warned_of_masks:
            share = max(share, _noise_share(want, got, MaskBounds()))
        sqnr = min(-10 * math.log10(share), _SQNR_LIMIT_DB) if share else _SQNR_LIMIT_DB
        lines.append(f"SQNR of '{name}' on the last training batch: {sqnr:.1f} dB")
        if sqnr < _POOR_SQNR_DB:
            layer = max(noise_shares, key=noise_shares.__getitem__, default=None)
            worst = f", and layer '{layer}' is rounded worst" if layer else ""
            remedy = _MASK_REMEDY if find_masks(want, _ANY_MASK)[want.isfinite()].any() else _REMEDY
            warn(
                f"output '{name}' has an SQNR of only {sqnr:.1f} dB against float on the last training batch{worst}; "
                + remedy
            )
    return lines


def _samples(batch: Sequence[Tensor], ports: Sequence[Port]) -> Iterator[list[Tensor]]:
    """Cuts or repeats the rows of `batch` to the binary's shapes."""
    if not batch:
        return
    sizes = {index: port.shape[0] or 1 for index, port in enumerate(ports) if batch[index].shape != port.shape}
    for number in range(max([1, *(len(batch[index]) // size for index, size in sizes.items())])):
        sample = list(batch)
        for index, size in sizes.items():
            sample[index] = batch[index][torch.arange(number * size, (number + 1) * size) % len(batch[index])]
        if not any(x.isnan().any() for x in sample):
            yield sample


def _noise_share(want: Tensor, got: Tensor, masks: MaskBounds = _ANY_MASK) -> float:
    """Of the signal's energy, without masks. 0 if there is no signal."""
    if not want.numel():
        return 0
    kept = ~find_masks(want.double(), masks)
    want, got = want[kept].double(), got[kept].double()
    return float((want - got).square().sum() / want.square().sum()) if want.any() else 0
