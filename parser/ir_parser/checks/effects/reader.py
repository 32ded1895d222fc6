"""Reads expressions as polynomials of loop variables and sizes. What depends on data reads as None."""

from __future__ import annotations

from collections.abc import Hashable, Mapping

from ir_parser.affine import constraints
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import (
    OPERATORS,
    Integer,
    as_atom,
    floordiv,
    floormod,
    is_known,
    maximum,
    minimum,
    power_of_two,
    select,
    variables,
)
from ir_parser.checks.effects.scope import Scope
from ir_parser.ir.accesses import operands
from ir_parser.ir.expr import Binary, Buffer, Call, Cast, Expr, IntImm, Opaque, Select, TensorLoad, Unary, Var
from ir_parser.ir.node import Node
from ir_parser.ir.purity import is_pure
from ir_parser.ir.types import DType

Values = Mapping[Var | Buffer, Integer]
"""The known values of variables and mutable scalars."""

DIVISIONS = ("FloorDiv", "FloorMod", "Div", "Mod")
_MOST_NODES = 200
_COMPARISONS = {
    "LT": lambda a, b: b - a - 1,
    "LE": lambda a, b: b - a,
    "GT": lambda a, b: a - b - 1,
    "GE": lambda a, b: a - b,
    "EQ": constraints.equal,
    "NE": constraints.unequal,
}


def choice(node: Node) -> tuple[Expr, Expr, Expr] | None:
    """Return the condition and the two values of `T.Select` or `T.if_then_else`."""
    match node:
        case Select():
            return node.condition, node.true_value, node.false_value
        case Call(op="tirx.if_then_else", args=(Expr() as condition, Expr() as a, Expr() as b)):
            return condition, a, b
    return None


