"""Assignment, which declares a mutable name, updates one, or makes a binding."""

from __future__ import annotations

import ast
from collections.abc import Collection

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import arithmetic, rules
from ir_parser.dialects.tir.builder import emit
from ir_parser.dialects.tir.builtins.types import annotated_type, bind_value, let_value
from ir_parser.dialects.tir.convert import is_understood, to_expr
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.handlers.assignment import allocate_array, name_value, scalar_in, store_item
from ir_parser.dialects.tir.values import ArrayAnnotation, LetAnnotation, LibraryObject, NewScalar
from ir_parser.dialects.tvm_tirx.builder import dialect, is_exact
from ir_parser.dialects.tvm_tirx.handlers import scopes
from ir_parser.dialects.tvm_tirx.handlers.declarations import declared_by
from ir_parser.dialects.tvm_tirx.handlers.lost_updates import check_rebinding
from ir_parser.ir.expr import Buffer, Call, Expr, Role, TensorLoad, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import Bind, Evaluate
from ir_parser.ir.types import INT32, VOID, DType
from ir_parser.script import rules as core
from ir_parser.script.describe import noun
from ir_parser.script.parser import Parser
from ir_parser.script.python import names, operators
from ir_parser.script.python.expressions import store as store_in_python
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.scope_rules import enter_concisely
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Unknown, Value

_BINDING = Role(NameKind.BINDING, detail="Assigning to its name makes a new binding.")


@dialect.handles(ast.Assign)
def _assignment(parser: Parser, node: ast.Assign) -> None:
    source, declared = parser.argument(node.value), [target for target, _ in declared_by(node)]
    for target in node.targets:
        if isinstance(target, ast.Tuple) and isinstance(source.value, Buffer) and is_exact(parser):
            parser.report(core.UNPACKING, f"`{source.span.text()}` is one tensor", parser.span(target))
        _assign(parser, target, source, declared)


@dialect.handles(ast.AugAssign)
def _augmented(parser: Parser, node: ast.AugAssign) -> None:
    current, change = parser.argument(node.target), parser.argument(node.value)
    value: Value = FAILED
    with parser.recovering(node):
        value = operators.binary(parser, type(node.op), current, change, parser.span(node))
    with parser.muting(current.value is FAILED):
        _assign(parser, node.target, Argument(value, change.span))


def _assign(parser: Parser, target: ast.expr, source: Argument, declared: Collection[ast.Name] = ()) -> None:
    def assign_leaf(leaf: ast.expr, value: Value) -> None:
        given = Argument(value, source.span)
        if isinstance(leaf, ast.Subscript):
            store_item(parser, leaf, given)
        elif isinstance(leaf, ast.Name):
            _assign_name(parser, leaf, given, is_declaration=leaf in declared)
        elif isinstance(leaf, ast.Attribute):
            _assign_field(parser, leaf, given)

    names.unpack(parser, target, source, assign_leaf)


def _assign_field(parser: Parser, target: ast.Attribute, source: Argument) -> None:
    with parser.muting():
        current = parser.evaluate(target)
    if scalar_in(current):
        update(parser, Argument(current, parser.span(target)), source)
    else:
        parser.gap(parser.span(target))
        store_in_python(parser, target, source.value)


def _assign_name(parser: Parser, target: ast.Name, source: Argument, is_declaration: bool) -> None:
    name, span = target.id, parser.span(target)
    if is_declaration or not _update_name(parser, target, source):
        value: Value = FAILED
        with parser.recovering(source.span.node):
            value = _bound_value(parser, name, source, span)
        if not is_declaration:
            check_rebinding(parser, name, value, span)
        scopes.bind(parser, name, value, span)


def _update_name(parser: Parser, target: ast.Name, source: Argument) -> bool:
    """Store to the name if the function declares it mutable anywhere, and return whether it does."""
    if target.id not in scopes.function_facts(parser).mutable:
        return False
    binding = parser.unit.lookup(parser.frame, target.id)
    if not (is_exact(parser) or (binding and not isinstance(binding.value, Buffer))):
        # Which builtins declare a mutable name has changed along the main branch.
        return False
    if binding is None:
        message = (
            f"`{target.id}` is declared mutable elsewhere in this function, so this would update it, but it "
            "does not exist here; declare it here, or use another name"
        )
        parser.report(core.UNDEFINED_NAME, message, parser.span(target))
        scopes.bind(parser, target.id, FAILED, parser.span(target))
    else:
        with parser.recovering(target):
            update(parser, parser.argument(target), source)
    return True


def update(parser: Parser, target: Argument, source: Argument) -> None:
    """Emit a store to an element, or to a tensor that has only one."""
    current, span = target
    if isinstance(current, TensorLoad):
        indices = (0,) if current.source.kind is NameKind.SCALAR else current.indices
        access.store(parser, current.source, Argument(indices, span), source, span)
    elif buffer := scalar_in(current):
        access.store(parser, buffer, Argument(0, span), source, span)
    elif is_understood(current) and not _may_have_one_element(current):
        parser.mark_escaped(source.value)
        message = f"`{span.text()}` is {noun(parser, current)}, which cannot be assigned; use another name"
        raise Fault(core.REDEFINITION, message, span)
    else:
        parser.mark_escaped(current, source.value)
        parser.gap(span)


