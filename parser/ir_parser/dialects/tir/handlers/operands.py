"""How Python's operators, subscripts and attributes apply to TIR's values, and how those are described."""

from __future__ import annotations

import ast

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import arithmetic, rules
from ir_parser.dialects.tir.builder import TirScope, dialect
from ir_parser.dialects.tir.convert import is_understood, is_vector_slice, to_number, to_operand, wrong_kind
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import (
    Foreign,
    Meta,
    ModuleFunction,
    NewScalar,
    SubIndexer,
)
from ir_parser.ir.expr import (
    Binary,
    Buffer,
    BufferType,
    Call,
    Cast,
    Expr,
    FloatImm,
    IntImm,
    Opaque,
    TensorLoad,
    TensorRegion,
    Unary,
    Var,
)
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.printer import show, show_range, show_shape
from ir_parser.ir.span import Span
from ir_parser.ir.types import PointerType
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Behaviour, Parser
from ir_parser.script.python.members import no_member
from ir_parser.script.values import UNKNOWN, Argument, BuiltinMethod, Description, Value

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "Add",
    ast.Sub: "Sub",
    ast.Mult: "Mul",
    ast.Div: "Div",
    ast.FloorDiv: "FloorDiv",
    ast.Mod: "FloorMod",
    ast.LShift: "LShift",
    ast.RShift: "RShift",
    ast.BitAnd: "BitwiseAnd",
    ast.BitOr: "BitwiseOr",
    ast.BitXor: "BitwiseXor",
    ast.Eq: "EQ",
    ast.NotEq: "NE",
    ast.Lt: "LT",
    ast.LtE: "LE",
    ast.Gt: "GT",
    ast.GtE: "GE",
}


def member(parser: Parser, owner: Argument, catalog_type: str, name: str, span: Span) -> Value:
    """Return a method that the catalog lists for a kind of value. Any other attribute is Unknown."""
    fields = parser.language.catalog.fields(catalog_type)
    if name == "value" and isinstance(owner.value, Buffer | NewScalar) and parser.language.written.translated:
        return owner.value  # An allocation gives a wrapper there, which only a script's assignment removes.
    if name in fields:
        return BuiltinMethod(owner.value, fields[name]) if fields[name].callable else UNKNOWN
    if fields and parser.language.catalog.profile.exact and not name.startswith("_"):
        raise no_member(owner.span.text(), name, fields, span)
    return UNKNOWN


def is_known(*parts: Expr) -> bool:
    return not any(part.ty is None or isinstance(part, Opaque) for part in parts)


def _name(value: Var | Buffer, name: str, span: Span) -> None:
    if not value.name:
        value.name, value.span = name, span


