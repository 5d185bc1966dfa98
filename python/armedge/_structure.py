"""What training needs to know about the shape of a graph."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass

from ._graph import Block, Graph, Op, Value


@dataclass(frozen=True)
class FoldedNorm:
    """A batch norm that the compile will fold into the weight before it. The blocks compute its operands."""

    variance: Block
    weight: Block | None
    eps: float
    transposed_groups: int
    """0 unless the weight is that of a transposed convolution."""


def find_stored_values(graph: Graph) -> set[Value]:
    """The values that depend on no input."""
    stored: set[Value] = set()
    for op in graph.body.walk():
        if op.name != "dropout" and stored.issuperset(op.operands):
            stored.update(op.results)
    return stored


def find_weights(graph: Graph) -> set[Value]:
    """The stored values that convolutions and linear layers multiply by."""
    return {op.operands[1] for op in graph.body.walk() if op.name in ("conv", "linear")} & find_stored_values(graph)


def find_weight_sources(graph: Graph) -> set[Value]:
    """The weights, and all that they are computed from."""
    sources = find_weights(graph)
    for op in reversed(list(graph.body.walk())):
        if not sources.isdisjoint(op.results):
            sources.update(op.operands)
    return sources


def root_name(observer: Op) -> str:
    """The same for all observers that share one type."""
    name: str = observer.attributes.get("shares") or observer.attributes["name"]
    return name


def find_producers(graph: Graph) -> dict[Value, Op]:
    return {value: op for op in graph.body.walk() for value in op.results}


def find_readers(graph: Graph) -> defaultdict[Value, list[Op | None]]:
    """One for each use of the elements: sizes are gone by the time of the compile. None stands for the caller."""
    readers = defaultdict[Value, list[Op | None]](list)
    for value in graph.body.results:
        readers[value].append(None)
    for op in graph.body.walk():
        if op.name != "sym_size":
            for value in [*op.operands, *(value for region in op.regions for value in region.results)]:
                readers[value].append(op)
    return readers


def find_partly_folded(imported: Graph, prepared: Graph) -> set[str]:
    """The names of the stored tensors that preparing took readers from, and so may have made other constants of."""
    before, after = _count_readers_of_stored(imported), _count_readers_of_stored(prepared)
    # Training changes the statistics of a batch norm, wherever the compiler has moved it.
    return {name for name, readers in after.items() if readers != before.get(name) and "batch_norm" not in readers}


def _count_readers_of_stored(graph: Graph) -> dict[str, Counter[str]]:
    readers = find_readers(graph)
    counts = defaultdict[str, Counter[str]](Counter)
    for op in graph.find("parameter"):
        pending = list(readers[op.results[0]])
        while pending:
            reader = pending.pop()
            if reader and reader.name == "observe":
                pending += readers[reader.results[0]]
            else:
                counts[op.attributes["name"]][reader.name if reader else "return"] += 1
    return counts


def find_folded_norms(graph: Graph) -> dict[Op, FoldedNorm]:
    """By the observer of the weight."""
    producers, readers, stored = find_producers(graph), find_readers(graph), find_stored_values(graph)

    def computation(value: Value) -> Block:
        needed, pending = set(), [value]
        while pending:
            if (op := producers[pending.pop()]) not in needed:
                needed.add(op)
                pending += op.operands
        return Block((), tuple(sorted(needed, key=lambda op: op.results[0].number)), (value,))

    folded = {}
    for norm in graph.find("batch_norm"):
        x, *coefficients = norm.operands
        layer = producers.get(x)
        if layer is None or len(readers[x]) != 1 or not stored.issuperset([*coefficients, *layer.operands[1:]]):
            continue
        if layer.name != "conv" and (layer.name != "linear" or len(x.shape or ()) != 2):
            continue
        observer = producers[layer.operands[1]]
        if observer.name == "observe":
            has_weight = norm.attributes["operandSegmentSizes"][3]
            folded[observer] = FoldedNorm(
                computation(coefficients[1]),
                computation(coefficients[2]) if has_weight else None,
                norm.attributes["eps"],
                layer.attributes["groups"] if "transposed" in layer.attributes else 0,
            )
    return folded
