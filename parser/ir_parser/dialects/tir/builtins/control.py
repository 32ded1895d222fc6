"""Attributes, conditions and the other statements that have a builtin as well as a syntax."""

from __future__ import annotations

import ast
from dataclasses import dataclass

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import migration, rules
from ir_parser.dialects.tir.builder import (
    FunctionScope,
    Marker,
    TirScope,
    at_top_of,
    builder_of,
    dialect,
    emit,
    sequence,
)
from ir_parser.dialects.tir.convert import (
    STRING,
    reject,
    to_condition,
    to_expr,
    to_mapping,
    to_number,
    to_operand,
    to_string,
)
from ir_parser.dialects.tir.values import Foreign, TirScopeKind
from ir_parser.ir.expr import Buffer, Expr, IntImm, Opaque, StringImm
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AssertStmt, AttrStmt, Evaluate, IfThenElse, Return, Stmt, While
from ir_parser.ir.types import INT32
from ir_parser.script import rules as core
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.python.operators import truth
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value, is_plain


@dataclass(eq=False)
class AttrScope(TirScope):
    node: Node | None
    key: str | None
    value: Expr
    binds: Value = None

    def enter(self, parser: Parser) -> Value:
        super().enter(parser)
        return self.binds

    def wrap(self, body: Stmt) -> Stmt:
        return AttrStmt(self.span, self.node, self.key, self.value, body)


@dataclass(eq=False)
class _AttrsScope(TirScope):
    attrs: dict[str, Expr]

    def wrap(self, body: Stmt) -> Stmt:
        for key, value in reversed(self.attrs.items()):
            body = AttrStmt(self.span, None, key, value, body)
        return body


@dataclass(eq=False)
class WhileScope(TirScope):
    condition: Expr

    def wrap(self, body: Stmt) -> Stmt:
        return While(self.span, self.condition, body)


@dataclass(eq=False)
class IfScope(TirScope):
    condition: Expr
    then_case: Stmt | None = None
    else_case: Stmt | None = None

    def wrap(self, body: Stmt) -> Stmt:
        return IfThenElse(self.span, self.condition, self.then_case or body, self.else_case)


@dataclass(eq=False)
class Arm(TirScope):
    owner: IfScope | None
    is_else: bool

    def finish(self, parser: Parser, parent: TirScope) -> None:
        if self.owner is None:
            super().finish(parser, parent)
        elif self.is_else:
            self.owner.else_case = sequence(self.statements, self.span)
        else:
            self.owner.then_case = sequence(self.statements, self.span)


@dialect.builtin(
    Category.WITH, {"T.attr": "Attaches an attribute to the statements in its scope."}, concise=True
)
def _attribute(call: BuiltinCall) -> Value:
    parser, subject = call.parser, call["node_or_dict"]
    key, value = call.given("attr_key"), call.given("value")
    if isinstance(subject.value, dict):
        attrs = {
            str(name): _attribute_value(parser, Argument(item, subject.span))
            for name, item in subject.value.items()
        }
        return _AttrsScope(call.span, TirScopeKind.ATTR, attrs)
    if key is None or value is None:
        if not isinstance(subject.value, Unknown):
            parser.report(
                core.ARGUMENTS, f"`{call.name}` takes a node, a key and a value, or one dictionary", call.span
            )
        return _AttrsScope(call.span, TirScopeKind.ATTR, {})
    if isinstance(subject.value, Unknown) and (function := builder_of(parser).function):
        function.unknown_definitions.append(subject.span)
    node = subject.value if isinstance(subject.value, Expr) and subject.value.dtype else None
    name = to_string(parser, key, "the attribute's name")
    return AttrScope(call.span, TirScopeKind.ATTR, node, name, _attribute_value(parser, value))


def _attribute_value(parser: Parser, argument: Argument) -> Expr:
    return Opaque(argument.span, None) if isinstance(argument.value, Buffer) else to_expr(parser, argument)


@dialect.builtin(Category.WITH, {"T.hint": "Attaches a hint to the statements in its scope."}, concise=True)
def _hint(call: BuiltinCall) -> Value:
    return AttrScope(call.span, TirScopeKind.HINT, None, "tirx_hint", IntImm(call.span, INT32, 1))


