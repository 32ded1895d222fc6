"""Short renderings of expressions and shapes for messages and hovers."""

from __future__ import annotations

from collections.abc import Sequence

from ir_parser.ir.expr import Binary, Cast, Expr, FloatImm, IntImm, Opaque, Range, Var

_INFIX = {
    "LShift": ("<<", 1),
    "RShift": (">>", 1),
    "Add": ("+", 2),
    "Sub": ("-", 2),
    "Mul": ("*", 3),
    "FloorDiv": ("//", 3),
    "FloorMod": ("%", 3),
}
_DEPTH = 6


def show(expr: Expr, outer: int = 0, depth: int = 0) -> str:
    """Render an expression. `outer` is the precedence of the operator around it."""
    match expr:
        case IntImm(value=value) | FloatImm(value=value):
            return str(value)
        case Var(name=name):
            return name or "?"
        case Opaque(label=label):
            return f"({label})" if outer and " " in label else label or "?"
        case _ if depth >= _DEPTH:
            return "..."
        case Cast(value=value):
            return show(value, outer, depth + 1)
        case Binary(op=op, a=a, b=b) if op in _INFIX:
            symbol, precedence = _INFIX[op]
            text = f"{show(a, precedence, depth + 1)} {symbol} {show(b, precedence + 1, depth + 1)}"
            return f"({text})" if precedence < outer else text
        case Binary(op="Min" | "Max" as op, a=a, b=b):
            return f"{op.lower()}({show(a, 0, depth + 1)}, {show(b, 0, depth + 1)})"
        case _:
            return expr.span.text()


def show_shape(shape: Sequence[Expr] | None) -> str:
    if shape is None:
        return "?"
    return "(" + ", ".join(map(show, shape)) + (",)" if len(shape) == 1 else ")")


def show_range(domain: Range) -> str:
    start, extent = domain.min, domain.extent
    match start, extent:
        case IntImm(value=0), _:
            end = show(extent)
        case IntImm(value=first), IntImm(value=count):
            end = str(first + count)
        case _, Binary(op="Sub", a=stop, b=subtracted) if show(subtracted) == show(start):
            end = show(stop)
        case _:
            end = f"{show(start, 2)} + {show(extent, 2)}"
    return f"[{show(start)}, {end})"
