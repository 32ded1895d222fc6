"""Collecting bindings into blocks, with nested calls given bindings of their own, as TVM does."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.relations import shapes_in, variables_in
from ir_parser.ir.expr import Expr, Role, Var
from ir_parser.ir.kinds import Kind, NameKind
from ir_parser.ir.node import walk
from ir_parser.ir.relax import (
    BindingBlock,
    DataflowBlock,
    MatchCast,
    Operand,
    RelaxCall,
    RelaxOpaque,
    RelaxVar,
    SeqExpr,
    ShapeExpr,
    Tuple,
    TupleGetItem,
    VarBinding,
)
from ir_parser.ir.relax_types import RelaxType
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType
from ir_parser.script.binder import callee_text
from ir_parser.script.incremental.hooks import BuilderChange, ReplayableBuilder
from ir_parser.script.incremental.snapshot import APPENDED, WRITTEN, FieldChange, FieldTracker
from ir_parser.script.parser import Parser
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.values import Value

Variable = RelaxVar | Var
_PRIMITIVE = Role(NameKind.PRIMITIVE)


class RelaxScopeKind(Kind):
    DATAFLOW = "dataflow block"


@dataclass(eq=False)
class Dataflow(BuiltinScope):
    exported: list[str] | None = field(default_factory=list)
    """The names that outlive the block, or None if they cannot be known."""
    ended_at: Span | None = None
    variables: dict[RelaxVar | Expr, None] = field(default_factory=dict, metadata=APPENDED)

    def enter(self, parser: Parser) -> Value:
        graph = graph_of(parser)
        graph.end_block()
        graph.dataflow = self
        return None

    def exit(self, parser: Parser) -> None:
        graph = graph_of(parser)
        graph.bindings = [part for binding in graph.bindings for part in self._rebuilt(binding)]
        graph.end_block()
        graph.dataflow = None

    def _rebuilt(self, binding: VarBinding) -> list[VarBinding]:
        """Return a binding as TVM rebuilds it: a cast that touches an output binds its operand first."""
        value = binding.value
        if not (isinstance(binding, MatchCast) and isinstance(value, RelaxCall | TupleGetItem)):
            return [binding]
        touched = (node for node in walk([binding]) if isinstance(node, RelaxVar) and node in self.variables)
        if all(variable.is_dataflow for variable in touched):
            return [binding]
        operand = RelaxVar(value.span, value.ty, is_dataflow=True)
        return [VarBinding(value.span, operand, value), replace(binding, value=operand)]


@dataclass(eq=False)
class Graph(ReplayableBuilder):
    """The state of one function, or of code whose function is unknown."""

    depth: int | None = None
    """The number of macros that were open when the function began, or None if there is no function."""
    checked: bool = False
    """Whether TVM will check the function for well-formedness."""
    private: bool = False
    blocks: list[BindingBlock] = field(default_factory=list, metadata=APPENDED)
    bindings: list[VarBinding] = field(default_factory=list, metadata=APPENDED)
    dataflow: Dataflow | None = field(default=None, compare=False)
    in_branch: bool = False
    last: tuple[str, Value, Span] | None = field(default=None, metadata=WRITTEN)
    """The name that was bound last, which is the result of a branch."""
    result: tuple[Operand, Span] | None = field(default=None, metadata=WRITTEN)
    attrs: dict[str, tuple[Value, Span]] = field(default_factory=dict, metadata=APPENDED)
    impure_calls: list[Span] = field(default_factory=list, metadata=APPENDED)
    dimensions: dict[Var, None] = field(default_factory=dict)
    """The primitive variables that have a value."""
    may_define_any: bool = False
    has_unknown_attrs: bool = field(default=False, metadata=WRITTEN)
    undefined: list[tuple[Var, Span]] = field(default_factory=list, metadata=APPENDED)
    flattened: dict[Operand, Operand] = field(default_factory=dict, metadata=APPENDED)

    def track(self) -> Callable[[], BuilderChange | None]:
        own, block = FieldTracker(self), FieldTracker(self.dataflow) if self.dataflow else None

        def change() -> _GraphChange | None:
            # `return` and `R.output` read what earlier steps appended, so they are never replayed.
            has_ended = self.result or (self.dataflow and self.dataflow.ended_at)
            fields = None if has_ended else own.change()
            return _GraphChange(fields, block.change() if block else None) if fields else None

        return change

    def end_block(self) -> None:
        if self.bindings:
            kind = DataflowBlock if self.dataflow else BindingBlock
            block = kind(self.dataflow.span if self.dataflow else self.bindings[0].span, tuple(self.bindings))
            if self.blocks and type(self.blocks[-1]) is kind:
                # TVM merges neighbouring blocks of one kind.
                earlier = self.blocks.pop()
                block = kind(earlier.span, earlier.bindings + block.bindings)
            self.blocks.append(block)
        self.bindings, self.flattened = [], {}

    def sequence(self, result: Operand, span: Span) -> SeqExpr:
        self.end_block()
        return SeqExpr(span, result.ty, tuple(self.blocks), result)

    def define(self, ty: RelaxType | None) -> None:
        """Give a value to each variable that is a whole extent of the type."""
        extents = (extent for shape in shapes_in(ty) for extent in shape)
        self.dimensions.update((extent, None) for extent in extents if isinstance(extent, Var))

    def use(self, ty: RelaxType | None, span: Span) -> None:
        for shape in shapes_in(ty):
            self.use_extents(shape, span)

    def use_extents(self, extents: tuple[Expr, ...], span: Span) -> None:
        self.undefined += ((var, span) for var in variables_in(extents) if var not in self.dimensions)


class _GraphChange(NamedTuple):
    """Describes what a step did to a graph, and to its open dataflow block, which is new in each parse."""

    graph: FieldChange
    block: FieldChange | None

    def fits(self, graph: Graph) -> bool:
        if self.block and graph.dataflow:
            return self.graph.fits(graph) and self.block.fits(graph.dataflow)
        return not (self.block or graph.dataflow) and self.graph.fits(graph)

    def apply(self, graph: Graph) -> None:
        self.graph.apply(graph)
        if self.block:
            self.block.apply(graph.dataflow)


def graph_of(parser: Parser) -> Graph:
    return parser.builder_as(Graph, Graph)


def _new_variable(parser: Parser, ty: RelaxType | None, name: str, span: Span) -> Variable:
    graph = graph_of(parser)
    if isinstance(ty, DType):
        primitive = parser.replay.reuse_variable(Var(span, ty, name, _PRIMITIVE))
        graph.dimensions[primitive] = None
        return primitive
    return parser.replay.reuse_variable(RelaxVar(span, ty, name, is_dataflow=graph.dataflow is not None))


def emit(
    parser: Parser, value: Operand, ty: RelaxType | None, name: str, span: Span, *, is_cast: bool = False
) -> Variable:
    """Bind a value to a new variable of type `ty`."""
    graph = graph_of(parser)
    value = _with_leaves(parser, value)
    variable = _new_variable(parser, ty, name, span)
    graph.bindings.append(
        MatchCast(span, variable, value, ty) if is_cast else VarBinding(span, variable, value)
    )
    if dataflow := graph.dataflow:
        dataflow.variables[variable] = None
        if dataflow.ended_at:
            ended = dataflow.ended_at, "the block's `R.output`"
            message = "nothing can be bound after `R.output`; move this above it, or out of the block"
            parser.report(rules.DATAFLOW, message, span, ended, subject=dataflow)
    return variable


def computes(value: Operand) -> bool:
    """Whether an operand may need bindings of its own."""
    if isinstance(value, Tuple):
        return any(map(computes, value.fields))
    return isinstance(value, RelaxCall | TupleGetItem | RelaxOpaque)


def leaf(parser: Parser, value: Operand) -> Operand:
    """Return the value as an operand. If it computes anything, it is first bound to a variable."""
    if not isinstance(value, RelaxCall | TupleGetItem | Tuple):
        return _with_leaves(parser, value)
    flattened = graph_of(parser).flattened
    if value in flattened:
        parser.replay.forbid()  # An earlier statement may have bound it.
    else:
        is_tuple = isinstance(value, Tuple)
        flattened[value] = (
            _with_leaves(parser, value) if is_tuple else emit(parser, value, value.ty, "", value.span)
        )
    return flattened[value]


def _with_leaves(parser: Parser, value: Operand) -> Operand:
    graph = graph_of(parser)
    match value:
        case RelaxCall(op=op, args=args):
            _note_effects(parser, graph, value)
            for ty in value.ty_args:
                graph.use(ty, value.span)
            callee = op if isinstance(op, str) else leaf(parser, op)
            return replace(value, op=callee, args=tuple(leaf(parser, arg) for arg in args))
        case Tuple(fields=fields):
            return replace(value, fields=tuple(leaf(parser, item) for item in fields))
        case TupleGetItem(tuple_value=owner):
            return replace(value, tuple_value=leaf(parser, owner))
        case ShapeExpr(values=values):
            graph.use_extents(values, value.span)
        case Expr():
            graph.use_extents((value,), value.span)
    return value


def _note_effects(parser: Parser, graph: Graph, call: RelaxCall) -> None:
    if call.is_pure is not False:
        return
    if not graph.dataflow or call.span.origin.call:
        graph.impure_calls.append(call.span)
    elif graph.checked:
        advice = (
            "; use `R.call_pure_packed` if it has none"
            if callee_text(call.span).endswith("call_packed")
            else ""
        )
        message = (
            f"`{callee_text(call.span)}` may have side effects, which a dataflow block cannot hold{advice}"
        )
        parser.report(rules.PURITY, message, call.span, (graph.dataflow.span, "the block"))