@dialect.builtin(Category.SPECIAL, {"T.func_attr": "Sets attributes of the function."})
def _function_attributes(call: BuiltinCall) -> Value:
    parser, span = call.parser, call["attrs"].span
    attrs, function = to_mapping(parser, call["attrs"]), at_top_of(call, FunctionScope, "function")
    migration.report_old_attributes(parser, call["attrs"])
    if function is None or attrs is None or builder_of(parser).undecided:
        return None
    if function.private and "global_symbol" in attrs:
        parser.report(rules.REPEATED_DECLARATION, "a private function cannot have a `global_symbol`", span)
    for key, value in attrs.items():
        if key in function.attrs:
            first = function.attrs[key][1], "first set here"
            parser.report(rules.REPEATED_DECLARATION, f"the function's `{key}` is already set", span, first)
        function.attrs[key] = value, span
    return None


@dialect.builtin(Category.SPECIAL, {"T.func_name": "Names a function that is built without a script."})
def _function_name(call: BuiltinCall) -> Value:
    raise Fault(rules.REPEATED_DECLARATION, "a script's function is already named by its `def`")


@dialect.builtin(Category.SPECIAL, {"T.evaluate": "Evaluates an expression for its effects."})
def _evaluate(call: BuiltinCall) -> Value:
    emit(call.parser, Evaluate(call.span, to_expr(call.parser, call["value"])))
    return None


@dialect.builtin(Category.SPECIAL, {"T.Return": "Returns a value, as `return` does."})
def _return(call: BuiltinCall) -> Value:
    emit(call.parser, Return(call.span, to_operand(call["value"])))
    return None


@dialect.builtin(Category.WITH, {"T.While": "Repeats its body, as `while` does."}, concise=True)
def _while(call: BuiltinCall) -> Value:
    return WhileScope(call.span, ScopeKind.LOOP, to_number(call.parser, call["condition"], "a condition"))


@dialect.builtin(Category.WITH, {"T.If": "Opens a condition, for T.Then and T.Else to fill."}, concise=True)
def _if(call: BuiltinCall) -> Value:
    return IfScope(call.span, TirScopeKind.IF, to_number(call.parser, call["condition"], "a condition"))


@dialect.builtin(
    Category.WITH,
    {"T.Then": "The branch of a T.If that runs when it holds.", "T.Else": "The other branch of a T.If."},
    concise=True,
)
def _arm(call: BuiltinCall) -> Value:
    return Arm(
        call.span, ScopeKind.BRANCH, at_top_of(call, IfScope, "`T.If`"), is_else=call.entry.name == "T.Else"
    )


def assertion(
    parser: Parser, condition: Argument, message: Argument | None, span: Span, kind: Value = "RuntimeError"
) -> Marker:
    """Emit an assertion, and return the scope that TVM opens after it."""
    if message and not isinstance(message.value, str | tuple | list):
        reject(parser, message, "a message")
    text, place = message or (None, span)
    if isinstance(text, tuple) and len(text) == 2 and isinstance(span.node, ast.Assert):
        kind, text = text
    parts = [_string(part, place) for part in (text if isinstance(text, tuple | list) else [text])]
    known = tuple(filter(None, parts)) if all(parts) else None
    emit(parser, AssertStmt(span, to_condition(parser, condition), _string(kind, place), known))
    return Marker(span, TirScopeKind.ASSERTION)


def _string(value: Value, span: Span) -> StringImm | None:
    return StringImm(span, STRING, value) if isinstance(value, str) else None


@dialect.builtin(Category.WITH, {"T.Assert": "Checks a condition when the code runs."}, concise=True)
def _assert(call: BuiltinCall) -> Value:
    return assertion(call.parser, call["condition"], call["message"], call.span, call["error_kind"].value)


@dialect.builtin(Category.SPECIAL, {"T.static_assert": "Checks a Python condition while parsing."})
def _static_assert(call: BuiltinCall) -> Value:
    condition, reason = call["x"], call["message"].value
    if truth(call.parser, condition.value) is False:
        suffix = f": {reason[:200]}" if isinstance(reason, str) and reason else ""
        raise Fault(rules.STATIC_ASSERT, f"`{condition.span.text()}` is false{suffix}", condition.span)
    return None


@dialect.builtin(
    Category.INTRINSIC, {"T.target": "A compilation target, from its name or its configuration."}
)
def _target(call: BuiltinCall) -> Value:
    if not isinstance(call["target_config"].value, str | dict):
        reject(call.parser, call["target_config"], "a target's name or configuration")
    parts = [call[name].value for name in ("target_config", "host")]
    written = [part.recipe or UNKNOWN if isinstance(part, Foreign) else part for part in parts]
    return Foreign("target", recipe=repr(written) if is_plain(written) else None)