@dialect.behaviour(Expr)
class ExprBehaviour(Behaviour[Expr]):
    def describe(self, value: Expr) -> Description:
        dtype, complete = str(value.ty or ""), value.ty is not None
        if isinstance(value, TensorLoad) and value.source.kind is NameKind.SCALAR:
            scope = value.source.ty.storage_scope
            return Description(NameKind.SCALAR, dtype, (f"Scope: {scope or 'unknown'}",), complete)
        if not isinstance(value, Var):
            kind = "pointer" if isinstance(value.ty, PointerType) else "expression"
            number = show(value) if isinstance(value, IntImm | FloatImm) else ""
            return Description(kind, dtype, complete=complete, value=number)
        role, notes = value.role, [value.role.detail] if value.role.detail else []
        if role.domain:
            notes.insert(0, f"Range: {show_range(role.domain)}")
            complete = complete and is_known(role.domain.min, role.domain.extent)
        return Description(role.kind, dtype, tuple(notes), complete)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        value = owner.value
        assert isinstance(value, Expr)
        if value.ty is None:
            return member(parser, owner, "Expr", name, span) if name == "astype" else UNKNOWN
        if isinstance(value, IntImm | FloatImm) and name == "value":
            return value.value
        if isinstance(value, TensorLoad) and name == "source":
            return value.source
        if name == "dtype" and parser.language.catalog.profile.expression_dtype:
            return str(value.dtype) if value.dtype else UNKNOWN
        if name in ("dtype", "shape", "data", "strides", "elem_offset", "ptr_to") and not isinstance(
            value, IntImm
        ):
            advice = "; use `.ty.dtype`" if name == "dtype" and value.dtype else ""
            message = f"`{owner.span.text()}` is not a buffer, so it has no `{name}`{advice}"
            raise Fault(core.UNKNOWN_ATTRIBUTE, message, span)
        return member(parser, owner, "Expr", name, span)

    def subscript(self, parser: Parser, value: Expr, index: Argument, span: Span) -> Value:
        return NotImplemented if value.dtype or isinstance(value.ty, PointerType) else UNKNOWN

    def call(self, parser: Parser, value: Expr, arguments: Arguments, span: Span) -> Value:
        return NotImplemented if value.dtype else UNKNOWN

    def items(self, value: Expr) -> Value:
        return NotImplemented if value.dtype or isinstance(value.ty, PointerType) else UNKNOWN

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        sides = left.value, right.value
        if op is ast.MatMult or any(isinstance(side, tuple | list) for side in sides):
            # A stride on a layout's axis, or a sequence repeated a constant number of times.
            return UNKNOWN
        if op is ast.Mod and isinstance(left.value, str):
            return UNKNOWN
        if op is ast.Pow:
            if any(isinstance(side, Expr) and side.dtype for side in sides):
                raise Fault(core.INVALID_OPERATION, "TIR has no `**`; use `T.pow`")
            return UNKNOWN
        a, b = arithmetic.operands(parser, OPERATORS[op], left, right)
        is_signed = (
            isinstance(side.value, int) or (expr.dtype and expr.dtype.code == "int")
            for side, expr in ((left, a), (right, b))
        )
        if op is ast.Div and all(is_signed):
            message = "`/` on integers is ambiguous in TIR; use `//` or `T.truncdiv`, or cast to a float"
            raise Fault(rules.DTYPE_MISMATCH, message)
        return arithmetic.operate(OPERATORS[op], a, b, span)

    def unary(self, parser: Parser, op: type[ast.AST], operand: Argument, span: Span) -> Value:
        value = operand.value
        assert isinstance(value, Expr)
        if value.ty is None:
            return Opaque(span, None, "", (value,))
        if value.dtype is None or op is ast.UAdd or (op is ast.Invert and value.dtype.is_float):
            return NotImplemented
        if op is ast.Invert:
            return Unary(span, value.ty, "BitwiseNot", value)
        if value.dtype.code in ("uint", "bool"):
            raise Fault(rules.DTYPE_MISMATCH, f"a {value.dtype} cannot be negated; cast it to a signed dtype")
        return arithmetic.operate("Mul", value, arithmetic.constant(-1, value.dtype.element, span), span)

    def may_be_none(self, value: Expr) -> bool:
        return isinstance(value, Var) and value.role.kind is NameKind.OPTIONAL_PARAMETER

    def constant(self, value: Expr) -> Value:
        return value.value if isinstance(value, IntImm) else UNKNOWN

    def varies(self, value: Expr, depth: int = 4) -> bool:
        if isinstance(value, Var | TensorLoad):
            return value.ty is not None
        parts = (
            (value.a, value.b)
            if isinstance(value, Binary)
            else (value.value,)
            if isinstance(value, Cast)
            else ()
        )
        return depth > 0 and is_known(*parts) and any(self.varies(part, depth - 1) for part in parts)

    def join(self, first: Expr, second: Expr) -> Value:
        if first.ty != second.ty or first.ty is None:
            return UNKNOWN
        if isinstance(first, Var) or (isinstance(first, TensorLoad) and first.source.kind is NameKind.SCALAR):
            return first
        return Opaque(first.span, first.ty)

    def named(self, value: Expr, name: str, span: Span) -> None:
        if isinstance(value, Var):
            _name(value, name, span)
        elif isinstance(value, TensorLoad) and value.source.kind is NameKind.SCALAR:
            _name(value.source, name, span)


def buffer_data(buffer: Buffer, span: Span) -> Expr:
    return Call(span, PointerType(buffer.ty.dtype, buffer.ty.storage_scope), "tirx.buffer_data", (buffer,))


def _type_field(ty: BufferType, name: str) -> Value:
    if name == "dtype" and ty.dtype:
        return str(ty.dtype)
    return ty.shape if name == "shape" and ty.shape is not None else UNKNOWN


class _NotANumber(Behaviour[Buffer | TensorRegion]):
    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        if not (is_understood(left.value) and is_understood(right.value)):
            return UNKNOWN
        if op in OPERATORS and any(is_vector_slice(parser, side) for side in (left, right)):
            return arithmetic.operate(OPERATORS[op], to_number(parser, left), to_number(parser, right), span)
        for side in (left, right):
            if isinstance(side.value, Buffer | TensorRegion):
                parser.blame(wrong_kind(parser, side, "a number"), side.span.node)
        return Opaque(span, None)

    def unary(self, parser: Parser, op: type[ast.AST], operand: Argument, span: Span) -> Value:
        if is_vector_slice(parser, operand):
            return ExprBehaviour().unary(parser, op, Argument(to_number(parser, operand), operand.span), span)
        raise wrong_kind(parser, operand, "a number")

    def items(self, value: Buffer | TensorRegion) -> Value:
        return UNKNOWN


