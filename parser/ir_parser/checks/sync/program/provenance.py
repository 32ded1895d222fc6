"""What the text shows about where a value comes from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Set

from ir_parser.checks.sync.program.expressions import is_private, pointee
from ir_parser.checks.sync.program.functions import ACROSS_LANES
from ir_parser.checks.sync.program.outline import Outline
from ir_parser.ir.expr import Binary, Buffer, Call, Cast, IntImm, Opaque, TensorLoad, TensorRegion, Var
from ir_parser.ir.node import Node, children, walk
from ir_parser.ir.span import Span

_DEEPEST = 12
_MOST_ORIGINS = 4


def _variable(node: Node) -> Node | None:
    if isinstance(node, TensorLoad | TensorRegion):
        return node.source if is_private(node.source) else None
    return node if isinstance(node, Var) or (isinstance(node, Buffer) and is_private(node)) else None


def buffer_of(outline: Outline, pointer: Node | None, depth: int = _DEEPEST) -> Buffer | None:
    """Return the buffer from whose address a pointer was computed."""
    if pointer is None or not depth:
        return None
    if found := pointee(pointer):
        return found[0]
    inner: Node | None = None
    match pointer:
        case Buffer():
            return pointer
        case Call(args=arguments):
            inner = next(iter(arguments), None)
        case Cast(value=inner) | Binary(a=inner):
            pass
        case Var() | TensorLoad() if len(assignments := outline.assignments.get(_variable(pointer), [])) == 1:
            inner = next(iter(assignments[0].operands or ()), None)
    return buffer_of(outline, inner, depth - 1)


def sources(outline: Outline, operands: Iterable[Node]) -> set[Node]:
    """Return all that some expressions are computed from, through any number of assignments."""
    found: set[Node] = set()
    pending = [*operands]
    while pending:
        node = pending.pop()
        if node not in found:
            found.add(node)
            pending += () if isinstance(node, Buffer) else children(node)
            for assignment in outline.assignments.get(node, ()):
                pending += assignment.operands or assignment.inputs
    return found


def origins(outline: Outline, operands: Iterable[Node]) -> Iterator[tuple[Span, str]]:
    """Yield where the stage and phase counters that some expressions read are started."""
    pending, seen, left = [*walk(operands)], set(), _MOST_ORIGINS
    while pending and left:
        variable = _variable(pending.pop(0))
        if not isinstance(variable, Buffer | Var) or variable in seen:
            continue
        seen.add(variable)
        match outline.assignments.get(variable, ()):
            case [only]:
                pending += walk(only.operands or ())
            case [first, _, *_] if isinstance(variable, Buffer) and variable.name:
                start = first.operands[0] if first.operands else None
                value = f" at {start.value}" if isinstance(start, IntImm) else ""
                yield first.span, f"`{variable.name}` starts{value} here"
                left -= 1


def differs(outline: Outline, values: Iterable[Node], ids: Set[Var]) -> bool:
    """Whether values are computed from other data, or another number, in threads that differ in some ids.

    It is enough that an id reaches them through sums, products and loads alone. If other lanes have any part
    in them, as in a reduction, all threads may have the same value.
    """
    pending, seen, is_reached = [(value, True) for value in values], set(), False
    while pending:
        node, is_direct = pending.pop()
        variable = _variable(node)
        if (key := (variable or node, is_direct)) in seen:
            continue
        seen.add(key)
        if isinstance(node, Opaque) or (isinstance(node, Call) and _mixes_lanes(node)):
            return False
        if variable is None:
            is_direct &= not isinstance(node, Binary) or node.op in ("Add", "Sub", "Mul")
            pending += ((inner, is_direct) for inner in children(node) if not isinstance(inner, Buffer))
            continue
        is_reached |= is_direct and variable in ids
        for assignment in outline.assignments.get(variable, ()):
            if assignment.operands is None:
                return False
            pending += ((operand, is_direct) for operand in assignment.operands)
    return is_reached


def _mixes_lanes(call: Call) -> bool:
    return call.op in ACROSS_LANES or "reduce" in call.op or "call" in call.op or "atomic" in call.op
