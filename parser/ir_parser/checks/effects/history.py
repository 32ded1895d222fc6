"""A function's events, sorted by the buffer or variable that they concern."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ir_parser.checks.effects.events import Access, Definition, Wait
from ir_parser.checks.effects.summary import Summary, summarise
from ir_parser.checks.effects.trace import Trace
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.stmt import PrimFunc


@dataclass(eq=False, slots=True)
class BufferHistory:
    """The accesses to one buffer, in the order of the text."""

    accesses: list[Access] = field(default_factory=list)
    phases: list[int] = field(default_factory=list)
    """For each access, the number of waits that come before it."""


class History:
    def __init__(self, function: PrimFunc, trace: Trace) -> None:
        self.function = function
        self.summary: Summary = summarise(function.body)
        self.definitions: dict[Var | Buffer, Definition] = {}
        self.buffers: dict[Buffer, BufferHistory] = {}
        self.waits: list[Wait] = []
        """Every wait of the function, except the barriers of a single warp."""
        self.has_warp_barriers = False
        for event in trace.events:
            if isinstance(event, Access):
                uses = self.buffers.get(event.buffer) or self.buffers.setdefault(
                    event.buffer, BufferHistory()
                )
                uses.accesses.append(event)
                uses.phases.append(len(self.waits))
            elif isinstance(event, Definition):
                self.definitions[event.subject] = event
            elif event.unit == "warp":
                self.has_warp_barriers = True
            else:
                self.waits.append(event)

    @cached_property
    def is_complete(self) -> bool:
        """Whether the IR holds every statement. Code that we cannot follow may have added some."""
        return not any(omission.is_gap for omission in self.function.omissions)

    @cached_property
    def _has_roles(self) -> bool:
        """Whether some threads may wait for others that are further down in the text."""
        return any(wait.unit is None or wait.scope.guards for wait in self.waits)

    def is_in_view(self, buffer: Buffer) -> bool:
        """Whether every access to a buffer is among the recorded ones, in an order in which they can run."""
        if self._has_roles and (buffer.ty.storage_scope or "").startswith("shared"):
            return False
        return buffer not in self.summary.aliased and buffer not in self.function.escaped and self.is_complete
