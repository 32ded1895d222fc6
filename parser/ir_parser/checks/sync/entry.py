"""The deep check of a kernel's synchronisation. The simulator is imported only for a kernel that needs it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node, walk
from ir_parser.ir.outline import substatements
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import DEVICE_ENTRY, AllocBuffer, AttrStmt, DeclBuffer, PrimFunc, Stmt
from ir_parser.ir.types import INT64, DType
from ir_parser.script.parser import Parser
from ir_parser.script.skips import skipped

if TYPE_CHECKING:
    from ir_parser.checks.sync.simulation import Outcome

_WORDS = (INT64, DType("uint", 64))


def _statements(statement: Stmt) -> Iterator[Stmt]:
    pending = [statement]
    while pending:
        yield (statement := pending.pop())
        pending += substatements(statement)


@per_statement
def barrier_buffers(body: Stmt) -> list[Buffer]:
    """Return the buffers that may hold mbarriers: those of 64-bit integers in shared memory."""
    buffers = (each.buffer for each in _statements(body) if isinstance(each, AllocBuffer | DeclBuffer))
    return [
        buffer
        for buffer in buffers
        if buffer.ty.dtype in _WORDS and (buffer.ty.storage_scope or "").startswith("shared")
    ]


def _has_own_synchronisation(body: Stmt) -> bool:
    """Whether a kernel's author orders its threads, at least in part, and not only the compiler."""
    keys = (each.attr_key for each in _statements(body) if isinstance(each, AttrStmt))
    return DEVICE_ENTRY in keys or bool(barrier_buffers(body))


def _open_names(function: PrimFunc) -> Iterator[str]:
    return (node.name for node in walk(function.params) if isinstance(node, Var | Buffer) and node.name)


@per_statement
def _outcome(body: Stmt, function: PrimFunc, values: dict[str, object]) -> Outcome:
    from ir_parser.checks.sync.simulation import simulate

    return simulate(function, values)


def _mistake(function: PrimFunc) -> Span | None:
    return next((omission.span for omission in function.omissions if omission.is_mistake), None)


def simulated(script: Node, example: Callable[[str], object]) -> Outcome | None:
    """Simulate a function, if it is a kernel without errors. `example` gives a name's stated value."""
    if not isinstance(script, PrimFunc) or _mistake(script):
        return None
    if not _has_own_synchronisation(script.body):
        return None
    stated = ((name, example(name)) for name in _open_names(script))
    return _outcome(
        script.body, script, {name: value for name, value in stated if isinstance(value, int | list | tuple)}
    )


def check(script: Node, parser: Parser) -> list[Finding]:
    if isinstance(script, PrimFunc) and (mistake := _mistake(script)) and barrier_buffers(script.body):
        return [skipped("synchronisation is not checked, as the kernel has a mistake here", mistake)]
    outcome = simulated(script, partial(parser.run.examples.of_name, parser))
    return outcome.findings if outcome else []