@dialect.behaviour(Buffer)
class BufferBehaviour(_NotANumber):
    def describe(self, value: Buffer | TensorRegion) -> Description:
        assert isinstance(value, Buffer)
        ty = value.ty
        notes = [f"Scope: {ty.storage_scope or 'unknown'}"]
        notes += [f"Strides: {show_shape(ty.strides)}"] if ty.strides else []
        complete = ty.shape is not None and is_known(*ty.shape) and bool(ty.dtype and ty.storage_scope)
        dtype = f'"{ty.dtype}"' if ty.dtype else "?"
        return Description(value.kind, f"Buffer({show_shape(ty.shape)}, {dtype})", tuple(notes), complete)

    def subscript(self, parser: Parser, value: Buffer | TensorRegion, index: Argument, span: Span) -> Value:
        assert isinstance(value, Buffer)
        return access.subscript(parser, access.whole(value, span), index, span)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        buffer = owner.value
        assert isinstance(buffer, Buffer)
        match name:
            case "data":
                return buffer_data(buffer, span)
            case "ty":
                return buffer.ty
            case "dtype" | "shape":
                return _type_field(buffer.ty, name)
            case "strides" if buffer.ty.strides:
                return buffer.ty.strides
            case "elem_offset" if isinstance(buffer.ty.elem_offset, IntImm):
                return buffer.ty.elem_offset
            case "allocated_addr" if isinstance(buffer.ty.allocated_addr, int):
                return (access.integer(buffer.ty.allocated_addr, span),)
            case "sub":
                return SubIndexer(buffer)
        return member(parser, owner, "Var", name, span)

    def may_be_none(self, value: Buffer | TensorRegion) -> bool:
        return isinstance(value, Buffer) and value.kind is NameKind.OPTIONAL_PARAMETER

    def join(self, first: Buffer | TensorRegion, second: Buffer | TensorRegion) -> Value:
        return first if self.describe(first) == self.describe(second) else UNKNOWN

    def named(self, value: Buffer | TensorRegion, name: str, span: Span) -> None:
        assert isinstance(value, Buffer)
        _name(value, name, span)


@dialect.behaviour(BufferType)
class _BufferTypeBehaviour(Behaviour[BufferType]):
    def describe(self, value: BufferType) -> Description:
        return Description("buffer type")

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, BufferType)
        return _type_field(owner.value, name)


@dialect.behaviour(TensorRegion)
class RegionBehaviour(_NotANumber):
    def describe(self, value: Buffer | TensorRegion) -> Description:
        assert isinstance(value, TensorRegion)
        extents, ty = [part.extent for part in value.region], value.source.ty
        notes = f"Part of {value.source.name or 'a buffer'}", f"Scope: {ty.storage_scope or 'unknown'}"
        shown = f'Region({show_shape(extents)}, "{ty.dtype or "?"}")'
        return Description("region", shown, notes, is_known(*extents) and bool(ty.dtype))

    def subscript(self, parser: Parser, value: Buffer | TensorRegion, index: Argument, span: Span) -> Value:
        assert isinstance(value, TensorRegion)
        return access.subscript(parser, value, index, span)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, TensorRegion)
        return owner.value.source if name == "source" else member(parser, owner, "TensorRegion", name, span)


@dialect.behaviour(Foreign)
class _ForeignBehaviour(Behaviour[Foreign]):
    def describe(self, value: Foreign) -> Description:
        return Description(value.label)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, Foreign)
        known = dict(owner.value.fields)
        return known[name] if name in known else member(parser, owner, owner.value.catalog_type, name, span)

    def subscript(self, parser: Parser, value: Foreign, index: Argument, span: Span) -> Value:
        return UNKNOWN

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        is_stride = op is ast.MatMult and isinstance(right.value, Foreign) and right.value.has_threads
        return Foreign("stride", has_threads=True) if is_stride else UNKNOWN

    def items(self, value: Foreign) -> Value:
        return UNKNOWN


@dialect.behaviour(Meta)
class _MetaBehaviour(Behaviour[Meta]):
    def describe(self, value: Meta) -> Description:
        return Description("T.meta_var")

    def items(self, value: Meta) -> Value:
        return [Meta(item) for item in value.value] if isinstance(value.value, tuple | list) else UNKNOWN


@dialect.behaviour(TirScope)
class _ScopeBehaviour(Behaviour[TirScope]):
    def describe(self, value: TirScope) -> Description:
        return Description(value.kind)


@dialect.behaviour(ModuleFunction)
class _FunctionBehaviour(Behaviour[ModuleFunction]):
    def describe(self, value: ModuleFunction) -> Description:
        return Description("PrimFunc", signature=value.signature, is_callable=True)

    def call(self, parser: Parser, value: ModuleFunction, arguments: Arguments, span: Span) -> Value:
        if arguments.keywords:
            raise Fault(core.ARGUMENTS, f"`{value.name}` takes its arguments by position only")
        return Call(span, value.result, value.name, tuple(map(to_operand, arguments.positional)))
