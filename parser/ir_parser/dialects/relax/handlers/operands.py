"""How Python's operators, subscripts and calls apply to Relax's values, and how those are described."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import Fault, PendingFix
from ir_parser.dialects.migration.rules import OLD_SPELLING
from ir_parser.dialects.module.callees import Callee
from ir_parser.dialects.relax import rules
from ir_parser.dialects.relax.builtins.annotations import Annotation
from ir_parser.dialects.relax.builtins.calls import call_function
from ir_parser.dialects.relax.builtins.literals import field_of
from ir_parser.dialects.relax.convert import dialect
from ir_parser.dialects.relax.relations import is_complete
from ir_parser.ir.kinds import Kind, NameKind
from ir_parser.ir.relax import RelaxExpr, RelaxVar, ShapeExpr
from ir_parser.ir.relax_types import FuncType, ShapeType, TensorType, TupleType
from ir_parser.ir.span import Span
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Behaviour, Parser
from ir_parser.script.python import calls, members
from ir_parser.script.values import UNKNOWN, Argument, Description, Partial, Value

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add",
    ast.Sub: "subtract",
    ast.Mult: "multiply",
    ast.Div: "divide",
    ast.FloorDiv: "floor_divide",
    ast.Mod: "mod",
    ast.Pow: "power",
    ast.Lt: "less",
    ast.LtE: "less_equal",
    ast.Gt: "greater",
    ast.GtE: "greater_equal",
    ast.USub: "negative",
}
_KINDS = {TensorType: "tensor", ShapeType: "shape", TupleType: "tuple", FuncType: "function"}


def _operator(parser: Parser, op: type[ast.AST], operands: list[Argument], span: Span) -> Value:
    if op not in _OPERATORS:
        advice = "; use `R.matmul`" if op is ast.MatMult else "; call the operator of `R` instead"
        raise Fault(core.INVALID_OPERATION, f"Relax does not have this operator{advice}")
    for value, where in operands:
        if isinstance(value, int | float):
            raise Fault(
                rules.OPERAND_KIND, f"write this number as a tensor: `R.const({where.text()}, dtype)`", where
            )
    return calls.call(
        parser, parser.language.catalog.find(f"R.{_OPERATORS[op]}") or UNKNOWN, Arguments(operands), span
    )


@dialect.behaviour(RelaxExpr)
class _ExprBehaviour(Behaviour[RelaxExpr]):
    def describe(self, value: RelaxExpr) -> Description:
        kind: Kind | str = next(
            (word for kind, word in _KINDS.items() if isinstance(value.ty, kind)), "value"
        )
        notes: tuple[str, ...] = ()
        if isinstance(value, RelaxVar):
            kind = value.kind if value.kind is NameKind.PARAMETER else kind
            notes = ("Local to its dataflow block.",) if value.is_dataflow else ()
        is_callable = isinstance(value.ty, FuncType)
        return Description(kind, str(value.ty or ""), notes, is_complete(value.ty), is_callable=is_callable)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        value = owner.value
        assert isinstance(value, RelaxExpr)
        is_old = parser.language.catalog.profile.struct_info
        if name == "struct_info" and not is_old:
            fix = PendingFix("Use `ty`", ((span, "ty"),))
            parser.report(OLD_SPELLING, "`struct_info` became `ty` in TVM 0.26", span, fix=fix)
        if name in ("ty", "struct_info"):
            return Annotation(value.ty, exact=False)
        if name == "astype":
            return Partial(parser.language.catalog.find("R.astype") or UNKNOWN, (value,))
        if is_old or not (isinstance(value, RelaxVar) and isinstance(value.ty, TensorType)):
            return UNKNOWN
        if name in ("shape", "dtype", "ndim"):
            raise Fault(core.UNKNOWN_ATTRIBUTE, f"a Relax tensor has no `{name}`; use `.ty.{name}`", span)
        fields = parser.language.catalog.fields("Var")
        if fields and name not in fields and not name.startswith("_"):
            raise members.no_member(owner.span.text(), name, ("astype", "ty"), span)
        return UNKNOWN

    def subscript(self, parser: Parser, value: RelaxExpr, index: Argument, span: Span) -> Value:
        if isinstance(value, ShapeExpr):
            return members.subscript(parser, Argument(value.values, value.span), index, span)
        return field_of(value, index, span) if isinstance(value.ty, TupleType | None) else NotImplemented

    def items(self, value: RelaxExpr) -> Value:
        if isinstance(value, ShapeExpr):
            return list(value.values)
        if isinstance(value.ty, TupleType):
            return [
                field_of(value, Argument(index, value.span), value.span)
                for index in range(len(value.ty.fields))
            ]
        return UNKNOWN if value.ty is None else NotImplemented

    def call(self, parser: Parser, value: RelaxExpr, arguments: Arguments, span: Span) -> Value:
        if not isinstance(value.ty, FuncType | None):
            return NotImplemented
        return call_function(parser, Argument(value, span), arguments, span)

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        if any(
            isinstance(side.value, RelaxExpr) and not isinstance(side.value.ty, TensorType)
            for side in (left, right)
        ):
            return UNKNOWN
        return _operator(parser, op, [left, right], span)

    def unary(self, parser: Parser, op: type[ast.AST], operand: Argument, span: Span) -> Value:
        assert isinstance(operand.value, RelaxExpr)
        return _operator(parser, op, [operand], span) if isinstance(operand.value.ty, TensorType) else UNKNOWN


@dialect.behaviour(Callee)
class _CalleeBehaviour(Behaviour[Callee]):
    def describe(self, value: Callee) -> Description:
        return Description(
            value.kind, str(value.type) if value.type.params is not None else "", is_callable=True
        )

    def call(self, parser: Parser, value: Callee, arguments: Arguments, span: Span) -> Value:
        if parser.token != dialect.token:
            return UNKNOWN
        if arguments.keywords:
            raise Fault(core.ARGUMENTS, f"`{value.name}` takes its arguments by position only")
        return call_function(parser, Argument(value, span), arguments, span)
