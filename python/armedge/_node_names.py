"""Gives the nodes of an export for training the names that they have in a compile.

A name is an operator's and a counter. With a dynamic batch or in training mode, an export has more nodes, such as
products of sizes, and so counts otherwise.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Hashable

import torch
from torch import Tensor, fx
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument
from torch.utils._pytree import tree_leaves

from ._decompose import list_nodes


def _is_idle_slice(node: fx.Node) -> bool:
    """A static export leaves out most slices that take everything."""
    if node.target is not torch.ops.aten.slice.Tensor:
        return False
    return str(node.meta["val"].shape) == str(node.all_input_nodes[0].meta["val"].shape)


def _group_by_call(program: ExportedProgram) -> dict[Hashable, list[fx.Node]]:
    """The nodes that compute tensors, by their operator and the place in the model that calls it."""
    groups = defaultdict[Hashable, list[fx.Node]](list)
    for node in list_nodes(program):
        has_tensor = any(isinstance(leaf, Tensor) for leaf in tree_leaves(node.meta.get("val")))
        if node.op == "call_function" and has_tensor and not _is_idle_slice(node):
            modules = tuple(path for path, _ in node.meta.get("nn_module_stack", {}).values())
            groups[node.target, modules, node.meta.get("stack_trace")].append(node)
    return groups


def match_names(program: ExportedProgram, deployed: ExportedProgram) -> dict[fx.Node, str]:
    """The new name of each node of `program` that needs one."""
    wanted = _group_by_call(deployed)
    names = {
        node: twin.name
        for call, nodes in _group_by_call(program).items()
        for node, twin in zip(nodes, wanted.get(call, ()), strict=False)
    }
    # A node that only training has must not answer to the name of another.
    taken = {node.name for node in list_nodes(deployed)}
    for node in list_nodes(program):
        if node.op == "call_function" and node not in names and node.name in taken:
            names[node] = f"{node.name}_in_training"
    return {node: name for node, name in names.items() if name != node.name}


def rename(program: ExportedProgram, names: dict[fx.Node, str]) -> None:
    outputs = {node.name: name for node, name in names.items() if node.graph is program.graph}
    # Two outputs may share one argument.
    for argument in {id(spec.arg): spec.arg for spec in program.graph_signature.output_specs}.values():
        if not isinstance(argument, ConstantArgument):
            argument.name = outputs.get(argument.name, argument.name)
    for node, name in names.items():
        node.name = name


def are_former_names(named: Collection[str], program: ExportedProgram, deployed: ExportedProgram) -> bool:
    """Whether rules that name these nodes can only have been written for `program` as it is exported."""
    former, present = ({node.name for node in list_nodes(x)}.intersection(named) for x in (program, deployed))
    return former > present
