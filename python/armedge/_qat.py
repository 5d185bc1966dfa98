"""Exports a module for training, and has the compiler prepare it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram, ShapesCollection
from torch.export.graph_signature import ConstantArgument, OutputKind
from torch.utils._pytree import tree_leaves, tree_map

from . import _native
from ._checkpoint import ONCE_DECOMPOSED
from ._decompose import find_calls
from ._export import (
    Example,
    export,
    find_device,
    fixed_arguments,
    import_program,
    in_mode,
    move_to_cpu,
    quietly,
    without_autocast,
)
from ._folding import find_partly_folded
from ._graph import Block, Graph
from ._messages import Error, call, hold_warnings, warn
from ._module import describe
from ._node_names import are_former_names, match_names, rename
from ._numbers import keeping_numbers
from ._observer import Encoding
from ._prepared import Preparation, PreparedModel, list_tensors
from ._source import Source
from ._training_graph import Annotation


class Annotate(Protocol):
    def __call__(self, module: _native.Module, *, as_first: bool = False) -> str:
        """Annotates a module, perhaps as for the first checkpoints, and returns the quantizer's report."""


def prepare(
    model: nn.Module,
    example: Example,
    make_spec: Callable[[Source], _native.Spec],
    store_samples: Callable[[Source], str] | None,
    folder: Path,
) -> PreparedModel:
    """`make_spec` gives the target and the rules for a model, and `store_samples` the path of its samples."""
    device = find_device(model, example)
    model, example = move_to_cpu(model, example)
    with hold_warnings() as warnings:
        prepared, program, spec = _prepare_best(model, example, make_spec, folder)
        if store_samples:
            source = Source.of(import_program(program, folder))
            source.pin(prepared._preparation.example_shapes)
            spec.input_shapes, spec.calibration = source.input_shapes, store_samples(source)
            _calibrate(prepared, source.module, spec)
    # Several steps may have come across the same thing.
    for text in dict.fromkeys(warnings):
        warn(text)
    return prepared.to(device)


def _prepare_best(
    model: nn.Module, example: Example, make_spec: Callable[[Source], _native.Spec], folder: Path
) -> tuple[PreparedModel, ExportedProgram, _native.Spec]:
    """Tries the most useful export first: one in training mode, with a dynamic batch."""
    expected = _run_float(model, example)
    with in_mode(model, training=False):
        deployed = export(model, example.copy())
    compiled = Source.of(import_program(deployed, folder))
    # Predicates are asked once, and see the nodes that they would in a compile.
    spec = make_spec(compiled)
    named = call(_native.list_named_nodes, spec)

    def annotate(module: _native.Module, *, as_first: bool = False) -> str:
        remarks: list[str] = []
        call(module.prepare_training, spec, as_first, remarks=remarks)
        if not describe(module).find("observe"):
            raise Error(f"nothing in the model is quantized for {spec.target} under these rules; train it as it is")
        return "\n".join(remarks)

    def attempt(*, training: bool, dynamic: bool) -> tuple[PreparedModel, ExportedProgram]:
        program = deployed
        if training or dynamic:
            with in_mode(model, training=training), _without_batch_counts(model):
                program = _export_dynamic(model, example) if dynamic else export(model, example.copy())
        former = _name_as_deployed(model, program, deployed, named, annotate, folder)
        prepared = _build(model, program, example, spec.target, annotate, folder)
        prepared._preparation = replace(prepared._preparation, former_annotation=former)
        if training:
            _check_state(prepared, compiled)
        if dynamic:
            _check_any_batch(prepared)
        _check_outputs(prepared, example, expected)
        return prepared, program

    failures: dict[tuple[bool, bool], Error] = {}
    for training, dynamic in [(True, True), (True, False), (False, True), (False, False)]:
        try:
            with hold_warnings() as warnings:
                result = attempt(training=training, dynamic=dynamic)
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
        return *result, spec
    raise failures[False, False]


def _name_as_deployed(
    model: nn.Module,
    program: ExportedProgram,
    deployed: ExportedProgram,
    named: Collection[str],
    annotate: Annotate,
    folder: Path,
) -> Annotation | None:
    """Renames the nodes of `program`. Returns what the rules gave under the old names, if that may be otherwise."""
    if are_former_names(named, program, deployed):
        return None
    names, former = match_names(program, deployed), None
    if any(node.name in named or "*" in "".join(named) for node in names):
        with hold_warnings(), contextlib.suppress(Error):
            module = import_program(program, folder)
            former = Annotation.of(module, annotate(module, as_first=True), list_tensors(model))
    rename(program, names)
    return former


