"""Notices the Python numbers that `forward` changes, which an export takes for constants."""

from __future__ import annotations

import contextlib
import inspect
import numbers
from collections import deque
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ._messages import warn

_MOST_NAMES = 4
# A model may hold a whole data set or a trainer, whose insides are not its own.
_MOST_DEPTH, _MOST_ITEMS = 4, 4096
_MODULE_KEYS = set(vars(nn.Module()))


class _Place(NamedTuple):
    """Where a number lies, or a tuple, list or array of them."""

    holder: Any
    key: Any
    value: Any
    items: Any
    """A copy of `value` that can be compared with another."""


def _freeze(value: Any) -> Any:
    """None unless `value` is a number, or holds nothing else."""
    if isinstance(value, numbers.Number | np.bool_):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.size <= _MOST_ITEMS:
        return value.copy()
    if isinstance(value, tuple | list | deque) and len(value) <= _MOST_ITEMS:
        return list(value) if all(isinstance(item, numbers.Number) for item in value) else None
    return None


def _attributes(owner: Any) -> dict[str, Any]:
    """`self.count += 1` may start from an attribute of the class."""
    inherited = (vars(cls) for cls in reversed(type(owner).__mro__) if cls not in nn.Module.__mro__)
    found = {key: x for of in inherited for key, x in of.items() if isinstance(x, numbers.Number)} | vars(owner)
    return {key: x for key, x in found.items() if key not in _MODULE_KEYS and not key.startswith("__")}


def _find_places(model: nn.Module) -> dict[str, _Place]:
    places: dict[str, _Place] = {}
    seen: set[int] = set()

    def visit(path: str, holder: Any, key: Any, value: Any, depth: int) -> None:
        if (items := _freeze(value)) is not None:
            places[path] = _Place(holder, key, value, items)
            return
        if depth > _MOST_DEPTH or id(value) in seen or isinstance(value, nn.Module | Tensor | ModuleType | type):
            return
        seen.add(id(value))
        if isinstance(value, dict | tuple | list | deque):
            entries = value.items() if isinstance(value, dict) else enumerate(value)
            for index, item in entries if len(value) <= _MOST_ITEMS else ():
                visit(f"{path}[{index!r}]", value, index, item, depth + 1)
        elif isinstance(getattr(value, "__dict__", None), dict):
            visit_attributes(path, value, depth + 1)

    def visit_attributes(path: str, owner: Any, depth: int) -> None:
        for key, value in _attributes(owner).items():
            visit(f"{path}.{key}", vars(owner), key, value, depth)

    for name, module in model.named_modules():
        visit_attributes(f"self.{name}".rstrip("."), module, 0)
        forward = inspect.unwrap(type(module).forward)
        for key in forward.__code__.co_names if inspect.isfunction(forward) else ():
            if isinstance(value := forward.__globals__.get(key), numbers.Number):
                visit(key, forward.__globals__, key, value, 0)
    return places


def _differ(old: Any, new: Any) -> bool:
    if isinstance(old, np.ndarray) or isinstance(new, np.ndarray):
        return not np.array_equal(old, new, equal_nan=True)
    return bool(old is not new and old != new)


def _restore(place: _Place) -> None:
    holder, key, value, items = place
    if _differ(items, _freeze(value)):
        if isinstance(value, np.ndarray):
            value[...] = items
        else:
            value.clear()
            value.extend(items)
    is_present = key in holder if isinstance(holder, dict) else key < len(holder)
    if is_present and holder[key] is not value and not isinstance(holder, tuple):
        holder[key] = value


@contextlib.contextmanager
def keeping_numbers(model: nn.Module) -> Iterator[Callable[[], list[str]]]:
    """Puts the numbers back afterwards. The function that it yields names those that have changed so far."""
    before = _find_places(model)

    def find_changed() -> list[str]:
        now = _find_places(model)
        return [path for path, old in before.items() if path in now and _differ(old.items, now[path].items)]

    try:
        yield find_changed
    finally:
        for place in before.values():
            _restore(place)


@contextlib.contextmanager
def warning_of_changed_numbers(model: nn.Module) -> Iterator[None]:
    """An export undoes most changes before it returns, so a hook looks for them."""
    changed: list[str] = []
    with keeping_numbers(model) as find_changed, contextlib.ExitStack() as hooks:
        if not isinstance(model, torch.jit.ScriptModule):
            hooks.enter_context(model.register_forward_hook(lambda *_: changed.extend(find_changed())))
        yield
    if names := list(dict.fromkeys(changed)):
        more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
        warn(
            f"forward changes {', '.join(names[:_MOST_NAMES])}{more}, but the export keeps a Python number as it was, "
            "so the next inference will not see that; if it is state, make it a tensor and use register_buffer"
        )
