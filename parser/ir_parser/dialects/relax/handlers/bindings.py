"""Assignment, which binds a new variable each time, and the builtins that bind or export one."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builder import Dataflow, RelaxScopeKind, Variable, computes, emit, graph_of
from ir_parser.dialects.relax.builtins.annotations import resolve, to_annotation, to_type
from ir_parser.dialects.relax.builtins.literals import constant
from ir_parser.dialects.relax.convert import dialect, to_operand
from ir_parser.dialects.relax.relations import conflict, is_complete, not_provably_equal
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir import rules as tir_rules
from ir_parser.dialects.tir.convert import is_understood
from ir_parser.dialects.tir.handlers.dimensions import DIMENSION
from ir_parser.dialects.tir.values import Meta
from ir_parser.ir.expr import Expr, Var
from ir_parser.ir.relax import Operand, RelaxCall, RelaxExpr, RelaxOpaque, RelaxVar
from ir_parser.ir.relax_types import AnyType, RelaxType, TensorType
from ir_parser.ir.span import Span
from ir_parser.ir.types import DType
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.python import names
from ir_parser.script.values import FAILED, Argument, Unknown, Value


@dataclass(frozen=True, eq=False)
class PendingCast:
    """The value of `R.match_cast(...)`, which takes effect when it is assigned."""

    value: Operand
    ty: RelaxType | None
    span: Span


@dataclass(frozen=True, eq=False)
class _Declared:
    ty: RelaxType | None
    span: Span


def bind_name(parser: Parser, name: str, value: Value, span: Span) -> None:
    """Bind a name, which in Relax may be done any number of times."""
    parser.frame.add(Binding(name, value, span))
    names.note_binding(parser, span, value, span)


@contextmanager
def _operators_excused(parser: Parser, excused: bool) -> Iterator[None]:
    before = parser.unit.excused
    parser.unit.excused = (*rules.OPERATOR_RULES, rules.TYPE_MISMATCH) if excused else before
    try:
        yield
    finally:
        parser.unit.excused = before


@dialect.handles(ast.Assign, ast.AnnAssign)
def _assignment(parser: Parser, node: ast.Assign | ast.AnnAssign) -> None:
    targets, declared = node.targets if isinstance(node, ast.Assign) else [node.target], None
    source = Argument(FAILED, parser.span(node))
    if node.value is None:
        parser.report(core.UNSUPPORTED_SYNTAX, "a binding needs a value", source.span)
    else:
        # An annotated call takes its annotation on trust, until the check for well-formedness.
        with _operators_excused(parser, isinstance(node, ast.AnnAssign) and not graph_of(parser).checked):
            source = parser.argument(node.value)
    if isinstance(node, ast.AnnAssign):
        annotation = parser.argument(node.annotation)
        declared = _Declared(to_type(parser, annotation), annotation.span)
    if len(targets) > 1 and not parser.language.written.translated:
        message = "a script cannot chain assignments; write one for each name"
        parser.report(core.UNSUPPORTED_SYNTAX, message, parser.span(targets[1]))
    for target in targets:
        _assign(parser, target, source, declared)


def _assign(parser: Parser, target: ast.expr, source: Argument, declared: _Declared | None) -> None:
    def bind(leaf: ast.expr, value: Value) -> None:
        span = parser.span(leaf)
        if not isinstance(leaf, ast.Name):
            parser.report(
                core.UNSUPPORTED_SYNTAX, "Relax binds names only; it cannot store into a value", span
            )
        elif isinstance(value, Var) and not value.name:
            _declare_dimension(parser, leaf.id, value, span)
        else:
            bound = _bound(parser, leaf.id, Argument(value, source.span), declared, span)
            if bound is not value or isinstance(value, Unknown):
                graph_of(parser).last = leaf.id, bound, span
            bind_name(parser, leaf.id, bound, span)

    names.check_duplicates(parser, target)
    names.unpack(parser, target, source, bind)


def _declare_dimension(parser: Parser, name: str, var: Var, span: Span) -> None:
    """Handle `n = T.int64()`, which means the `n` that is already visible if there is one."""
    earlier = names.resolve(parser, name)
    if earlier and isinstance(earlier.value, Var):
        if earlier.value.ty != var.ty and earlier.value.ty:
            message = f"`{name}` is already {earlier.value.ty}, and cannot be declared as {var.ty}"
            parser.report(tir_rules.DTYPE_MISMATCH, message, span)
        parser.note(span.node, earlier.value, earlier.span)
        return
    if earlier and isinstance(earlier.value, RelaxExpr) and earlier.value.ty:
        message = f"`{name}` is already {noun(parser, earlier.value)}; give the dimension another name"
        parser.report(core.REDEFINITION, message, span)
    if earlier and isinstance(earlier.value, Unknown):
        graph_of(parser).dimensions[var] = None
    parser.replay.will_mutate(var)
    var.name, var.span, var.role = name, span, DIMENSION
    bind_name(parser, name, var, span)


def _bound(parser: Parser, name: str, source: Argument, declared: _Declared | None, span: Span) -> Value:
    """Return what a name is bound to. Expressions get a variable; other Python values stay as they are."""
    value = source.value
    if isinstance(value, Meta):
        return value.value
    if isinstance(value, PendingCast):
        if declared and (reason := conflict(declared.ty, value.ty, not_provably_equal, vague=True)):
            message = f"the annotation says {declared.ty} but the cast is to {value.ty}: {reason}"
            parser.report(rules.TYPE_MISMATCH, message, declared.span)
        return _emit_cast(parser, value, name, span)
    if isinstance(value, Unknown):
        parser.gap(source.span)
        ty = _unchecked(declared.ty) if declared else None
        variable = emit(parser, RelaxOpaque(source.span, None), ty, name, span)
        return variable if declared or value is FAILED else value
    if isinstance(value, int | float):
        ty = declared.ty if declared else None
        value = (
            arithmetic.constant(value, ty, source.span) if isinstance(ty, DType) else constant(source, None)
        )
    elif not isinstance(value, RelaxExpr | Expr | tuple | Callee):
        return value
    return emit_annotated(parser, to_operand(parser, Argument(value, source.span)), declared, name, span)


def _unchecked(ty: RelaxType | None) -> RelaxType | None:
    """Return an annotation's type, marked as inexact because TVM may know more of the value."""
    return None if isinstance(ty, AnyType) else replace(ty) if isinstance(ty, TensorType) else ty


