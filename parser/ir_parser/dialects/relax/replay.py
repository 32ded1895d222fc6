"""What one step did to a function's graph, so that a later parse can do it again."""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from ir_parser.ir.expr import Var
from ir_parser.ir.relax import Operand, VarBinding
from ir_parser.ir.span import Span
from ir_parser.script.values import Value

if TYPE_CHECKING:
    from ir_parser.dialects.relax.builder import Graph


K = TypeVar("K")
V = TypeVar("V")


def _surroundings(graph: Graph) -> tuple[object, ...]:
    """Return what a binding may depend on."""
    block = graph.dataflow
    return (
        *(graph.depth, graph.checked, graph.in_branch, graph.may_define_any, [*graph.dimensions]),
        block and (block.span, block.kind, block.ended_at),
    )


def _structure(graph: Graph) -> tuple[object, ...]:
    """Return what only statements other than bindings change. Those are parsed every time."""
    block = graph.dataflow
    exported = block and (block.ended_at, block.exported is None or len(block.exported))
    return id(graph.bindings), graph.result, len(graph.attrs), graph.has_unknown_attrs, block, exported


def _growing(graph: Graph) -> tuple[Sized, ...]:
    return graph.bindings, graph.impure_calls, graph.undefined, graph.dimensions, graph.flattened


def _latest(entries: dict[K, V], earlier: int) -> dict[K, V]:
    return dict(reversed([*islice(reversed(entries.items()), len(entries) - earlier)]))


@dataclass(slots=True)
class GraphChange:
    surroundings: tuple[object, ...]
    bindings: list[VarBinding]
    last: tuple[str, Value, Span] | None
    impure_calls: list[Span]
    undefined: list[tuple[Var, Span]]
    dimensions: dict[Var, None]
    flattened: dict[Operand, Operand]
    may_define_any: bool

    def fits(self, graph: Graph) -> bool:
        return _surroundings(graph) == self.surroundings and graph.flattened.keys().isdisjoint(
            self.flattened.keys()
        )

    def apply(self, graph: Graph) -> None:
        graph.bindings += self.bindings
        if graph.dataflow:
            graph.dataflow.variables.update(binding.var for binding in self.bindings)
        graph.last = self.last or graph.last
        graph.impure_calls += self.impure_calls
        graph.undefined += self.undefined
        graph.dimensions |= self.dimensions
        graph.flattened |= self.flattened
        graph.may_define_any = self.may_define_any


class GraphFollower:
    """Notes a graph's state as a step begins."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._surroundings, self._structure = _surroundings(graph), _structure(graph)
        self._bindings, self._last = graph.bindings, graph.last
        self._lengths = [len(part) for part in _growing(graph)]

    def change(self) -> GraphChange | None:
        graph, (bindings, impure_calls, undefined, dimensions, flattened) = self._graph, self._lengths
        has_ended = graph.result or (graph.dataflow and graph.dataflow.ended_at)
        if has_ended or _structure(graph) != self._structure:
            return None
        return GraphChange(
            self._surroundings,
            graph.bindings[bindings:],
            None if graph.last is self._last else graph.last,
            graph.impure_calls[impure_calls:],
            graph.undefined[undefined:],
            _latest(graph.dimensions, dimensions),
            _latest(graph.flattened, flattened),
            graph.may_define_any,
        )
