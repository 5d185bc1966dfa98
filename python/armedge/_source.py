"""Brings a model of any kind into the module that the compiler takes."""

from __future__ import annotations

import contextlib
import os
import sys
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import Constants, arrays_in, bind, is_torch, shape_error
from ._graph import Graph, Port
from ._messages import Error
from ._module import load_module


@dataclass
class Source:
    module: _native.Module
    """The compile uses it up."""
    graph: Graph | None
    """None for TOSA."""
    inputs: Sequence[Port]
    """With the example's sizes, if there is one."""
    input_shapes: list[str] = field(default_factory=list)
    """As `--input-shape` takes them."""
    fixed_arguments: Constants | None = None
    """None for a file."""
    target: str | None = None
    """Of a prepared model, as is `report`."""
    report: str = ""
    samples: str = ""
    """The path of the calibration data, if loading has needed it."""
    is_pt2_file: bool = False
    """Such a file is never decomposed."""

    @staticmethod
    def of(module: _native.Module) -> Source:
        data = module.describe(False)
        graph = Graph.of(data) if data else None
        return Source(module, graph, graph.inputs if graph else ())

    def pin(self, shapes: Sequence[Sequence[int]]) -> None:
        self.inputs, self.input_shapes = _pin(self.inputs, shapes)

    @contextlib.contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if not self.is_pt2_file or not self.graph or not self.graph.find("opaque"):
                raise
            raise Error(
                f"{error}\n  note: PyTorch may be able to decompose them; if you trust the file, which it "
                "unpickles, compile torch.export.load(path)"
            ) from None


def _pin(ports: Sequence[Port], shapes: Sequence[Sequence[int]]) -> tuple[list[Port], list[str]]:
    """The ports in these shapes, and what `--input-shape` would say of the dynamic ones."""
    pinned, requests = [], []
    for port, shape in zip(ports, shapes, strict=True):
        if not port.fits(shape):
            raise shape_error(shape, port, "an example")
        if None in port.shape:
            requests.append(f"{port.name}={'x'.join(map(str, shape))}")
        pinned.append(replace(port, shape=tuple(shape)))
    return pinned, requests


@dataclass(frozen=True)
class Loading:
    """What a model is read with."""

    example_inputs: Any
    example_kwargs: Mapping[str, Any] | None
    options: _native.ImportOptions
    store_samples: Callable[[Sequence[Port]], str] | None
    """Writes the calibration data for these inputs, and returns its path. It can do so only once."""

    @property
    def has_example(self) -> bool:
        return self.example_inputs is not None or self.example_kwargs is not None

    def example_shapes(self, ports: Sequence[Port]) -> list[Sequence[int]]:
        args = self.example_inputs if type(self.example_inputs) in (tuple, list) else [self.example_inputs]
        return [array.shape for array in bind(ports, args, self.example_kwargs or {}, None)]


def is_prepared(model: object) -> bool:
    return "armedge._prepared" in sys.modules and isinstance(model, sys.modules["armedge._prepared"].PreparedModel)


def refuse_prepared_parts(model: Any) -> None:
    """PyTorch cannot export a prepared model, which wrappers such as `DataParallel` would hide."""
    for name, part in model.named_modules():
        if is_prepared(part):
            raise Error(
                f"{f'the submodule {name!r}' if name else 'the model'} is a result of prepare_qat; pass that itself "
                "to compile, and give prepare_qat the whole float model"
            )


def open_model(model: Any, loading: Loading, folder: Path) -> Source:
    """An export is written to `folder`, which must outlive the result."""
    if isinstance(model, str | os.PathLike):
        return replace(_open_file(Path(model), loading), is_pt2_file=zipfile.is_zipfile(model))
    if is_prepared(model):
        if loading.options.moves_boundary:
            raise Error(
                "a prepared model has the inputs and outputs that it was trained with; leave out input_values, "
                "state and outputs"
            )
        source = Source.of(model._trained_module())
        preparation = model._preparation
        source.fixed_arguments = preparation.fixed_arguments
        source.target, source.report = preparation.target, model.report
        if not loading.has_example:
            source.pin(preparation.example_shapes)
    elif is_torch(model, "nn.Module"):
        from ._export import Example, export, in_mode, move_to_cpu

        refuse_prepared_parts(model)
        model, example = move_to_cpu(model, Example.of(loading.example_inputs, loading.example_kwargs))
        with in_mode(model, training=False):
            source = _open_program(export(model, example), folder)
        loading = replace(loading, example_inputs=None, example_kwargs=None)
    elif is_torch(model, "export.ExportedProgram"):
        source = _open_program(model, folder)
    else:
        raise Error(f"the model must be a torch.nn.Module, an ExportedProgram or a path, not {type(model).__name__}")

    if loading.options.moves_boundary:
        path = folder / "whole.mlirbc"
        path.write_bytes(source.module.bytecode())
        return replace(_open_file(path, loading), fixed_arguments=source.fixed_arguments)
    if loading.has_example:
        source.pin(loading.example_shapes(source.inputs))
    return source


def _open_file(path: Path, loading: Loading) -> Source:
    options = loading.options
    listed = _native.list_open_inputs(path, options) if loading.has_example or loading.store_samples else []
    if not listed:
        source = Source.of(load_module(path, options))
        if loading.has_example:
            source.pin(loading.example_shapes(source.inputs))
        return source

    # Reading this file pins its shapes, so the example and the samples must come first.
    ports = {name: Port(name, dtype, tuple(shape)) for name, dtype, shape, _ in listed}
    sampled = [name for name, *_, is_sampled in listed if is_sampled]
    if loading.has_example:
        # An example may hold the inputs that remain, or the state too, or all.
        constants = {request.rpartition("=")[0] for request in options.input_values}
        count = len(arrays_in((loading.example_inputs, loading.example_kwargs)))
        choices = (sampled, [name for name in ports if name not in constants], list(ports))
        given = [ports[name] for name in next((names for names in choices if len(names) == count), sampled)]
        pinned, shapes = _pin(given, loading.example_shapes(given))
        options.input_shapes = list(dict.fromkeys([*options.input_shapes, *shapes]))
        ports.update((port.name, port) for port in pinned)
    if loading.store_samples and any(None in ports[name].shape for name in sampled):
        options.samples = loading.store_samples([ports[name] for name in sampled])
    return replace(Source.of(load_module(path, options)), samples=options.samples)


def _open_program(program: Any, folder: Path) -> Source:
    from ._export import fixed_arguments, import_program

    source = Source.of(import_program(program, folder))
    source.fixed_arguments = fixed_arguments(program)
    return source