def emit_annotated(
    parser: Parser, value: Operand, declared: _Declared | None, name: str, span: Span
) -> Variable:
    ty, graph = value.ty, graph_of(parser)
    if declared and isinstance(value, RelaxCall) and not any(map(computes, value.args)):
        graph.use(declared.ty, declared.span)
        if graph.checked:
            _check_annotation(parser, declared, ty)
        ty = declared.ty
    elif declared:
        # TVM rebuilds a call that holds other calls, and in doing so drops its annotation unread.
        if not isinstance(value, RelaxCall):
            _check_annotation(parser, declared, ty)
        if not is_complete(ty) and not conflict(declared.ty, ty):
            ty = _unchecked(declared.ty) or ty
    return emit(parser, value, ty, name, span)


def _check_annotation(parser: Parser, declared: _Declared, found: RelaxType | None) -> None:
    if reason := conflict(declared.ty, found):
        message = f"the annotation says {declared.ty} but the value is {found}: {reason}"
        parser.report(rules.TYPE_MISMATCH, message, declared.span)


@dialect.builtin(
    Category.SPECIAL, {"R.match_cast": "Asserts a value's type, and gives its new extents their values."}
)
def _match_cast(call: BuiltinCall) -> Value:
    value, annotation = to_operand(call.parser, call["value"]), to_annotation(call.parser, call["ty"])
    ty = resolve(call.parser, annotation)
    graph_of(call.parser).may_define_any |= not annotation.exact
    if reason := conflict(ty, value.ty):
        message = f"`{call['value'].span.text()}` is {value.ty}, which can never match {ty}: {reason}"
        call.parser.report(rules.TYPE_MISMATCH, message, call["ty"].span)
    return PendingCast(value, ty, call.span)


def _emit_cast(parser: Parser, cast: PendingCast, name: str, span: Span) -> Variable:
    graph = graph_of(parser)
    variable = emit(parser, cast.value, cast.ty, name, span, is_cast=True)
    graph.define(cast.ty)
    graph.use(cast.ty, cast.span)
    return variable


@dialect.builtin(
    Category.SPECIAL, {"R.emit_match_cast": "Binds a value with a new type, as `R.match_cast` does."}
)
def _emit_match_cast(call: BuiltinCall) -> Value:
    cast = _match_cast(call)
    assert isinstance(cast, PendingCast)
    return _emit_cast(call.parser, cast, "", call.span)


@dialect.builtin(Category.SPECIAL, {"R.emit": "Binds a value to a new variable, and gives the variable."})
def _emit(call: BuiltinCall) -> Value:
    given = call.given("annotate_ty")
    declared = _Declared(to_type(call.parser, given), given.span) if given else None
    return emit_annotated(call.parser, to_operand(call.parser, call["value"]), declared, "", call.span)


@dialect.builtin(Category.WITH, {"R.dataflow": "A block of pure bindings. Only its `R.output`s outlive it."})
def _dataflow(call: BuiltinCall) -> Value:
    return Dataflow(call.span, RelaxScopeKind.DATAFLOW)


@dialect.builtin(
    Category.SPECIAL, {"R.output": "Ends a dataflow block, and names the variables that outlive it."}
)
def _output(call: BuiltinCall) -> Value:
    graph = graph_of(call.parser)
    block = graph.dataflow
    if block is None:
        if graph.depth is not None:
            raise Fault(rules.DATAFLOW, f"`{call.name}` must stand inside `with R.dataflow():`")
        return None
    if block.ended_at:
        first = block.ended_at, "the first one"
        call.parser.report(
            rules.DATAFLOW, f"this block already has an `{call.name}`; merge the two", call.span, first
        )
    block.ended_at = call.span
    if call.bound.rest is None or call.bound.faulty:
        block.exported = None
    for argument in call.bound.rest or ():
        _export(call.parser, block, argument)
    return None


def _export(parser: Parser, block: Dataflow, argument: Argument) -> None:
    value, span = argument
    if isinstance(value, RelaxVar | Var) and value in block.variables:
        if isinstance(value, RelaxVar):
            parser.replay.will_mutate(value)
            value.is_dataflow = False
        if block.exported is not None:
            block.exported.append(value.name)
    elif isinstance(value, Unknown) and value is not FAILED and isinstance(span.node, ast.Name):
        if block.exported is not None:
            block.exported.append(span.node.id)
    else:
        block.exported = None
        if isinstance(value, RelaxExpr) or is_understood(value):
            message = f"`{span.text()}` is not a variable that this dataflow block binds"
            parser.report(rules.DATAFLOW, message, span)
