"""Compares the binary of a prepared model with float, on a few samples of the last batch that it trained on.

The compiler's own measurement would not do. Weights that are sparse or of few bits mean only what they round to, so
against their float values every such model would seem poor.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from . import _native
from ._arguments import to_numpy
from ._export import in_mode, without_autocast
from ._graph import Op, Port
from ._messages import warn
from ._prepared import PreparedModel
from ._result import Result
from ._torch_ops import torch_dtype

# Fewer values may all be near zero by chance.
_LEAST_VALUES = 8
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
    graph = prepared._graph
    device = prepared._device
    noise_ratios: dict[str, float] = {}
    prepared._ranges.restore()

    def observe(op: Op, x: Tensor) -> Tensor:
        rounded, observer = prepared._observe(op, x), prepared._ranges.observers[op]
        if observer.of_weight and (observer.bits < 8 or observer.sparse_pattern):
            return rounded
        # These two saturate on purpose.
        if not observer.softmax_axes and "armedge.threshold_of" not in op.attributes:
            ratio = _measure(op, x, rounded).noise_ratio
            noise_ratios[observer.layer] = max(noise_ratios.get(observer.layer, 0), ratio)
        return x

    wants, gots = [], []
    for sample in _samples([x.cpu() for x in prepared._last_batch], ports):
        types = graph.body.arguments[len(sample) :]
        state = [torch.tensor(x).to(torch_dtype(of.dtype)) for (_, x), of in zip(graph.state, types, strict=True)]
        with in_mode(prepared, training=False), without_autocast(device), prepared._observing_with(observe):
            outputs = prepared._run_graph([x.to(device) for x in [*sample, *state]])
        wants.append([x.cpu() for x in outputs[: len(outputs) - len(state)] if isinstance(x, Tensor)])
        got = result.run(*sample)
        result.reset()
        gots.append([torch.tensor(x) for x in (got if isinstance(got, tuple) else [got])])

    names = [output["name"] for output in result.manifest["outputs"]]
    lines = []
    results = [value for value in graph.body.results if value.shape is not None]
    for index, name in enumerate(names if wants and len(wants[0]) == len(names) else []):
        want, got = (torch.cat([row[index].flatten() for row in rows]) for rows in (wants, gots))
        if not want.is_floating_point() or len(want) < _LEAST_VALUES:
            continue
        meter = _measure(graph.producers.get(results[index]), want, got)
        if meter.db is None:
            continue
        lines.append(f"SQNR of '{name}' on the last training batch: {meter.db:.1f} dB")
        if meter.is_poor and want.any():
            layer = max(noise_ratios, key=noise_ratios.__getitem__, default=None)
            worst = f", and layer '{layer}' is rounded worst" if layer else ""
            warn(
                f"output '{name}' has an SQNR of only {meter.db:.1f} dB against float on the last training batch"
                f"{worst}; {_MASK_REMEDY if meter.judges_small_values else _REMEDY}"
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


def _measure(producer: Op | None, want: Tensor, got: Tensor) -> _native.ErrorMeter:
    low, high = (producer and producer.attributes.get("armedge.masks")) or (-math.inf, math.inf)
    meter = _native.ErrorMeter((low, high))
    meter.add(to_numpy(want.float().contiguous()), to_numpy(got.float().contiguous()))
    return meter
