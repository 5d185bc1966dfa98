"""Replaces the operators that the importer lacks by PyTorch's own decompositions of them.

`run_decompositions` would trace the whole program again, which renames the nodes that rules select and turns a training
batch norm into writes to buffers. So only the nodes in question are traced, and spliced in.
"""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Collection, Iterator
from typing import Any

import torch
from torch import fx
from torch._decomp import decomposition_table
from torch._guards import detect_fake_mode
from torch.export import ExportedProgram
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from . import _native
from ._messages import logger
from ._module import describe

_MAX_DEPTH = 8
_PLACE_KEYS = ("nn_module_stack", "stack_trace", "torch_fn")

# The name and operator of the user's node that each new node stands for.
Origins = dict[str, tuple[str, str]]


def decompose_missing(
    program: ExportedProgram, load: Callable[[ExportedProgram], _native.Module], also: Collection[str] = ()
) -> _native.Module:
    """Imports `program` through `load`, and leaves it as it is. The operators of `also` count as missing."""
    original = load(program)
    wanted = find_missing(original) | find_calls(program, also)
    while wanted:
        version, missing = copy_program(program), wanted
        origins: Origins = {}
        module = original
        for _ in range(_MAX_DEPTH):
            nodes = [(node, key) for node in list_nodes(version) for key in keys_of(node) & missing]
            if not sum(_splice(node, origins.get(key[0], key), origins) for node, key in nodes):
                break
            module = load(version)
            left = find_missing(module) | find_calls(version, also)
            missing = {node for node in left if origins.get(node[0], node) in wanted}
        if not missing:
            module.rename_nodes(origins)
            return module
        # These stay as the user wrote them, for the error to name.
        wanted = wanted - {origins.get(node[0], node) for node in missing}
    return original


def find_missing(module: _native.Module) -> set[tuple[str, str]]:
    return {(op.node.name, op.node.operator) for op in describe(module).find("opaque")}


def find_calls(program: ExportedProgram, operators: Collection[str]) -> set[tuple[str, str]]:
    """`operators` are ATen's, without overloads."""
    calls = (node for node in list_nodes(program) if isinstance(node.target, torch._ops.OpOverload))
    return {(node.name, str(node.target)) for node in calls if str(node.target).split(".")[1] in operators}


def keys_of(node: fx.Node) -> set[tuple[str, str]]:
    """What `find_missing` may call `node`. The files of older versions of PyTorch name it after its first result."""
    firsts = [user.name for user in node.users if user.target is operator.getitem and user.args[1] == 0]
    return {(name, str(node.target)) for name in (node.name, f"{node.name}_unused_0", *firsts)}


def copy_program(program: ExportedProgram) -> ExportedProgram:
    """Shares the weights."""
    version = copy.copy(program)
    version._graph_module = copy.deepcopy(program.graph_module)
    # A copy renames nodes such as `input`, which the signature refers to.
    for old, new in zip(list_nodes(program), list_nodes(version), strict=True):
        new.name = old.name
    return version


def list_nodes(program: ExportedProgram) -> Iterator[fx.Node]:
    for module in program.graph_module.modules():
        if isinstance(module, fx.GraphModule):
            yield from module.graph.nodes


def _find_decomposition(target: Any) -> Callable[..., Any] | None:
    if not isinstance(target, torch._ops.OpOverload):
        return None
    if target._can_decompose():
        return target.decompose
    return decomposition_table.get(target)


def _trace(node: fx.Node) -> tuple[fx.Graph, list[fx.Node]] | None:
    """The decomposition of `node`, and the nodes that its placeholders stand for."""
    function = _find_decomposition(node.target)
    if function is None:
        return None
    leaves, structure = tree_flatten((node.args, node.kwargs))
    operands = node.all_input_nodes
    values = [operand.meta["val"] for operand in operands]

    def run(*arguments: Any) -> list[Any]:
        given = dict(zip(operands, arguments, strict=True))
        args, kwargs = tree_unflatten([given[x] if isinstance(x, fx.Node) else x for x in leaves], structure)
        return tree_leaves(function(*args, **kwargs))

    try:
        with detect_fake_mode([node.meta["val"], values]) or torch.no_grad():
            graph = make_fx(run)(*values).graph
    except Exception as error:
        logger.debug("PyTorch cannot decompose %s: %s", node.target, error)
        return None
    graph.eliminate_dead_code()
    # A tensor constant would need a place in the program's signature.
    return None if any(new.op == "get_attr" or new.target == node.target for new in graph.nodes) else (graph, operands)


def _splice(node: fx.Node, origin: tuple[str, str], origins: Origins) -> bool:
    traced = _trace(node)
    if traced is None:
        return False
    decomposition, operands = traced
    graph = node.graph
    copies = dict(zip(decomposition.find_nodes(op="placeholder"), operands, strict=True))
    with graph.inserting_before(node):
        for step in decomposition.nodes:
            if step.op == "call_function":
                args, kwargs = fx.map_arg((step.args, step.kwargs), copies.__getitem__)
                name = f"{origin[0]}_part{len(origins)}"
                new = copies[step] = graph.create_node(step.op, step.target, args, kwargs, name)
                new.meta = {"val": step.meta.get("val")} | {k: node.meta[k] for k in _PLACE_KEYS if k in node.meta}
                origins[new.name] = origin

    results: Any = fx.map_arg(decomposition.output_node().args[0], copies.__getitem__)
    if isinstance(node.meta["val"], tuple | list):
        picks = [user for user in node.users if user.target is operator.getitem]
        replaced = [(pick, results[pick.args[1]]) for pick in picks]
    else:
        replaced = [(node, results[0])]
    for old, result in replaced:
        # The node stays, since the program's signature may hold its name.
        old.target, old.args, old.kwargs = torch.ops.aten.alias.default, (result,), {}
        origins[old.name] = origin
    if isinstance(node.meta["val"], tuple | list):
        graph.erase_node(node)
    return True