def _may_have_one_element(value: Value) -> bool:
    shape = value.ty.shape if isinstance(value, Buffer) else ()
    return shape is None or (len(shape) == 1 and shape[0].ty is None)


def _bound_value(parser: Parser, name: str, source: Argument, span: Span) -> Value:
    """Return what a plain assignment binds a name to, and emit the statement that this needs."""
    value = source.value
    if isinstance(value, BuiltinScope):
        entered = enter_concisely(parser, value)
        if entered is None:
            raise Fault(rules.UNBINDABLE, f"`{source.span.text()}` gives nothing to assign")
        return name_value(parser, name, entered, span)
    if isinstance(value, NewScalar):
        return _named_scalar(parser, name, value, span)
    if isinstance(value, Buffer | LibraryObject) or (
        isinstance(value, Var) and value.role.kind is not NameKind.SCOPE_ID
    ):
        return name_value(parser, name, value, span)
    if isinstance(value, Call) and value.ty == VOID:
        emit(parser, Evaluate(source.span, value))
        return UNKNOWN
    if isinstance(value, str) and isinstance(source.span.node, ast.Attribute | ast.Call):
        return UNKNOWN  # What we hold as a string may be a dtype or a memory scope, which stays as it is.
    if isinstance(value, Expr | int | float | str):
        expr = (
            arithmetic.constant(value, INT32, source.span) if type(value) is int else to_expr(parser, source)
        )
        domain = value.role.domain if isinstance(value, Var) else None
        role = Role(_BINDING.kind, domain, _BINDING.detail)
        variable = parser.replay.reuse_variable(Var(span, expr.ty, name, role))
        emit(parser, Bind(span, variable, expr))
        return variable
    if isinstance(value, Unknown):
        parser.gap(source.span)
    return value


def _named_scalar(parser: Parser, name: str, scalar: NewScalar, span: Span) -> Value:
    load = parser.replay.reuse_variable(TensorLoad(span, scalar.ty, scalar.source, scalar.indices))
    return name_value(parser, name, load, span)


@dialect.handles(ast.AnnAssign)
def _annotated(parser: Parser, node: ast.AnnAssign) -> None:
    target, span = node.target, parser.span(node.target)
    source = parser.argument(node.value) if node.value else None
    if not isinstance(target, ast.Name):
        raise Fault(core.UNSUPPORTED_SYNTAX, "only a name can have an annotation", span)
    is_declaration = any(declared_by(node)) and target.id in scopes.function_facts(parser).mutable
    if source and not is_declaration and _update_name(parser, target, source):
        return
    annotation = parser.argument(node.annotation)
    value: Value = FAILED
    with parser.recovering(node.annotation):
        if isinstance(node.annotation, ast.Constant) and isinstance(annotation.value, str):
            raise Fault(rules.ANNOTATION, "a script cannot have an annotation in quotes")
        if (
            source
            and isinstance(source.value, Buffer)
            and getattr(annotation.value, "dtype", None)
            and isinstance(annotation.value, Entry)
            and is_exact(parser)
        ):
            message = f"`{source.span.text()}` is a tensor, but `{annotation.span.text()}` declares a scalar"
            parser.report(rules.ANNOTATION, f"{message}; leave out the annotation", annotation.span)
        if is_declaration and not (source and isinstance(source.value, Buffer | NewScalar)):
            value = _declare(parser, target.id, annotation, source, span)
        else:
            value = _let(parser, target.id, annotation, source, span)
    if isinstance(value, Unknown):
        parser.gap(span)
        parser.mark_escaped(source and source.value)
    scopes.bind(parser, target.id, name_value(parser, target.id, value, span), span)


def _declare(parser: Parser, name: str, annotation: Argument, source: Argument | None, span: Span) -> Value:
    if isinstance(annotation.value, ArrayAnnotation):
        return allocate_array(parser, annotation.value, source, span)
    ty = annotated_type(parser, annotation)
    if not isinstance(ty, DType):
        return UNKNOWN
    scalar = access.allocate_scalar(parser, ty, "local", span)
    if source:
        access.store(parser, scalar.source, Argument(0, span), source, span)
    return _named_scalar(parser, name, scalar, span)


def _let(parser: Parser, name: str, annotation: Argument, source: Argument | None, span: Span) -> Value:
    kind = annotation.value
    if kind is FAILED:
        return FAILED
    if source is None:
        raise Fault(rules.ANNOTATION, "only a scalar such as `x: T.int32` can be declared without a value")
    if isinstance(source.value, Buffer | NewScalar):
        return _bound_value(parser, name, source, span)
    value = let_value(parser, source)
    if isinstance(kind, Entry) and kind.name == "T.let":
        return bind_value(parser, value, value.ty, span)
    declared = kind.type if isinstance(kind, LetAnnotation) else annotation
    variable = declared.value if isinstance(kind, LetAnnotation) and isinstance(declared.value, Var) else None
    return bind_value(parser, value, annotated_type(parser, declared), span, variable)
