"""Computes in PyTorch the operators that the importer lacks, where they read only stored tensors and constants."""

from __future__ import annotations

import dataclasses
import operator
from collections.abc import Collection, Iterable
from typing import Any

import torch
from torch import Tensor, fx
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, TensorArgument
from torch.utils._pytree import tree_leaves, tree_map_only

from ._decompose import copy_program, keys_of
from ._messages import Error, logger

_STORED = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)


def precompute(
    program: ExportedProgram, missing: Collection[tuple[str, str]], *, for_training: bool
) -> ExportedProgram | None:
    """A copy of `program` with such nodes among `missing` replaced by constants, or None if it has none."""
    version = copy_program(program)
    wanted = [node for node in version.graph.nodes if any(keys_of(part) & {*missing} for part in _parts(node))]
    specs = {spec.arg.name: spec for spec in program.graph_signature.input_specs}
    stored = {name: str(spec.target) for name, spec in specs.items() if spec.kind in _STORED}
    wanted = [node for node in wanted if _find_placeholders(node) <= stored.keys()]
    if not wanted:
        return None

    tensors = {**program.state_dict, **program.constants}
    state = {spec.target for spec in program.graph_signature.output_specs}
    while True:
        run = _Run(version.graph_module, {name: tensors[key] for name, key in stored.items() if key not in state})
        results = run.compute(wanted)
        # What a model writes is state, also for the nodes before the write.
        if not (written := {stored[name] for name in run.list_written()}):
            break
        state |= written

    results = {node: value for node, value in results.items() if all(map(_can_store, tree_leaves(value)))}
    for node in results if for_training else ():
        if trained := [stored[name] for name in run.sources[node] if tensors[stored[name]].requires_grad]:
            raise Error(
                f"{node.target} is computed once, so training cannot change '{min(trained)}'; freeze that with "
                "requires_grad_(False), or store the result as the weight, as remove_parametrizations does"
            )
    version._graph_signature = dataclasses.replace(program.graph_signature, input_specs=list(specs.values()))
    version._constants = dict(program.constants)
    for node, value in results.items():
        _replace(version, node, value)
    return version if results else None


def _parts(node: fx.Node) -> list[fx.Node]:
    """`node`, and the nodes of the graphs that it runs."""
    parts = [node]
    for operand in node.all_input_nodes:
        if operand.op == "get_attr":
            inner = getattr(node.graph.owning_module, str(operand.target), None)
            for each in inner.graph.nodes if isinstance(inner, fx.GraphModule) else ():
                parts += _parts(each)
    return parts


def _find_placeholders(node: fx.Node) -> set[str]:
    seen, pending = {node}, [node]
    while pending:
        new = {*pending.pop().all_input_nodes} - seen
        seen |= new
        pending += new
    return {each.name for each in seen if each.op == "placeholder"}


def _can_store(value: Any) -> bool:
    return isinstance(value, Tensor) and value.layout == torch.strided and not value.is_complex()


def _is_random(node: fx.Node) -> bool:
    return any(torch.Tag.nondeterministic_seeded in getattr(part.target, "tags", ()) for part in _parts(node))


def _list_overwritten(node: fx.Node) -> list[fx.Node]:
    schemas = [part.target._schema for part in _parts(node) if isinstance(part.target, torch._ops.OpOverload)]
    if not any(schema.is_mutable for schema in schemas):
        return []
    if not isinstance(node.target, torch._ops.OpOverload):
        return node.all_input_nodes
    arguments = node.target._schema.arguments
    given = {**dict(zip((each.name for each in arguments), node.args, strict=False)), **node.kwargs}
    written = [given.get(each.name) for each in arguments if each.alias_info and each.alias_info.is_write]
    return [leaf for leaf in tree_leaves(written) if isinstance(leaf, fx.Node)]


class _Run(fx.Interpreter):
    """Runs the nodes that need no input, in their order, so that each sees the writes before it."""

    def __init__(self, module: fx.GraphModule, stored: dict[str, Tensor]) -> None:
        super().__init__(module, garbage_collect_values=False)
        self.stored = {name: tensor.detach().clone() for name, tensor in stored.items()}
        self.sources: dict[fx.Node, set[str]] = {}
        """The stored tensors that each value follows from."""
        self.written: set[int] = set()
        """The memory that any node has written."""

    @torch.no_grad()
    def compute(self, wanted: Collection[fx.Node]) -> dict[fx.Node, Any]:
        results = {}
        for node in self.graph.nodes:
            memory = self._find_memory(_list_overwritten(node))
            self.written |= memory
            aliases = [each for each in self.env if memory and memory & self._find_memory([each])]
            is_known = self._try(node)
            if is_known and node in wanted and not memory:
                results[node] = tree_map_only(Tensor, Tensor.clone, self.env[node])
            for alias in aliases:
                if is_known:
                    self.sources[alias] = self.sources[alias] | self.sources[node]
                else:
                    del self.env[alias]
        return results

    def list_written(self) -> list[str]:
        return [name for name, tensor in self.stored.items() if _address(tensor) in self.written]

    def _try(self, node: fx.Node) -> bool:
        operands = node.all_input_nodes
        if node.op == "placeholder" and node.name in self.stored:
            self.env[node], self.sources[node] = self.stored[node.name], {node.name}
        elif node.op in ("call_function", "get_attr") and all(x in self.env for x in operands) and not _is_random(node):
            try:
                self.env[node] = self.run_node(node)
            except Exception as error:
                logger.debug("PyTorch cannot compute %s ahead of time: %s", node.target, error)
            self.sources[node] = set().union(*(self.sources[operand] for operand in operands))
        return node in self.env

    def _find_memory(self, nodes: Iterable[fx.Node]) -> set[int]:
        leaves = tree_leaves([self.env.get(node) for node in nodes])
        return {_address(leaf) for leaf in leaves if isinstance(leaf, Tensor)} - {0}


def _address(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0


def _replace(program: ExportedProgram, node: fx.Node, value: Any) -> None:
    graph = program.graph
    picks = [(node, value)]
    if not isinstance(value, Tensor):
        picks = [(user, value[user.args[1]]) for user in node.users if user.target is operator.getitem]
    for old, tensor in picks:
        # Stored tensors come before the user's inputs.
        specs = program.graph_signature.input_specs
        place = 1 + max((index for index, spec in enumerate(specs) if spec.kind in _STORED), default=-1)
        with graph.inserting_before(list(graph.nodes)[place]):
            constant = graph.placeholder(f"{old.name}_result")
        fake = old.meta["val"].fake_mode
        constant.meta["val"] = fake.from_tensor(tensor, static_shapes=True)
        specs.insert(place, InputSpec(InputKind.CONSTANT_TENSOR, TensorArgument(constant.name), constant.name))
        program.constants[constant.name] = tensor
        # The node stays, since the signature may hold its name, and gives a copy, which the model may write to.
        old.target, old.args, old.kwargs = torch.ops.aten.clone.default, (constant,), {}
    if not isinstance(value, Tensor):
        graph.erase_node(node)
