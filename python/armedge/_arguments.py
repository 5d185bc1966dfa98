"""Matches the arguments of `forward` to the flat inputs of a graph. Needs no PyTorch."""

from __future__ import annotations

import dataclasses
import itertools
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._graph import Array, Port
from ._messages import Error

# The arguments of `forward` that are no tensors, in order, by the names that the export gave them.
Constants = Mapping[str, Any]

PerChannel = float | Sequence[float] | Array


def is_torch(value: object, class_name: str) -> bool:
    """Whether `value` is an instance of a class such as "nn.Module", without importing PyTorch."""
    found: Any = sys.modules.get("torch")
    if found is None:
        return False
    for part in class_name.split("."):
        found = getattr(found, part)
    return isinstance(value, found)


def is_array(value: object) -> bool:
    return hasattr(value, "__array__") and hasattr(value, "shape")


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """What nested containers hold, each with the suffix that `torch.export` adds to its name."""
    if isinstance(value, Mapping):
        items = list(value.items())
    elif isinstance(value, tuple | list):
        items = list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    elif dataclasses.is_dataclass(value):
        items = [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    else:
        yield path, value
        return
    for key, item in items:
        yield from leaves(item, f"{path}_{key}")


def arrays_in(value: Any) -> list[tuple[str, Any]]:
    return [(path, leaf) for path, leaf in leaves(value) if is_array(leaf)]


def _simplify(name: str) -> str:
    return re.sub("[^a-z0-9]+", "_", name.lower()).strip("_")


def find_port(path: str, ports: Sequence[Port]) -> Port | None:
    """The port named `path`, or else the only one whose name ends so."""
    path = _simplify(path)
    exact = [port for port in ports if _simplify(port.name) == path]
    found = exact or [port for port in ports if _simplify(port.name).endswith(f"_{path}")]
    return found[0] if len(found) == 1 else None


def describe_ports(ports: Sequence[Port]) -> str:
    return ", ".join(port.name for port in ports)


def bind(
    ports: Sequence[Port], args: Sequence[Any], kwargs: Mapping[str, Any], constants: Constants | None
) -> list[Any]:
    """One array or tensor for each port. `constants` are the other arguments that the export fixed, if known."""
    given: dict[Port, Any] = {}
    for argument in args:
        arrays = arrays_in(argument)
        slots = ports[len(given) : len(given) + len(arrays)]
        if len(slots) < len(arrays):
            raise Error(f"got more tensors than the model has inputs ({describe_ports(ports)})")
        # The keys of a dict may come in another order than the example's.
        named = [port for path, _ in arrays if (port := find_port(path, slots))]
        given.update(zip(named if len(set(named)) == len(slots) else slots, (x for _, x in arrays), strict=True))
    for path, array in arrays_in(kwargs):
        # The export numbers a name that Python or PyTorch has taken, such as `input`.
        free = [port for port in ports if port not in given]
        port = find_port(path, free) or find_port(f"{path}_1", free)
        if port is None:
            raise Error(f"'{path[1:]}' is repeated, or none of the model's inputs ({describe_ports(ports)})")
        given[port] = array
    if missing := [port for port in ports if port not in given]:
        raise Error(f"got no tensor for {describe_ports(missing)}; pass a tensor or a NumPy array for each input")

    if constants is not None:
        _check_constants(args, kwargs, constants)
    return [given[port] for port in ports]


def _check_constants(args: Sequence[Any], kwargs: Mapping[str, Any], constants: Constants) -> None:
    """Each must equal the example's of its name, or else the next one in order."""
    free = {_simplify(name): value for name, value in constants.items() if value is not None}
    for path, leaf in [*leaves(kwargs), *leaves(args)]:
        if leaf is None or is_array(leaf):
            continue
        name = _simplify(path).lstrip("0123456789_")
        key = next(itertools.chain({name} & free.keys(), (key for key in free if key.endswith(f"_{name}")), free), None)
        if key is None or free.pop(key) != leaf:
            raise Error(
                f"the argument {leaf!r} is not the example's, and the export fixed all but the tensors; "
                "compile again with this value, or pass it as a tensor"
            )


def to_numpy(value: Any) -> Array:
    if is_torch(value, "Tensor"):
        # NumPy lacks some of PyTorch's floats.
        value = (value.float() if value.is_floating_point() else value).numpy(force=True)
    return np.asarray(value)


def format_per_channel(value: PerChannel | Mapping[str, PerChannel] | None, option: str) -> list[str]:
    """The entries of a flag such as --input-mean."""
    if isinstance(value, Mapping):
        return [f"{name}={entry}" for name, own in value.items() for entry in format_per_channel(own, option)]
    if value is None:
        return []
    try:
        return [",".join(str(float(number)) for number in to_numpy(value).ravel())]
    except (TypeError, ValueError):
        raise Error(f"{option} takes one number, or one for each channel, but got {value!r}") from None


def format_input_value(name: str, value: Any) -> str:
    """An entry of --input-value."""
    try:
        array = to_numpy(value)
    except (TypeError, ValueError):
        array = None
    if array is None or array.dtype.kind not in "biuf":
        raise Error(f"input_values takes a number, a bool or an array for each input, but got {value!r} for '{name}'")
    numbers = array.ravel().tolist()
    return f"{name}={','.join(str(int(x) if float(x).is_integer() else x) for x in numbers)}"


def convert(array: Array, port: Port) -> Array:
    """`array` in the port's dtype, provided that nothing but precision is lost."""
    if array.dtype.kind not in "biuf":
        raise Error(f"input '{port.name}' takes real numbers, but got an array of {array.dtype}")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise Error(f"a value for input '{port.name}' is NaN; remove or repair it")
    with np.errstate(invalid="ignore"):
        converted = array.astype(port.dtype, order="C", copy=False)
    if converted.dtype.kind != "f" and not np.array_equal(converted, array):
        raise Error(f"input '{port.name}' is {port.dtype}, which cannot hold the given {array.dtype} values")
    return converted


def format_shape(shape: Sequence[int | None]) -> str:
    return "[" + ", ".join("?" if size is None else str(size) for size in shape) + "]"


def shape_error(shape: Sequence[int], port: Port, what: str = "an array") -> Error:
    item = port.shape[1:]
    channels_last = len(item) > 1 and tuple(shape[-len(item) :]) == (*item[1:], item[0]) != item
    return Error(
        f"{what} of shape {format_shape(shape)} does not fit input '{port.name}' of shape {format_shape(port.shape)}"
        + ("; it seems to be channels-last, but must be in PyTorch's order" if channels_last else "")
    )
