"""Where TileLang's values behave differently from TIR's, and how they are described."""

from __future__ import annotations

import ast
from dataclasses import replace

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang import symbolic
from ir_parser.dialects.tilelang.builder import dialect
from ir_parser.dialects.tilelang.checks.memory import registers_of, size_of
from ir_parser.dialects.tilelang.handlers import indexing
from ir_parser.dialects.tilelang.values import SHARED, Dtype, Tile, dtype_of, is_device_value, variable_in
from ir_parser.dialects.tir import arithmetic
from ir_parser.dialects.tir.builtins.types import DECLARED
from ir_parser.dialects.tir.convert import to_number, to_operand
from ir_parser.dialects.tir.handlers.operands import (
    OPERATORS,
    BufferBehaviour,
    ExprBehaviour,
    RegionBehaviour,
    buffer_data,
)
from ir_parser.ir.expr import Buffer, Expr, FloatImm, IntImm, Opaque, TensorLoad, TensorRegion, Var
from ir_parser.ir.span import Span
from ir_parser.ir.types import parse_dtype
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Behaviour, Parser
from ir_parser.script.python.members import no_member
from ir_parser.script.python.operators import OPERATORS as PYTHON_OPERATORS
from ir_parser.script.python.operators import bounded
from ir_parser.script.values import (
    UNKNOWN,
    Argument,
    Description,
    Function,
    Partial,
    Unknown,
    Value,
    is_plain,
)

_REGION_MEMBERS = ("buffer", "region", "id_", "is_", "same_as", "script", "show", "span")
_TENSOR_METHODS = {
    **dict.fromkeys(("to", "float", "half", "int", "long"), "{}.astype(...)"),
    **{
        name: f"T.{name}({{}})"
        for name in ("abs", "exp", "exp2", "log", "log2", "rsqrt", "sigmoid", "sqrt", "tanh")
    },
}
"""The methods that a value has in PyTorch or Triton, and how TileLang spells each."""


def _dtype_value(entry: Entry) -> Value:
    if entry.dtype is None or entry.catalog.package != dialect.token:
        return NotImplemented
    return Dtype(entry.dtype) if parse_dtype(entry.dtype) else Unknown(entry.name.rpartition(".")[2])


dialect.value_families.append(_dtype_value)


