"""The entries that a prepared model adds to its `state_dict`.

Later releases must load what this one saves. So whatever changes a key or the meaning of an entry, here or in the
passes that prepare a model, needs a new `FORMAT` and an upgrade on loading. `test/numeric/stored` keeps one of each.
"""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ._graph import Block, Graph, Op, Value
from ._messages import Error

FORMAT = 1
FORMAT_KEY, RANGES_PREFIX = "_armedge_format", "_armedge_observers."
# Samples decide which ops and observers a calibrated graph has, so its checkpoint brings that graph along. The first
# entry is MLIR bytecode, and the second JSON.
GRAPH_KEY, NOTES_KEY = "_armedge_calibrated_graph", "_armedge_calibrated_notes"

# Release 0.2.0 had PyTorch decompose these, so its checkpoints have ranges for the steps of those decompositions.
ONCE_DECOMPOSED = frozenset(
    """
    addr affine_grid_generator as_strided_scatter binary_cross_entropy binary_cross_entropy_with_logits block_diag
    cartesian_prod chain_matmul combinations cosine_embedding_loss cross_entropy_loss cumprod cumulative_trapezoid
    dist gradient grid_sampler grid_sampler_2d hinge_embedding_loss huber_loss isclose isin isreal kl_div kron
    l1_loss ldexp linalg_diagonal linalg_matrix_norm linalg_matrix_power linalg_multi_dot linalg_vander
    linalg_vecdot logaddexp2 margin_ranking_loss matrix_power max_unpool2d max_unpool3d mse_loss msort
    multi_margin_loss multilabel_margin_loss multilabel_margin_loss_forward nanmean nanquantile nansum nll_loss
    nll_loss2d nll_loss2d_forward nll_loss_forward nll_loss_nd pad_sequence pdist poisson_nll_loss quantile real
    renorm smooth_l1_loss soft_margin_loss special_entr special_ndtr special_xlog1py special_xlogy sum_to_size trace
    trapezoid trapz triplet_margin_loss xlogy
    """.split()  # noqa: SIM905
)

# Their results hold the values of their first operand, so it does not matter how many of them the compiler leaves.
_TRANSPARENT = {"alias", "clone", "dropout", "expand", "observe", "permute", "reshape"}
# These may differ between the run that saves and the one that loads, as with the example's batch size, or
# they say nothing of what an op computes.
_IGNORED_ATTRIBUTES = {"end", "folds_into_weight", "momentum", "operandSegmentSizes", "training"}


class _Origin(NamedTuple):
    label: str
    """For people: a tensor of the model, or a module and the op in it."""
    digest: str
    """Of the whole computation, from the inputs and the model's tensors on."""


def choose_keys(graph: Graph, observers: Collection[Op], stored: Mapping[Op, str | Tensor]) -> dict[Op, str]:
    """Such as "@head:linear:int8:5f0c21d7". `stored` has the model's name for a stored tensor, or else its value.

    A key says what the tensor is and how it is rounded. The names of nodes and observers would not do: they are
    counters, and under the same one another version of PyTorch or of a pass may put another tensor.
    """
    origins: dict[Value, _Origin] = {}

    def trace(block: Block, argument_label: str) -> list[str]:
        for position, argument in enumerate(block.arguments):
            origins[argument] = _origin(f"{argument_label}{position}")
        for op in block.ops:
            for position, result in enumerate(op.results):
                origins[result] = origin_of(op, position)
        return [origins[result].digest for result in block.results]

    def origin_of(op: Op, position: int) -> _Origin:
        if op.name in _TRANSPARENT:
            return origins[op.operands[0]]
        if op.name == "parameter":
            return _origin(tensor) if isinstance(tensor := stored[op], str) else _origin("constant", _outline(tensor))
        attributes = [
            f"{name}={_format(value)}"
            for name, value in sorted(op.attributes.items())
            if name not in _IGNORED_ATTRIBUTES and not name.startswith("armedge.")
        ]
        operands = [origins[operand].digest for operand in op.operands]
        regions = [digest for region in op.regions for digest in trace(region, "argument")]
        label = f"{op.recorded_module}:{op.attributes.get('kind', op.name)}".lstrip(":")
        return _Origin(label, _digest([op.name, str(position), *attributes, *operands, *regions]))

    trace(graph.body, "input")
    keys, counts = {}, Counter[str]()
    for op in observers:
        label, digest = origins[op.results[0]]
        rounding = f"int{op.attributes['bits']}" + "s" * ("symmetric" in op.attributes)
        if "axis" in op.attributes:
            rounding += f"_axis{op.attributes['axis']}"
        if pattern := op.attributes.get("sparse_pattern"):
            rounding += f"_sparse{pattern[1]}"
        key = f"@{label.replace('.', '/')}:{rounding}:{digest}"
        counts[key] += 1
        keys[op] = key if counts[key] == 1 else f"{key}:{counts[key]}"
    return keys