class IntegerReader:
    """Reads expressions as polynomials, with the values that variables have at one place."""

    __slots__ = ("_nodes", "scope", "values")

    def __init__(self, scope: Scope, values: Values) -> None:
        self.scope = scope
        self.values = values
        self._nodes = 0

    def at(self, scope: Scope) -> IntegerReader:
        return self if scope is self.scope else IntegerReader(scope, self.values)

    def where(self, condition: Expr, holds: bool = True) -> IntegerReader:
        if isinstance(condition, IntImm) and bool(condition.value) == holds:
            return self
        constraint = self.constraint(condition)
        if constraint is None:
            return self.at(self.depending_on(condition))
        return self.at(self.scope.guarded(constraint if holds else constraints.negation(constraint)))

    def depending_on(self, *tested: Expr) -> Scope:
        """Return the scope under a test that cannot be read, with the loops that it may restrict."""
        if self.scope.hidden is None:
            return self.scope
        about: set[Hashable] = set()
        pending, has_data = list[Node](tested), False
        for _ in range(_MOST_NODES):
            match node := pending.pop():
                case Var() | TensorLoad() if (value := self.integer(node)) is not None:
                    about |= variables(value)
                case TensorLoad() if node.source.ty.storage_scope == "global":
                    # Integers may say which positions are valid. Floats are the values themselves.
                    pending += () if node.dtype and node.dtype.is_float else node.indices
                    has_data = True
                case Var() | TensorLoad():
                    about |= self.scope.box.keys()
                    has_data = True
                case _ if isinstance(node, Opaque) or (isinstance(node, Call) and not is_pure(node)):
                    break
                case _:
                    pending += operands(node)
            if not pending:
                return self.scope.behind_data(about) if has_data else self.scope.inexact()
        return self.scope.inexact()

    def integer(self, expr: Expr) -> Integer | None:
        if isinstance(expr, Var):
            return self.values.get(expr)
        if isinstance(expr, IntImm):
            return expr.value
        self._nodes = _MOST_NODES
        value = self._integer(expr)
        return value if value is not None and is_known(value) else None

    def constraint(self, condition: Expr) -> Integer | None:
        self._nodes = _MOST_NODES
        constraint = self._constraint(condition)
        return constraint if constraint is not None and is_known(constraint) else None

    def unwrapped(self, expr: Binary) -> Integer | None:
        """Return the result of an operator as it would be if its dtype were wide enough."""
        self._nodes = _MOST_NODES
        value = self._binary(expr)
        return value if value is not None and is_known(value) else None

    def load(self, load: TensorLoad) -> Integer | None:
        return self.values.get(load.source)

    def _integer(self, expr: Expr) -> Integer | None:
        if isinstance(expr, IntImm):
            return expr.value
        if isinstance(expr, Var):
            return self.values.get(expr)
        dtype = expr.dtype
        self._nodes -= 1
        if dtype is None or dtype.is_vector or self._nodes < 0:
            return None
        if isinstance(expr, TensorLoad):
            return self.load(expr)
        if dtype.code == "bool":
            constraint = self._constraint(expr)
            return None if constraint is None else select(constraint, 1, 0)
        if not dtype.is_integer:
            return None
        if isinstance(expr, Binary):
            return self._wrapped(self._binary(expr), dtype, dtype)
        if isinstance(expr, Cast):
            return self._wrapped(self._integer(expr.value), expr.value.dtype or dtype, dtype)
        if picked := choice(expr):
            constraint, a, b = self._constraint(picked[0]), self._integer(picked[1]), self._integer(picked[2])
            return None if constraint is None or a is None or b is None else select(constraint, a, b)
        return None

    def _wrapped(self, value: Integer | None, source: DType, dtype: DType) -> Integer | None:
        """Wrap an unsigned or narrow value around. Overflow of other values is reported separately."""
        if value is None or (dtype.bits >= 32 and source.code == dtype.code == "int"):
            return value
        (low, high), (least, greatest) = interval(value, self.scope.box), dtype.limits()
        if least <= low and high <= greatest:
            return value
        return floormod(value - least, greatest - least + 1) + least

    def _binary(self, expr: Binary) -> Integer | None:
        a = self._integer(expr.a)
        b = None if a is None else self._integer(expr.b)
        if a is None or b is None:
            return None
        op = expr.op
        if op in ("LShift", "RShift"):
            low, high = interval(b, self.scope.box)
            if low < 0 or high >= min(63, expr.dtype.bits if expr.dtype else 0):
                return None
            op, b = "Mul" if op == "LShift" else "FloorDiv", power_of_two(b)
        if op in DIVISIONS and interval(b, self.scope.box)[0] <= 0:
            return None
        if op in ("Div", "Mod"):
            if interval(a, self.scope.box)[0] < 0:
                quotient = select(a, floordiv(a, b), -floordiv(-a, b))
                return quotient if op == "Div" else a - quotient * b
            op = f"Floor{op}"
        return OPERATORS[op](a, b) if op in OPERATORS else None

    def _constraint(self, expr: Expr) -> Integer | None:
        self._nodes -= 1
        match expr:
            case _ if self._nodes < 0:
                return None
            case Binary(op=op) if op in _COMPARISONS:
                a = self._integer(expr.a)
                b = None if a is None else self._integer(expr.b)
                return None if a is None or b is None else _COMPARISONS[op](a, b)
            case Binary(op="And" | "Or" | "BitwiseAnd" | "BitwiseOr" as op) if str(expr.ty) == "bool":
                a, b = self._constraint(expr.a), self._constraint(expr.b)
                return None if a is None or b is None else (minimum if op.endswith("And") else maximum)(a, b)
            case Unary(op="Not"):
                inner = self._constraint(expr.a)
                return None if inner is None else constraints.negation(inner)
            case (
                Call(op="T.likely", args=(Expr() as condition, *_))
                | Cast(ty=DType(code="bool"), value=condition)
            ):
                return self._constraint(condition)
            case IntImm() | Var() | TensorLoad() | Expr(ty=DType(code="int" | "uint")):
                value = self._integer(expr)
                atom = None if value is None else as_atom(value)
                if atom and atom.head == "Select" and atom.operands[1:] == (1, 0):
                    return atom.operands[0]
                return None if value is None else constraints.unequal(value, 0)
        return None
