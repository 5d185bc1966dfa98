"""Brings a model of any kind into the module that the compiler takes."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from . import _native
from ._arguments import Constants, bind, is_torch, shape_error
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
    """None for a file, which is also never decomposed."""
    target: str | None = None
    """Of a prepared model, as is `report`."""
    report: str = ""

    @staticmethod
    def of(module: _native.Module) -> Source:
        data = module.describe(False)
        graph = Graph.of(data) if data else None
        return Source(module, graph, graph.inputs if graph else ())

    def pin(self, shapes: Sequence[Sequence[int]]) -> None:
        pinned = [replace(port, shape=tuple(shape)) for port, shape in zip(self.inputs, shapes, strict=True)]
        for port, shape in zip(self.inputs, shapes, strict=True):
            if not port.fits(shape):
                raise shape_error(shape, port, "an example")
            if None in port.shape:
                self.input_shapes.append(f"{port.name}={'x'.join(map(str, shape))}")
        self.inputs = pinned

    @contextlib.contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if self.fixed_arguments is not None or not self.graph or not self.graph.find("opaque"):
                raise
            raise Error(
                f"{error}\n  note: PyTorch may be able to decompose them; if you trust the file, which it "
                "unpickles, compile torch.export.load(path)"
            ) from None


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


def open_model(model: Any, example_inputs: Any, example_kwargs: Mapping[str, Any] | None, folder: Path) -> Source:
    """An export is written to `folder`, which must outlive the result."""
    if isinstance(model, str | os.PathLike):
        source = Source.of(load_module(Path(model)))
    elif is_prepared(model):
        source = Source.of(model._trained_module())
        preparation = model._preparation
        source.fixed_arguments = preparation.fixed_arguments
        source.target, source.report = preparation.target, model.report
        if example_inputs is None and example_kwargs is None:
            source.pin(preparation.example_shapes)
    elif is_torch(model, "nn.Module"):
        from ._export import Example, export, in_mode, move_to_cpu

        refuse_prepared_parts(model)
        model, example = move_to_cpu(model, Example.of(example_inputs, example_kwargs))
        with in_mode(model, training=False):
            return _open_program(export(model, example), folder)
    elif is_torch(model, "export.ExportedProgram"):
        source = _open_program(model, folder)
    else:
        raise Error(f"the model must be a torch.nn.Module, an ExportedProgram or a path, not {type(model).__name__}")

    if example_inputs is not None or example_kwargs is not None:
        args = example_inputs if type(example_inputs) in (tuple, list) else [example_inputs]
        source.pin([array.shape for array in bind(source.inputs, args, example_kwargs or {}, None)])
    return source


def _open_program(program: Any, folder: Path) -> Source:
    from ._export import fixed_arguments, import_program

    source = Source.of(import_program(program, folder))
    source.fixed_arguments = fixed_arguments(program)
    return source