@dialect.behaviour(Dtype)
class _DtypeBehaviour(Behaviour[Dtype]):
    def describe(self, value: Dtype) -> Description:
        return Description("dtype", notes=("Calling it casts a value.",), value=str(value))

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        dtype = parse_dtype(str(owner.value))
        if dtype is None or dtype.code == "bool":
            return UNKNOWN
        size = -(-dtype.bits * dtype.lanes // 8)
        return {"bits": dtype.bits, "lanes": dtype.lanes, "bytes": size, "itemsize": size}.get(name, UNKNOWN)

    def call(self, parser: Parser, value: Dtype, arguments: Arguments, span: Span) -> Value:
        dtype, given = parse_dtype(value), arguments.positional
        if len(given) > 1 or not arguments.complete or any(isinstance(item.value, str) for item in given):
            return Opaque(span, dtype if len(given) == 1 else None, "", tuple(map(to_operand, given)))
        if not given or given[0].value is None:
            return Var(span, dtype, role=DECLARED)
        if isinstance(given[0].value, int | float) and dtype and not dtype.is_vector:
            return arithmetic.constant(given[0].value, dtype, span)
        return arithmetic.cast(to_number(parser, given[0]), dtype, span)

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        if is_plain(left.value, right.value) and op in (ast.Eq, ast.NotEq, ast.Add):
            return bounded(PYTHON_OPERATORS[op][1], left.value, right.value)
        return UNKNOWN


def _mask(argument: Argument, other: Value) -> Argument:
    """Give a Python integer of any size the dtype of the other operand of a bitwise operator."""
    value, dtype = argument.value, other.dtype if isinstance(other, Expr) else None
    if not (isinstance(value, int) and dtype and dtype.is_integer):
        return argument
    value = value % 2**dtype.bits if dtype.code == "uint" and value < 0 else value
    return Argument(arithmetic.constant(value, dtype.element, argument.span), argument.span)


@dialect.behaviour(Expr)
class _ExprBehaviour(ExprBehaviour):
    def describe(self, value: Expr) -> Description:
        description = super().describe(value)
        variable = variable_in(value)
        return description._replace(type=_dtype(variable, "")) if variable else description

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        value = owner.value
        assert isinstance(value, Expr)
        if name == "dtype":
            return Dtype(value.dtype) if value.dtype else UNKNOWN
        if name == "astype":
            return Partial(parser.language.libraries[dialect.token].find("tilelang.language.cast"), (value,))
        if name == "value" and isinstance(value, IntImm | FloatImm):
            return value.value
        if name in _TENSOR_METHODS and is_device_value(value):
            advice = _TENSOR_METHODS[name].format(owner.span.text())
            raise Fault(
                core.UNKNOWN_ATTRIBUTE, f"a value of the kernel has no `{name}`; use `{advice}`", span
            )
        return value.source if name == "buffer" and isinstance(value, TensorLoad) else UNKNOWN

    def items(self, value: Expr) -> Value:
        # So that one index can be unpacked as several are.
        return [value] if isinstance(value, Var) else super().items(value)

    def binary(self, parser: Parser, op: type[ast.AST], left: Argument, right: Argument, span: Span) -> Value:
        a, b = (side.value.value if isinstance(side.value, IntImm) else side.value for side in (left, right))
        if op in (ast.Eq, ast.NotEq):
            if isinstance(a, int) and isinstance(b, int):
                return (a == b) == (op is ast.Eq)
            if any(isinstance(side, str | Function | None) for side in (a, b)):
                return UNKNOWN
        if OPERATORS.get(op) in arithmetic.BITWISE | arithmetic.SHIFTS:
            left, right = _mask(left, right.value), _mask(right, left.value)
        if op in (ast.Div, ast.Pow) and not any(map(is_device_value, (left.value, right.value))):
            # Once it has been given a name, a constant is a Python number.
            return UNKNOWN
        return super().binary(parser, op, left, right, span)

    def unary(self, parser: Parser, op: type[ast.AST], operand: Argument, span: Span) -> Value:
        return operand.value if op is ast.UAdd else super().unary(parser, op, operand, span)

    def join(self, first: Expr, second: Expr) -> Value:
        if variable_in(first) or variable_in(second):
            return first if variable_in(first) and self.describe(first) == self.describe(second) else UNKNOWN
        return Opaque(first.span, first.ty) if first.ty and first.ty == second.ty else UNKNOWN


def _dtype(buffer: Buffer, quote: str = '"') -> str:
    if buffer.ty.dtype:
        return f"{quote}{buffer.ty.dtype}{quote}"
    return buffer.spelt_dtype if isinstance(buffer, Tile) else "?"


@dialect.behaviour(Tile)
class _TileBehaviour(BufferBehaviour):
    def describe(self, value: Buffer | TensorRegion) -> Description:
        assert isinstance(value, Tile)
        description, ty = super().describe(value), value.ty
        shape = value.spelt_shape if ty.shape is None else symbolic.spell_shape(ty.shape)
        size = size_of(value) if ty.storage_scope in SHARED else None
        notes = [*description.notes, *([f"Size: {size:,} bytes"] if size else [])]
        notes += [f"Registers: at least {least:,} in each thread"] if (least := registers_of(value)) else []
        notes += [f"A view of {value.viewed.name}"] if value.viewed and value.viewed.name else []
        return description._replace(type=f"Buffer({shape}, {_dtype(value)})", notes=tuple(notes))

    def subscript(self, parser: Parser, value: Buffer | TensorRegion, index: Argument, span: Span) -> Value:
        assert isinstance(value, Tile)
        return indexing.load(parser, value, index, span)

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        buffer = owner.value
        assert isinstance(buffer, Tile)
        if name == "dtype":
            return dtype_of(buffer)
        if name == "shape" and buffer.ty.shape is not None:
            return buffer.ty.shape
        fields = parser.language.libraries[dialect.token].fields("Buffer")
        if fields and name not in fields and not name.startswith("_"):
            raise no_member(owner.span.text(), name, fields, span)
        if name not in ("shape", "strides", "scope", "name"):
            parser.mark_escaped(buffer)
        return buffer_data(buffer, span) if name == "data" else UNKNOWN

    def join(self, first: Buffer | TensorRegion, second: Buffer | TensorRegion) -> Value:
        assert isinstance(first, Tile)
        if self.describe(first) != self.describe(second):
            return UNKNOWN
        # Neither may be taken for the one that later statements read and write.
        return replace(first)


@dialect.behaviour(TensorRegion)
class _RegionBehaviour(RegionBehaviour):
    def describe(self, value: Buffer | TensorRegion) -> Description:
        assert isinstance(value, TensorRegion)
        shape = symbolic.spell_shape([part.extent for part in value.region])
        return super().describe(value)._replace(type=f"Region({shape}, {_dtype(value.source)})")

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        assert isinstance(owner.value, TensorRegion)
        if name not in _REGION_MEMBERS and not name.startswith("_"):
            advice = f"; `T.{name}` takes a whole buffer" if name in ("reshape", "view") else ""
            raise Fault(
                core.UNKNOWN_ATTRIBUTE,
                f"a slice has no `{name}`, only a `buffer` and a `region`{advice}",
                span,
            )
        return owner.value.source if name == "buffer" else UNKNOWN
