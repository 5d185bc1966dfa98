"""What the compiler folds, or has folded, that training must allow for."""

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


def find_weight_sources(graph: Graph) -> set[Value]:
    """The weights, and all that they are computed from."""
    sources: set[Value] = set()
    for op in reversed(graph.body.ops):
        if op.attributes.get("is_weight") or not sources.isdisjoint(op.results):
            sources.update(op.operands)
    return sources


def find_partly_folded(imported: Graph, prepared: Graph) -> set[str]:
    """The names of the stored tensors that preparing took readers from, and so may have made other constants of."""
    before, after = _count_readers_of_stored(imported), _count_readers_of_stored(prepared)
    # Training changes the statistics of a batch norm, wherever the compiler has moved it.
    return {name for name, readers in after.items() if readers != before.get(name) and "batch_norm" not in readers}


def _count_readers_of_stored(graph: Graph) -> dict[str, Counter[str]]:
    """Observers are looked through. Sizes do not count, since they are gone by the time of the compile."""
    names: dict[Value, str] = {}
    counts = defaultdict[str, Counter[str]](Counter)
    for op in graph.body.walk():
        if op.name == "parameter":
            names[op.results[0]] = op.attributes["name"]
        elif op.name == "observe" and op.operands[0] in names:
            names[op.results[0]] = names[op.operands[0]]
    reads = [("return", value) for value in graph.body.results]
    for op in graph.body.walk():
        if op.name not in ("observe", "sym_size"):
            reads += [(op.name, x) for x in (*op.operands, *(x for region in op.regions for x in region.results))]
    for reader, value in reads:
        if value in names:
            counts[names[value]][reader] += 1
    return counts


def find_folded_norms(graph: Graph) -> dict[Op, FoldedNorm]:
    """By the observer of the weight."""
    producers = graph.producers

    def computation(value: Value) -> Block:
        needed, pending = set(), [value]
        while pending:
            if (op := producers[pending.pop()]) not in needed:
                needed.add(op)
                pending += op.operands
        return Block((), tuple(sorted(needed, key=lambda op: op.results[0].number)), (value,))

    folded = {}
    for norm in graph.find("batch_norm"):
        if norm.attributes["folds_into_weight"]:
            x, _, variance, *gains = norm.operands
            layer = producers[x]
            folded[producers[layer.operands[1]]] = FoldedNorm(
                computation(variance),
                computation(gains[0]) if norm.attributes["operandSegmentSizes"][3] else None,
                norm.attributes["eps"],
                layer.attributes["groups"] if "transposed" in layer.attributes else 0,
            )
    return folded
