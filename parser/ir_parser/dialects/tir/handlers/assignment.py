"""Assignment, which in TIR may store to a buffer or scalar, declare a scalar, or just name a value."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.builder import builder_of, dialect, emit
from ir_parser.dialects.tir.builtins.buffers import to_shape, without_floats
from ir_parser.dialects.tir.builtins.types import annotated_type, bind_value, let_value
from ir_parser.dialects.tir.convert import is_understood, is_vector_slice, literal, reject, to_number
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import ArrayAnnotation, LetAnnotation, LibraryObject, Meta, NewScalar
from ir_parser.ir.expr import Buffer, BufferType, Expr, IntImm, TensorLoad, TensorRegion, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AllocBuffer
from ir_parser.ir.types import DType
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import names, operators
from ir_parser.script.python.expressions import store as store_in_python
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.scope_rules import enter_concisely
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Instance, Unknown, Value

Prepare = Callable[[Parser, str, Value, Span], Value]
_DEEPEST_TUPLE = 3


@dialect.handles(ast.Assign)
def _assignment(parser: Parser, node: ast.Assign) -> None:
    source = parser.argument(node.value)
    if len(node.targets) > 1:
        message = "a script cannot chain assignments; write one for each name"
        parser.report(core.UNSUPPORTED_SYNTAX, message, parser.span(node.targets[1]))
        source = Argument(FAILED, source.span)
    for target in node.targets:
        _assign(parser, target, source)


@dialect.handles(ast.AugAssign)
def _augmented(parser: Parser, node: ast.AugAssign) -> None:
    current, change = parser.argument(node.target), parser.argument(node.value)
    value: Value = FAILED
    with parser.recovering(node):
        value = operators.binary(parser, type(node.op), current, change, parser.span(node))
    if current.value is not FAILED and not isinstance(current.value, TensorRegion):
        _assign(parser, node.target, Argument(value, change.span))


def store_item(parser: Parser, target: ast.Subscript, source: Argument) -> None:
    owner, index = parser.argument(target.value), parser.argument(target.slice)
    if isinstance(owner.value, Buffer):
        access.store(parser, owner.value, index, source, parser.span(target))
    else:
        reject(parser, owner, "a buffer to store to")
        parser.mark_escaped(index.value, source.value)
        parser.gap(parser.span(target))


def _assign(parser: Parser, target: ast.expr, source: Argument) -> None:
    if isinstance(target, ast.Subscript):
        store_item(parser, target, source)
    elif isinstance(target, ast.Attribute):
        if buffer := scalar_in(parser.evaluate(target)):
            _store_scalar(parser, buffer, target, source)
        else:
            parser.gap(parser.span(target))
    elif not (
        isinstance(target, ast.Name)
        and migration.written(parser).mutable_scalars
        and _assign_existing(parser, target, source)
    ):
        bind_targets(parser, target, source, partial(_bind, source=source.span))


def bind_targets(parser: Parser, target: ast.expr, source: Argument, prepare: Prepare) -> None:
    """Declare each name of a target, binding it to what `prepare` returns for its value."""
    repeats = names.check_duplicates(parser, target)

    def bind(leaf: ast.expr, value: Value) -> None:
        span = parser.span(leaf)
        if isinstance(leaf, ast.Name):
            value = FAILED if repeats else prepare(parser, leaf.id, value, span)
            names.declare(parser, leaf.id, value, span, _advice(parser.frame.bindings.get(leaf.id), value))
        elif isinstance(leaf, ast.Subscript):
            parser.report(core.UNSUPPORTED_SYNTAX, "a script stores to one element at a time", span)
        else:
            store_in_python(parser, leaf, value)

    names.unpack(parser, target, source, bind)


def _advice(earlier: Binding | None, value: Value) -> str:
    if earlier is None or not (isinstance(value, TensorLoad) and value.source.kind is NameKind.SCALAR):
        return ""
    if isinstance(earlier.value, Var):
        return ", which cannot be assigned"
    return f"; assign to it with a plain `{earlier.name} = ...`" if scalar_in(earlier.value) else ""


def scalar_in(value: Value) -> Buffer | None:
    """Return the buffer that an assignment stores to, if the assigned name holds this value."""
    buffer = value.source if isinstance(value, TensorLoad) else value
    match buffer:
        case Buffer(ty=BufferType(shape=(IntImm(value=1),))):
            return buffer
    return None


def _store_scalar(parser: Parser, buffer: Buffer, target: ast.expr, source: Argument) -> None:
    span = parser.span(target)
    access.store(parser, buffer, Argument(0, span), source, span)


def _assign_existing(parser: Parser, target: ast.Name, source: Argument) -> bool:
    """Store to the name if it holds or may hold a scalar. Return whether the assignment is done."""
    binding = parser.unit.lookup(parser.frame, target.id)
    value = source.value
    is_number = isinstance(value, int | float | Unknown) or (isinstance(value, Expr) and value.is_primitive)
    if binding is None or not is_number or isinstance(value, NewScalar):
        return False
    current, span = binding.value, parser.span(target)
    if buffer := scalar_in(current):
        new = literal(source) or value
        if not binding.certain and not (isinstance(new, Expr) and new.dtype == buffer.ty.dtype):
            # The scalar may have ended with its branch, and then this is a new one of another dtype.
            names.declare(parser, target.id, UNKNOWN, span)
            return True
        _store_scalar(parser, buffer, target, source)
    elif not (_may_be_scalar(current) and names.is_local(parser, binding)):
        return False
    else:
        parser.mark_escaped(value)
        parser.gap(span)
    parser.note(target, current, binding.span)
    return True


def _may_be_scalar(value: Value) -> bool:
    buffer = value.source if isinstance(value, TensorLoad) else value
    if isinstance(buffer, Buffer):
        shape = buffer.ty.shape
        return shape is None or (len(shape) == 1 and not isinstance(shape[0], IntImm | Var))
    return isinstance(value, Unknown)


def name_value(parser: Parser, name: str, value: Value, span: Span) -> Value:
    """Give a name to the variable or buffer that a loop, scope or declaration made."""
    names.give_name(parser, value, name, span)
    return value


def _bind(parser: Parser, name: str, value: Value, span: Span, source: Span, depth: int = 0) -> Value:
    """Return what an assignment of `value` binds a name to, and emit any statement that it needs."""
    if isinstance(value, Meta):
        return value.value
    if isinstance(value, tuple | list):
        for index, item in enumerate(
            value if depth < _DEEPEST_TUPLE and parser.spend(len(value), span) else ()
        ):
            _bind(parser, f"{name}_{index}", item, span, source, depth + 1)
        return value
    if isinstance(value, BuiltinScope):
        entered = enter_concisely(parser, value)
        if entered is None:
            parser.report(rules.UNBINDABLE, f"`{source.text()}` gives nothing to assign", source)
            return FAILED
        return name_value(parser, name, entered, span)
    if is_vector_slice(parser, Argument(value, source)) and not migration.written(parser).mutable_scalars:
        value = to_number(parser, Argument(value, source))
    if isinstance(value, NewScalar):
        return name_value(
            parser,
            name,
            parser.replay.reuse_variable(TensorLoad(span, value.ty, value.source, value.indices)),
            span,
        )
    if isinstance(value, Var) and (declared := _redeclared_dimension(parser, name, value, source)):
        return declared
    if isinstance(value, Buffer | TensorRegion | LibraryObject) or (
        isinstance(value, Var) and not _is_bound(parser, value, source)
    ):
        return name_value(parser, name, value, span)
    if isinstance(value, Expr) and not value.is_primitive:
        return name_value(parser, name, bind_value(parser, value, value.ty, span), span)
    makes_bindings = not migration.written(parser).mutable_scalars
    if makes_bindings and isinstance(value, Expr | int | float):
        expr = to_number(parser, Argument(value, source))
        if depth == 0:
            migration.report_binding(parser, span)
        return name_value(parser, name, bind_value(parser, expr, expr.ty, span), span)
    if makes_bindings and isinstance(value, Unknown) and value is not FAILED and depth == 0:
        migration.report_binding(parser, span, is_number=migration.is_arithmetic(source))
    if isinstance(value, Expr | int | float):
        expr = to_number(parser, Argument(value, source))
        scalar = access.allocate_scalar(parser, expr.dtype, "local", span)
        hidden = None if name in parser.frame.bindings else parser.unit.lookup(parser.frame, name)
        if hidden and isinstance(hidden.value, Var) and names.is_local(parser, hidden):
            scalar.source.hides = hidden.value
        access.store(parser, scalar.source, Argument(0, span), Argument(expr, source), span)
        return _bind(parser, name, scalar, span, source)
    if is_understood(value) or (isinstance(value, Instance) and not value.cls.scripted):
        advice = "" if value is None else "; wrap it in `T.meta_var(...)` to use it while parsing"
        parser.report(rules.UNBINDABLE, f"`{name}` cannot be assigned {noun(parser, value)}{advice}", source)
        return FAILED if value is None else value
    if isinstance(value, Unknown):
        parser.gap(source)
    return value


def _is_bound(parser: Parser, var: Var, source: Span) -> bool:
    binding = parser.unit.lookup(parser.frame, var.name) if var.name else None
    return isinstance(source.node, ast.Name) or (binding is not None and binding.value is var)


def _redeclared_dimension(parser: Parser, name: str, var: Var, source: Span) -> Var | None:
    """Return the variable that `n = T.int32()` declares again, if the signature had the string "n"."""
    function = builder_of(parser).function
    dimension = function.dimensions.get(name) if function and not var.name else None
    if dimension and dimension.ty and var.ty and dimension.ty != var.ty:
        message = f"`{name}` is {dimension.ty} in the signature, but is declared as {var.ty} here"
        parser.report(rules.DTYPE_MISMATCH, message, source, (dimension.span, "in the signature"))
    return dimension


@dialect.handles(ast.AnnAssign)
def _annotated(parser: Parser, node: ast.AnnAssign) -> None:
    source = parser.argument(node.value) if node.value else None
    annotation, span = parser.argument(node.annotation), parser.span(node.target)
    value: Value = FAILED
    with parser.recovering(node.annotation):
        value = _declare(parser, annotation, source, span)
    if value is FAILED and source:
        parser.mark_escaped(source.value)
    bind_targets(parser, node.target, Argument(value, span), _bind_declared)


def _bind_declared(parser: Parser, name: str, value: Value, span: Span) -> Value:
    return (
        _bind(parser, name, value, span, span)
        if isinstance(value, NewScalar)
        else name_value(parser, name, value, span)
    )


def allocate_array(parser: Parser, kind: ArrayAnnotation, source: Argument | None, span: Span) -> Buffer:
    if source:
        parser.report(rules.ANNOTATION, "an array cannot be given a value where it is declared", source.span)
    shape = without_floats(parser, to_shape(parser, kind.shape))
    buffer = Buffer(span, BufferType(span, kind.dtype, "local", shape))
    emit(parser, AllocBuffer(span, buffer))
    return buffer


def _declare(parser: Parser, annotation: Argument, source: Argument | None, span: Span) -> Value:
    kind = annotation.value
    if isinstance(kind, ArrayAnnotation):
        return allocate_array(parser, kind, source, span)
    if isinstance(kind, LetAnnotation) or (isinstance(kind, Entry) and kind.name == "T.let"):
        if source is None:
            raise Fault(rules.ANNOTATION, "`T.let` needs a value")
        return _let(parser, kind.type if isinstance(kind, LetAnnotation) else None, source, span)
    if source and not migration.written(parser).mutable_scalars:
        migration.report_binding(parser, span)
        if is_vector_slice(parser, source):
            source = Argument(to_number(parser, source), source.span)
        return _let(parser, annotation, source, span)
    ty = annotated_type(parser, annotation)
    if isinstance(kind, Unknown):
        parser.gap(annotation.span)
        return kind if kind is FAILED else UNKNOWN
    if ty is not None and not isinstance(ty, DType):
        raise Fault(
            rules.ANNOTATION, f"a mutable scalar cannot be a {ty}; use `T.let[{annotation.span.text()}]`"
        )
    scalar = access.allocate_scalar(parser, ty, "local", span)
    if source:
        access.store(parser, scalar.source, Argument(0, span), source, span)
    return scalar


def _let(parser: Parser, declared: Argument | None, source: Argument, span: Span) -> Value:
    value = let_value(parser, source)
    if declared is None:
        return bind_value(parser, value, value.ty, span)
    variable = declared.value if isinstance(declared.value, Var) else None
    return bind_value(parser, value, annotated_type(parser, declared), span, variable)
