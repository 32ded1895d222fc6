"""A second name for a register is no copy. This finds one that is read as if it were."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from ir_parser.dialects.tir.builder import builder_of
from ir_parser.dialects.tir.builtins.control import WhileScope
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tirx_lite import rules
from ir_parser.ir.expr import OUTPUT, Buffer, Call, Expr, IntImm, TensorLoad
from ir_parser.ir.memo import per_statement
from ir_parser.ir.outline import substatements
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, Evaluate, Stmt, Undecided
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.values import Argument, Value

_MOST_SEARCHED = 200
"""A store is looked for among this many statements after the alias, so that a read has a bounded cost."""


@dataclass(frozen=True, eq=False, slots=True)
class Alias(Binding):
    """Remembers the statements among which the name was bound, and how many of them came before it."""

    original: str = ""
    siblings: list[Stmt] = field(default_factory=list)
    position: int = 0


def is_register(value: Value) -> bool:
    return isinstance(value, TensorLoad) and value.source.ty.storage_scope == "local"


def make_alias(parser: Parser, name: str, source: Argument) -> None:
    """Mark a name that was just bound, if its value is a register at a constant index."""
    register, binding = source.value, parser.frame.bindings[name]
    if not (isinstance(register, TensorLoad) and is_register(register) and binding.value is register):
        return
    if _constants(register.indices) is not None:
        parser.replay.forbid()  # Its readers look at what this parse has emitted since.
        # Indices of its own tell a store through the alias from one through another name.
        twin = replace(register, indices=tuple(map(replace, register.indices)))
        siblings, original = builder_of(parser).scopes[-1].statements, source.span.text()
        parser.frame.bindings[name] = Alias(
            name, twin, binding.span, True, binding.rebound, original, siblings, len(siblings)
        )


def check_read(parser: Parser, alias: Alias, use: Span) -> None:
    """Report an alias of a register that had a value, and has since got another through another name."""
    register = alias.value
    assert isinstance(register, TensorLoad) and alias.span
    since = [*stores(alias.siblings[alias.position : alias.position + _MOST_SEARCHED], register)]
    if not since or any(indices == register.indices for indices, _ in since):
        return
    scopes = builder_of(parser).stack
    depth = next((at for at, scope in enumerate(scopes) if scope.statements is alias.siblings), None)
    # In a later loop, the name is most likely a shorthand for a register that changes in each iteration.
    if depth is None or any(isinstance(scope, LoopScope | WhileScope) for scope in scopes[depth + 1 :]):
        return
    earlier = [*(scope.statements for scope in scopes[:depth]), alias.siblings[: alias.position]]
    if any(any(stores(statements, register)) for statements in reversed(earlier)):
        message = (
            f"`{alias.name}` is another name for `{alias.original}` and no copy, so it changes with it; "
            f"to keep the old value, use `txl.local_scalar(dtype, init={alias.original})`"
        )
        notes = (since[0][1], "changed here"), (use, "read here")
        parser.report(rules.FALSE_SNAPSHOT, message, alias.span, *notes)


def _constants(indices: Iterable[Expr]) -> list[int] | None:
    values = [index.value if isinstance(index, IntImm) else None for index in indices]
    return None if None in values else [value for value in values if value is not None]


def stores(statements: Iterable[Stmt], register: TensorLoad) -> Iterator[tuple[tuple[Expr, ...], Span]]:
    """Yield the indices and the place of each store that is surely to a register."""
    wanted = _constants(register.indices)
    for statement in statements:
        for indices, span in _written(statement).get(register.source, ()):
            if _constants(indices) == wanted:
                yield indices, span


@per_statement
def _written(statement: Stmt) -> dict[Buffer, list[tuple[tuple[Expr, ...], Span]]]:
    found: dict[Buffer, list[tuple[tuple[Expr, ...], Span]]] = {}
    match statement:
        case BufferStore(buffer=buffer, indices=indices):
            found[buffer] = [(indices, statement.span)]
        case Evaluate(value=Call(args=operands, names=roles)):
            for operand, role in zip(operands, roles, strict=False):
                if role == OUTPUT and isinstance(operand, TensorLoad):
                    found.setdefault(operand.source, []).append((operand.indices, statement.span))
    for part in () if isinstance(statement, Undecided) else substatements(statement):
        for buffer, places in _written(part).items():
            found.setdefault(buffer, []).extend(places)
    return found