def _origin(label: str, *details: str) -> _Origin:
    return _Origin(label, _digest([label, *details]))


def _digest(parts: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:8]


def _format(value: Any) -> str:
    """Coarsely, since the last bits of a computed constant depend on the processor."""
    if isinstance(value, list):
        return ",".join(map(_format, value))
    return f"{value + 0.0:.4g}" if isinstance(value, float) else str(value)


def _outline(constant: Tensor) -> str:
    return _format([bound.item() for bound in constant.double().aminmax()] if constant.numel() else [])


def check_format(entries: Mapping[str, Any]) -> None:
    if (found := int(entries.get(FORMAT_KEY, FORMAT))) > FORMAT:
        raise Error(f"the checkpoint has format {found}, but this release reads only up to {FORMAT}; upgrade armedge")


def range_keys(entries: Mapping[str, Any]) -> list[str]:
    """Lists the keys of `choose_keys` that `entries` has, in order."""
    names = (name.removeprefix(RANGES_PREFIX) for name in entries if name.startswith(RANGES_PREFIX))
    return list(dict.fromkeys(name.rpartition(".")[0] for name in names))


class Notes(NamedTuple):
    """What a checkpoint says of its calibrated graph."""

    target: str
    input_shapes: list[list[int | None]]
    uncalibrated_keys: list[str]
    """The keys of the ranges that the model has without calibration. They tell its computation and its rules."""
    tensor_names: list[str]
    report: str


def write_calibrated(bytecode: bytes, notes: Notes) -> dict[str, Tensor]:
    files = {GRAPH_KEY: bytecode, NOTES_KEY: json.dumps(notes._asdict()).encode()}
    return {key: torch.frombuffer(bytearray(data), dtype=torch.uint8) for key, data in files.items()}


def read_calibrated(entries: Mapping[str, Any]) -> tuple[bytes, Notes] | None:
    if GRAPH_KEY not in entries and NOTES_KEY not in entries:
        return None
    try:
        # An average of checkpoints may have made floats of the bytes.
        bytecode, text = (entries[key].cpu().float().round().byte().numpy().tobytes() for key in (GRAPH_KEY, NOTES_KEY))
        return bytecode, Notes(**json.loads(text))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise damaged() from None


def damaged() -> Error:
    return Error(
        f"the checkpoint's entries '{GRAPH_KEY}' and '{NOTES_KEY}' are damaged; save the state_dict whole, or load "
        "it without them and with strict=False, and then run some batches in training mode"
    )


def check_ranges(saved: Sequence[str], layers: Mapping[str, str]) -> None:
    """Fails unless `saved` has exactly the keys that `layers` has."""
    remedy = "load what fits with strict=False, and then run some batches in training mode"
    if layers and not saved:
        raise Error(f"the checkpoint has no ranges, so it is not that of a prepared model; {remedy}")
    missing = next((key for key in layers if key not in saved), None)
    extra = next((key for key in saved if key not in layers), None)
    if missing or extra:
        lacks = [f"no range '{missing}' for layer '{layers[missing]}'"] if missing else []
        has = [f"a range '{extra}' that this model lacks"] if extra else []
        raise Error(
            f"the checkpoint has {', but '.join(lacks + has)}; give prepare_qat the model, target and quantizer that "
            f"were trained, or {remedy}"
        )