def _calibrate(prepared: PreparedModel, module: _native.Module, spec: _native.Spec) -> None:
    remarks: list[str] = []
    encodings, samples = call(module.prepare_training, spec, False, remarks=remarks)
    annotation = Annotation.of(module, "\n".join(remarks), list_tensors(prepared), is_calibrated=True)
    batches = [[torch.from_numpy(array) for array in sample] for sample in samples]
    graph = prepared._graph
    if not graph.state and all(port.shape[:1] == (None,) for port in graph.inputs):
        batches = [[torch.cat(column)[: max(len(column), len(column[0]))] for column in zip(*batches, strict=True)]]
    prepared._start_calibrated(annotation, {name: Encoding(*x) for name, x in encodings.items()}, batches)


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
    module = import_program(program, folder, for_training=True)
    imported = describe(module)
    if imported.quantized:
        raise Error("the model is quantized already; prepare the float model, or compile this one as it is")
    first = call(_native.Module.parse, module.bytecode())
    report = annotate(module)
    graph = describe(module)
    outputs = [spec.arg for spec in program.graph_signature.output_specs if spec.kind == OutputKind.USER_OUTPUT]
    fixed = {position: arg.value for position, arg in enumerate(outputs) if isinstance(arg, ConstantArgument)}
    if len(graph.body.results) - len(graph.state) > len(outputs) - len(fixed):
        fixed = {position: value for position, value in fixed.items() if value is None or isinstance(value, str)}
    preparation = Preparation(
        annotation=Annotation.of(module, report, list_tensors(model)),
        target=target,
        example_shapes=tuple(tuple(tensor.shape) for tensor in example.tensors),
        fixed_arguments=fixed_arguments(program),
        output_structure=program.call_spec.out_spec,
        fixed_outputs=fixed,
        partly_folded=find_partly_folded(imported, graph),
        first_annotation=_annotate_as_first(model, first, graph, annotate),
        decomposed_annotations=_annotate_decomposed(model, program, annotate, folder),
    )
    return PreparedModel(model, preparation, find_device(model, example))


def _annotate_as_first(model: nn.Module, module: _native.Module, graph: Graph, annotate: Annotate) -> Annotation | None:
    """The annotation that the first checkpoints of the model have, if its ops are not those of `graph`."""
    with hold_warnings(), contextlib.suppress(Error):
        report = annotate(module, as_first=True)
        if _list_kinds(describe(module).body) != _list_kinds(graph.body):
            return Annotation.of(module, report, list_tensors(model))
    return None


def _annotate_decomposed(
    model: nn.Module, program: ExportedProgram, annotate: Annotate, folder: Path
) -> tuple[Annotation, ...]:
    """The annotations that the model had while PyTorch decomposed some of its operators."""
    annotations = []
    for as_first in (False, True) if find_calls(program, ONCE_DECOMPOSED) else ():
        with hold_warnings(), contextlib.suppress(Error):
            module = import_program(program, folder, decomposing=ONCE_DECOMPOSED)
            annotations.append(Annotation.of(module, annotate(module, as_first=as_first), list_tensors(model)))
    return tuple(annotations)


def _list_kinds(block: Block) -> list[Any]:
    return [(op.name, op.attributes.get("kind"), [_list_kinds(region) for region in op.regions]) for op in block.ops]


def _check_state(prepared: PreparedModel, compiled: Source) -> None:
    """What only training updates would become state of the binary, and start there from its untrained value."""
    assert compiled.graph is not None
    if extra := {name for name, _ in prepared._graph.state} - {name for name, _ in compiled.graph.state}:
        raise Error(
            f"forward updates '{min(extra)}', which it does not in evaluation mode; to train the other layers in "
            "training mode, call train() on the model and then eval() on that layer"
        )


def _check_any_batch(prepared: PreparedModel) -> None:
    first = next(port for port in prepared._graph.inputs if port.shape)
    if first.shape[0] is not None:
        raise Error(f"forward fixes the first dimension of '{first.name}'")


@contextlib.contextmanager
def _in_full_precision(device: torch.device) -> Iterator[None]:
    """By default cuDNN multiplies in TF32, whose error would pass for another computation."""
    used_cudnn, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    try:
        with without_autocast(device):
            yield
    finally:
        torch.backends.cudnn.enabled = used_cudnn


@torch.no_grad()
def _run_unchanged(model: nn.Module, example: Example) -> list[Any]:
    """The leaves of the result in evaluation mode. Buffers keep their values."""
    example = example.copy()
    buffers = {name: (buffer, buffer.clone()) for name, buffer in model.named_buffers()}
    try:
        with in_mode(model, training=False), _in_full_precision(example.device):
            return tree_leaves(tree_map(_snapshot, model(*example.args, **example.kwargs)))
    finally:
        for name, (buffer, value) in buffers.items():
            # In place, since a cache may hold the tensor too.
            if not torch.equal(buffer, value):
                buffer.resize_as_(value).copy_(value)
            path, _, key = name.rpartition(".")
            model.get_submodule(path)._buffers[key] = buffer


def _snapshot(leaf: Any) -> Any:
    return leaf.clone() if isinstance(leaf, Tensor) else leaf


def _run_float(model: nn.Module, example: Example) -> list[Any]:
    try:
        with keeping_numbers(model):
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
