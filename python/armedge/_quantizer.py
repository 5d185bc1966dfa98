"""Rules for the quantizer. They become the text that `--quant-config` reads."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _native
from ._graph import Graph, Node
from ._messages import Error, call, warn


@dataclass(frozen=True)
class _Rule:
    selector: str
    names: Sequence[str]
    scheme: str
    predicate: Callable[[Node], object] | None = None

    def text(self, names: Sequence[str] = ()) -> str:
        return " ".join([self.selector, *map(_quote, names or self.names), "=", self.scheme])


class Quantizer:
    """Chooses how each layer is quantized. The last rule that matches wins; the global one yields to all others.

    A scheme is "int8", "a16w8", "a8w4" or the like, or None to leave the layer in float, on the CPU. Without
    `per_channel`, each weight has one scale. Each method takes one name or several, and returns the quantizer.
    The global scheme may also be "auto", for the compiler's choice. "sparse", alone or after a scheme, prunes weights
    to two of four for the Ethos-U85.
    """

    __module__ = "armedge"

    def __init__(self, scheme: str | None = "auto", *, per_channel: bool = True) -> None:
        self._rules: list[_Rule] = []
        self.set_global(scheme, per_channel=per_channel)

    def set_global(self, scheme: str | None, *, per_channel: bool = True) -> Quantizer:
        """For whatever no other rule matches."""
        self._rules = [rule for rule in self._rules if rule.selector != "global"]
        if scheme != "auto" or not per_channel:
            self._rules.insert(0, _Rule("global", (), _scheme("int8" if scheme == "auto" else scheme, per_channel)))
        return self

    def set_module_type(
        self, types: type | str | Iterable[type | str], scheme: str | None, *, per_channel: bool = True
    ) -> Quantizer:
        """For all that runs inside modules of exactly this class, such as `nn.Linear`."""
        return self._add("module-type", _names(types, _class_name), scheme, per_channel)

    def set_module_name(self, names: str | Iterable[str], scheme: str | None, *, per_channel: bool = True) -> Quantizer:
        """For all that runs inside the module of this path, such as "blocks.*.attention"."""
        return self._add("module", _names(names, _plain_name), scheme, per_channel)

    def set_node_name(self, names: str | Iterable[str], scheme: str | None, *, per_channel: bool = True) -> Quantizer:
        """For a node of the exported graph, such as "add_3"."""
        return self._add("node", _names(names, _plain_name), scheme, per_channel)

    def set_operator(self, operators: Any, scheme: str | None, *, per_channel: bool = True) -> Quantizer:
        """For calls of an operator, such as `torch.ops.aten.div.Tensor`, `torch.ops.aten.div` or "div"."""
        return self._add("operator", _names(operators, _operator_name), scheme, per_channel)

    def set_weight_name(self, names: str | Iterable[str], scheme: str | None, *, per_channel: bool = True) -> Quantizer:
        """For the products with the parameter of this name, such as "lstm.weight_hh_l0"."""
        return self._add("weight", _names(names, _plain_name), scheme, per_channel)

    def set_io(self, scheme: str | None, *, names: str | Iterable[str] | None = None) -> Quantizer:
        """For the model's inputs and outputs: those with these `names`, or all."""
        return self._add("io", () if names is None else _names(names, _plain_name), scheme, per_channel=True)

    def set_predicate(
        self, predicate: Callable[[Node], object], scheme: str | None, *, per_channel: bool = True
    ) -> Quantizer:
        """For the nodes of the exported graph for which `predicate` is true."""
        if not callable(predicate):
            raise Error(f"a predicate must be a function of a Node, not {type(predicate).__name__}")
        self._rules.append(_Rule("node", (), _scheme(scheme, per_channel), predicate))
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the rules as a file for `--quant-config`."""
        if any(rule.predicate for rule in self._rules):
            raise Error("a file cannot hold a predicate; name its nodes with set_node_name")
        call(_native.save_rules, Path(path), "".join(f"{rule.text()}\n" for rule in self._rules))

    def __repr__(self) -> str:
        rules = (rule.text(["(predicate)"] if rule.predicate else ()) for rule in self._rules)
        return f"<armedge.Quantizer: {'; '.join(rules)}>"

    def _add(self, selector: str, names: Sequence[str], scheme: str | None, per_channel: bool) -> Quantizer:
        self._rules.append(_Rule(selector, names, _scheme(scheme, per_channel)))
        return self

    def _lines(self, graph: Graph | None) -> list[str]:
        """The rules, with each predicate replaced by the nodes of `graph` that it accepts."""
        nodes = graph.nodes() if graph else []
        lines = []
        for rule in self._rules:
            names = [node.name for node in nodes if rule.predicate(node)] if rule.predicate else rule.names
            if names or not rule.predicate:
                lines.append(rule.text(names))
            else:
                warn(f"the predicate of the rule for {rule.scheme} matches nothing in the model")
        return lines


def _scheme(scheme: str | None, per_channel: bool) -> str:
    if scheme is None or scheme == "float":
        return "float"
    return call(_native.canonical_scheme, f"{scheme}" if per_channel else f"{scheme} per-tensor")


def _names(selection: Any, name_of: Callable[[Any], str]) -> list[str]:
    is_single = isinstance(selection, str | type) or callable(selection) or not isinstance(selection, Iterable)
    names = [name_of(item) for item in ([selection] if is_single else selection)]
    if not names:
        raise Error("a rule needs at least one name")
    return names


def _plain_name(name: object) -> str:
    if not isinstance(name, str):
        raise Error(f"a name must be a string, not {type(name).__name__}")
    return name


def _class_name(cls: object) -> str:
    return f"{cls.__module__}.{cls.__qualname__}" if isinstance(cls, type) else _plain_name(cls)


def _operator_name(operator: object) -> str:
    if isinstance(operator, str) or type(operator).__name__.endswith(("OpOverload", "OpOverloadPacket")):
        return str(operator)
    raise Error(f"an operator must be a name or one of torch.ops, such as torch.ops.aten.add, not {operator!r}")


def _quote(name: str) -> str:
    return name if re.fullmatch(r"[\w.*()<>-]+", name) else json.dumps(name)
