"""Takes a module through `torch.export` into the compiler."""

from __future__ import annotations

import contextlib
import copy
import itertools
import logging
import re
import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument
from torch.utils._pytree import TreeSpec, tree_leaves, tree_map, tree_structure, tree_unflatten, treespec_dumps

from . import _native
from ._arguments import Constants
from ._decompose import decompose_missing, find_missing
from ._messages import Error, logger, warn
from ._module import load_module
from ._numbers import keeping_numbers, warning_of_changed_numbers
from ._precompute import precompute

_ASSIGNED = r"The tensor attributes? .* assigned during export"


@dataclass(frozen=True)
class Example:
    """Arguments of `forward`."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]

    @staticmethod
    def of(inputs: Any, kwargs: Mapping[str, Any] | None) -> Example:
        if inputs is None and kwargs is None:
            raise Error("a module needs example_inputs: a tuple of the arguments of its forward")
        if isinstance(inputs, Mapping):
            inputs, kwargs = None, {**inputs, **(kwargs or {})}
        args = () if inputs is None else tuple(inputs) if type(inputs) in (tuple, list) else (inputs,)
        return Example(args, dict(kwargs or {})).copy()

    def copy(self) -> Example:
        """Gives each input a tensor of its own, since the export takes two that are one object for one input."""

        def copy_leaf(leaf: Any) -> Any:
            if isinstance(leaf, np.ndarray):
                return torch.tensor(leaf, dtype=torch.float32 if leaf.dtype.kind == "f" else None)
            return leaf.detach().clone() if isinstance(leaf, Tensor) else leaf

        return Example(*tree_map(copy_leaf, (self.args, self.kwargs)))

    @property
    def tensors(self) -> list[Tensor]:
        return [leaf for leaf in tree_leaves((self.args, self.kwargs)) if isinstance(leaf, Tensor)]

    @property
    def device(self) -> torch.device:
        """Beside the tensors of an accelerator, a scalar may lie on the CPU."""
        return next((x.device for x in self.tensors if not x.is_cpu), torch.device("cpu"))


def find_device(model: nn.Module, example: Example) -> torch.device:
    tensors = itertools.chain(model.parameters(), model.buffers())
    return next((x.device for x in tensors), example.device)


def move_to_cpu(model: nn.Module, example: Example) -> tuple[nn.Module, Example]:
    """An accelerator's kernels may give an export other nodes. A model that needs its device is returned as it is."""
    if find_device(model, example).type == example.device.type == "cpu":
        return model, example
    try:
        on_cpu = copy.deepcopy(model).cpu()
        inputs = Example(*tree_map(lambda x: x.cpu() if isinstance(x, Tensor) else x, (example.args, example.kwargs)))
        trial, arguments = copy.deepcopy(on_cpu), inputs.copy()
        with torch.no_grad(), in_mode(trial, training=False), keeping_numbers(trial):
            trial(*arguments.args, **arguments.kwargs)
    except Exception as error:
        logger.debug("the model stays on its device: %s", error)
        return model, example
    return on_cpu, inputs


def autocast_dtype(device: torch.device) -> torch.dtype | None:
    """None unless autocast is on for `device`."""
    is_on = torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type)
    return torch.get_autocast_dtype(device.type) if is_on else None


def without_autocast(device: torch.device) -> contextlib.AbstractContextManager[Any]:
    return torch.autocast(device.type, enabled=False) if autocast_dtype(device) else contextlib.nullcontext()


@contextlib.contextmanager
def in_mode(model: nn.Module, *, training: bool) -> Iterator[None]:
    """A model that is training already keeps the modes of its parts, which may be frozen on purpose."""
    modes = [(module, module.training) for module in model.modules()]
    try:
        if not (training and model.training):
            # The modules that `torch.export` and PT2E return have one mode only.
            with contextlib.suppress(NotImplementedError):
                model.train(training)
        yield
    finally:
        for module, mode in modes:
            module.training = mode


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    disabled = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)


@contextlib.contextmanager
def _explaining_assignments() -> Iterator[None]:
    """PyTorch says the same of every recurrent layer, so that users overlook it where it means lost state."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _ASSIGNED)
        yield
    for warning in caught:
        if not re.match(_ASSIGNED, text := str(warning.message)):
            warnings.warn_explicit(warning.message, warning.category, warning.filename, warning.lineno)
        elif names := [name for name in re.findall(r"self\.[^\s,]+", text) if "._flat_weights" not in name]:
            warn(
                f"forward assigns {', '.join(names)}, which the next inference will not see; "
                "if that is state, declare it with register_buffer"
            )


def export(model: nn.Module, example: Example, dynamic_shapes: Any = None) -> ExportedProgram:
    try:
        with _explaining_assignments(), warning_of_changed_numbers(model), without_autocast(example.device):
            return torch.export.export(model, example.args, example.kwargs, dynamic_shapes=dynamic_shapes)
    except Warning:
        raise
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        raise Error(
            f"torch.export cannot trace {type(model).__name__}: {reason}; check that the model runs on example_inputs, "
            "and that its control flow does not depend on their values"
        ) from error


def fixed_arguments(program: ExportedProgram) -> Constants:
    """The arguments of `forward` that are no tensors, and that the export has made constants."""
    arguments = (spec.arg for spec in program.graph_signature.input_specs)
    return {argument.name: argument.value for argument in arguments if isinstance(argument, ConstantArgument)}


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "__match_args__")


def _make_plain(tree: Any) -> Any:
    """`tree` with a dict for each named tuple."""

    def convert(value: Any) -> Any:
        if not _is_named_tuple(value):
            return value
        return dict(zip(value.__match_args__, map(_make_plain, value), strict=True))

    return tree_map(convert, tree, is_leaf=_is_named_tuple)


def _make_saveable(structure: TreeSpec) -> TreeSpec:
    with contextlib.suppress(NotImplementedError):
        treespec_dumps(structure)
        return structure
    return tree_structure(_make_plain(tree_unflatten(range(structure.num_leaves), structure)))


def _without_named_tuples(program: ExportedProgram) -> ExportedProgram:
    """PyTorch saves only the named tuples that are registered, and not that of `topk`. Dicts give the same names."""
    whole, *parts = program.module_call_graph
    if (signature := whole.signature) is None:
        return program
    plain = copy.copy(program)
    signature = replace(
        signature, in_spec=_make_saveable(signature.in_spec), out_spec=_make_saveable(signature.out_spec)
    )
    plain._module_call_graph = [replace(whole, signature=signature), *parts]
    plain._example_inputs = _make_plain(program.example_inputs)
    return plain


def import_program(
    program: ExportedProgram, folder: Path, *, for_training: bool = False, decomposing: Collection[str] = ()
) -> _native.Module:
    """The result maps a file that this writes in `folder`."""

    def load(version: ExportedProgram) -> _native.Module:
        path = folder / f"model{len(list(folder.iterdir()))}.pt2"
        try:
            # Its warnings are about how PyTorch would load the file.
            with quietly():
                torch.export.save(_without_named_tuples(version), path)
        except Exception as error:
            raise Error(f"torch.export cannot save the model: {error}") from error
        return load_module(path)

    # A decomposition comes first, since gradients pass through it.
    module = decompose_missing(program, load, decomposing)
    if (missing := find_missing(module)) and (version := precompute(program, missing, for_training=for_training)):
        return decompose_missing(version, load)
    return module
