"""A second name for a register is no copy. This finds one that is read as if it were."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.contract import computed
from ir_parser.ir.expr import OUTPUT, Buffer, Call, Expr, IntImm, TensorLoad
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import NOTE
from ir_parser.ir.outline import substatements
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import BufferStore, Evaluate, For, SeqStmt, Stmt, Undecided, While
from ir_parser.script.values import Argument, Value

_MOST_SEARCHED = 200
"""A store is looked for among this many statements before a read, so that the cost stays linear."""


@dataclass(eq=False, slots=True)
class AliasLoad(TensorLoad):
    """A register under a second name. Its indices are its own, which tells a store through it from others."""

    ir_class = "TensorLoad"
    target: Span = field(metadata=NOTE)
    """The name where it is bound."""
    use: Span | None = field(default=None, metadata=NOTE)
    """Where the name is read, which may be long before the statement that gets the value."""


class _Store(NamedTuple):
    indices: tuple[Expr, ...]
    span: Span


class _Read(NamedTuple):
    alias: AliasLoad
    span: Span
    statement: Span
    change: _Store | None = None
    """A store to the register that comes between the alias and the read."""


def is_register(value: Value) -> bool:
    return isinstance(value, TensorLoad) and value.source.ty.storage_scope == "local"


def as_alias(source: Argument, target: Span) -> Value:
    """Return the value for a name that is bound to another name, an attribute or an element."""
    register = source.value
    if (
        not (isinstance(register, TensorLoad) and is_register(register))
        or _constants(register.indices) is None
    ):
        return register
    indices = tuple(map(replace, register.indices))
    return AliasLoad(source.span, register.ty, register.source, indices, target)


def as_read(value: Value, bound: Span | None, use: Span) -> Value:
    """Return the value of a name where it is read."""
    return replace(value, use=use) if isinstance(value, AliasLoad) and value.target == bound else value


def false_snapshots(body: Stmt) -> Iterator[Finding]:
    """Report each alias of a register that had a value, and then got another through another name."""
    for alias, span, _, change in _reads(body):
        every = [*stores([body], alias)] if change else []
        if change and every and change != every[0] and all(store.indices != alias.indices for store in every):
            original = alias.span.text()
            message = (
                f"`{alias.target.text()}` is another name for `{original}` and no copy, so it changes "
                f"with it; to keep the old value, use `txl.local_scalar(dtype, init={original})`"
            )
            notes = (change.span, "changed here"), (span, "read here")
            yield Finding(rules.FALSE_SNAPSHOT, message, alias.target, notes)


@per_statement
def _reads(statement: Stmt) -> list[_Read]:
    aliases = (node for node in computed(statement) if isinstance(node, AliasLoad))
    found = [_Read(alias, alias.use, statement.span) for alias in aliases if alias.use]
    parts = substatements(statement)
    for at, part in enumerate(parts):
        for read in _reads(part):
            earlier = parts[max(at - _MOST_SEARCHED, 0) : at] if isinstance(statement, SeqStmt) else ()
            found.append(read if read.change else read._replace(change=_change(read, earlier)))
    if isinstance(statement, For | While):
        # In a later loop, the name is most likely a shorthand for a register that changes in each iteration.
        found = [read for read in found if _line(statement.span, read.alias) < read.alias.target.node.lineno]
    return found


def _beside(span: Span | None, alias: AliasLoad) -> Span | None:
    """Return the span, or the call that leads to it, in the same call of a function as the alias."""
    origin = alias.target.origin
    while span and (span.origin.lineage, span.origin.call) != (origin.lineage, origin.call):
        span = span.origin.call
    return span


def _line(span: Span, alias: AliasLoad) -> int:
    return found.node.lineno if (found := _beside(span, alias)) else 0


def _change(read: _Read, earlier: Sequence[Stmt]) -> _Store | None:
    """Go back from a read to its alias, and return a store. A later line belongs to an earlier iteration."""
    used, last = _line(read.span, read.alias), _line(read.statement, read.alias)
    for statement in reversed(earlier):
        line = _line(statement.span, read.alias)
        if not read.alias.target.node.lineno < line <= last:
            return None
        if line < used and (store := next(stores([statement], read.alias), None)):
            return store
        last = line
    return None


def _constants(indices: Iterable[Expr]) -> list[int] | None:
    values = [index.value if isinstance(index, IntImm) else None for index in indices]
    return None if None in values else [value for value in values if value is not None]


def stores(statements: Iterable[Stmt], register: TensorLoad) -> Iterator[_Store]:
    """Yield each store that is surely to a register."""
    wanted = _constants(register.indices)
    for statement in statements:
        found = _written(statement).get(register.source, ())
        yield from (store for store in found if _constants(store.indices) == wanted)


@per_statement
def _written(statement: Stmt) -> dict[Buffer, list[_Store]]:
    found: dict[Buffer, list[_Store]] = {}
    match statement:
        case BufferStore(buffer=buffer, indices=indices):
            found[buffer] = [_Store(indices, statement.span)]
        case Evaluate(value=Call(args=operands, names=roles)):
            for operand, role in zip(operands, roles, strict=False):
                if role == OUTPUT and isinstance(operand, TensorLoad):
                    found.setdefault(operand.source, []).append(_Store(operand.indices, statement.span))
    for part in () if isinstance(statement, Undecided) else substatements(statement):
        for buffer, places in _written(part).items():
            found.setdefault(buffer, []).extend(places)
    return found
