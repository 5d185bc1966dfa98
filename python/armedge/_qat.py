"""Exports a module for training, and has the compiler prepare it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram, ShapesCollection
from torch.export.graph_signature import ConstantArgument, OutputKind
from torch.utils._pytree import tree_leaves, tree_map

from . import _native
from ._export import Example, export, fixed_arguments, import_program, in_mode, quietly
from ._folding import find_partly_folded
from ._messages import Error, hold_warnings, warn
from ._module import describe
from ._prepared import Preparation, PreparedModel

# Annotates a module, and returns the quantizer's report.
Annotate = Callable[[_native.Module], str]


def prepare(model: nn.Module, example: Example, target: str, annotate: Annotate, folder: Path) -> PreparedModel:
    """Tries the most useful export first: one in training mode, with a dynamic batch."""
    expected = _run_float(model, example)

    def attempt(*, training: bool, dynamic: bool) -> PreparedModel:
        with in_mode(model, training=training), _without_batch_counts(model):
            program = _export_dynamic(model, example) if dynamic else export(model, example.copy())
        prepared = _build(model, program, example, target, annotate, folder)
        if training:
            _check_state(prepared, model, example, folder)
        if dynamic:
            _check_any_batch(prepared)
        _check_outputs(prepared, example, expected)
        return prepared

    failures: dict[tuple[bool, bool], Error] = {}
    for training, dynamic in [(True, True), (True, False), (False, True), (False, False)]:
        try:
            with hold_warnings() as warnings:
                prepared = attempt(training=training, dynamic=dynamic)
        except Error as error:
            failures[training, dynamic] = error
            continue
        for text in warnings:
            warn(text)
        if not training:
            warn(
                "the model is prepared in evaluation mode, so dropout is off and batch norm keeps its statistics. "
                f"In training mode: {failures[True, False]}"
            )
        if not dynamic:
            warn(f"the prepared model takes only the batch size of the example: {failures[training, True]}")
        return prepared
    raise failures[False, False]


@contextlib.contextmanager
def _without_batch_counts(model: nn.Module) -> Iterator[None]:
    """The count that a training batch norm keeps would become state of the deployed model."""
    norms = [module for module in model.modules() if isinstance(module, nn.modules.batchnorm._BatchNorm)]
    counts = [norm.num_batches_tracked for norm in norms]
    try:
        for norm in norms:
            norm.num_batches_tracked = None
        yield
    finally:
        for norm, count in zip(norms, counts, strict=True):
            norm.num_batches_tracked = count


def _export_dynamic(model: nn.Module, example: Example) -> ExportedProgram:
    """The batch is the first dimension of the first tensor, and of each other one that agrees with it."""
    batch = next((len(tensor) for tensor in example.tensors if tensor.dim()), None)
    if batch is None:
        raise Error("no input has a first dimension")
    shapes = ShapesCollection()  # type: ignore[no-untyped-call, unused-ignore]

    def repeat(leaf: Any) -> Any:
        if isinstance(leaf, Tensor) and leaf.shape[:1] == (batch,):
            # The export takes a size of 1 for a constant.
            leaf = torch.cat([leaf] * (2 if batch == 1 else 1))
            shapes[leaf] = {0: Dim.AUTO}
        return leaf

    copy = example.copy()
    repeated = Example(*tree_map(repeat, (copy.args, copy.kwargs)))
    try:
        # What a failed export logs would be noise, since another follows.
        with quietly():
            return export(model, repeated, shapes)
    except Error as error:
        reason = str(error.__cause__).strip().partition("\n")[0]
        raise Error(f"with another, torch.export says: {reason}") from error


def _build(
    model: nn.Module, program: ExportedProgram, example: Example, target: str, annotate: Annotate, folder: Path
) -> PreparedModel:
    module = import_program(program, folder)
    imported = describe(module)
    if imported.quantized:
        raise Error("the model is quantized already; prepare the float model, or compile this one as it is")
    report = annotate(module)
    graph = describe(module, tensors=True)
    outputs = [spec.arg for spec in program.graph_signature.output_specs if spec.kind == OutputKind.USER_OUTPUT]
    fixed = {position: arg.value for position, arg in enumerate(outputs) if isinstance(arg, ConstantArgument)}
    if len(graph.body.results) - len(graph.state) > len(outputs) - len(fixed):
        fixed = {position: value for position, value in fixed.items() if value is None or isinstance(value, str)}
    preparation = Preparation(
        bytecode=module.bytecode(),
        graph=graph,
        target=target,
        report=report,
        example_shapes=tuple(tuple(tensor.shape) for tensor in example.tensors),
        fixed_arguments=fixed_arguments(program),
        output_structure=program.call_spec.out_spec,
        fixed_outputs=fixed,
        partly_folded=find_partly_folded(imported, graph),
    )
    return PreparedModel(model, preparation)


def _check_state(prepared: PreparedModel, model: nn.Module, example: Example, folder: Path) -> None:
    """What only training updates would become state of the binary, and start there from its untrained value."""
    names = {name for name, _ in prepared._preparation.graph.state}
    if not names:
        return
    with in_mode(model, training=False), hold_warnings():
        deployed = describe(import_program(export(model, example.copy()), folder))
    if extra := names - {name for name, _ in deployed.state}:
        raise Error(
            f"forward updates '{min(extra)}', which it does not in evaluation mode; to train the other layers in "
            "training mode, call train() on the model and then eval() on that layer"
        )


def _check_any_batch(prepared: PreparedModel) -> None:
    first = next(port for port in prepared._preparation.graph.inputs if port.shape)
    if first.shape[0] is not None:
        raise Error(f"forward fixes the first dimension of '{first.name}'")


@torch.no_grad()
def _run_unchanged(model: nn.Module, example: Example) -> list[Any]:
    """The leaves of the result in evaluation mode. Buffers keep their values."""
    example = example.copy()
    buffers = {name: buffer.clone() for name, buffer in model.named_buffers()}
    try:
        with in_mode(model, training=False):
            return tree_leaves(tree_map(_snapshot, model(*example.args, **example.kwargs)))
    finally:
        for name, buffer in model.named_buffers():
            if name in buffers and not torch.equal(buffer, buffers[name]):
                path, _, key = name.rpartition(".")
                model.get_submodule(path)._buffers[key] = buffers[name]


def _snapshot(leaf: Any) -> Any:
    return leaf.clone() if isinstance(leaf, Tensor) else leaf


def _run_float(model: nn.Module, example: Example) -> list[Any]:
    try:
        return _run_unchanged(model, example)
    except Exception as error:
        raise Error(f"{type(model).__name__} does not run on example_inputs: {error}") from error


def _check_outputs(prepared: PreparedModel, example: Example, expected: list[Any]) -> None:
    """The export has followed `forward`'s branches for its own mode and batch, which need not be those to deploy."""
    try:
        with prepared._observing_with(lambda op, x: x):
            outputs = _run_unchanged(prepared, example)
    except (RuntimeError, IndexError) as error:
        raise Error(f"the exported graph does not run on the example: {error}") from error
    if len(outputs) != len(expected) or not all(map(_is_close, outputs, expected)):
        raise Error("the exported graph does not compute what the model in evaluation mode does on the example")


def _is_close(got: Any, want: Any) -> bool:
    if not isinstance(want, Tensor):
        return True
    if not isinstance(got, Tensor) or got.shape != want.shape:
        return False
    tolerance = max(1e-3, 8 * torch.finfo(want.dtype).eps) if want.is_floating_point() else 0
    finite = want.isfinite()
    got, want = got[finite].double(), want[finite].double()
    return bool((got - want).norm() <= tolerance * want.norm() + 1e-6)
