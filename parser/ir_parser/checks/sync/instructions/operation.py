"""What a row of the table of instructions is given to work with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from ir_parser.checks.sync.machine.cluster import Cluster, Undecidable
from ir_parser.checks.sync.machine.lanes import Known
from ir_parser.checks.sync.machine.warps import Site, Strand
from ir_parser.checks.sync.program.arithmetic import Term, reader
from ir_parser.checks.sync.program.expressions import Terms, is_private
from ir_parser.checks.sync.program.launch import Launch
from ir_parser.checks.sync.program.outline import Assignment, Control, Outline
from ir_parser.checks.sync.program.provenance import buffer_of
from ir_parser.ir.expr import OUTPUT, Buffer, TensorLoad
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span


@dataclass
class Kernel:
    """The translation of one kernel, while it is being made."""

    outline: Outline
    expressions: Terms
    launch: Launch
    checks_memory: bool = True
    """False if the compiler orders the kernel's accesses, so that only its barriers are the author's."""
    has_teams: bool = False
    """Whether the compiler also decides which thread does what."""
    escaped: Set[Node] = frozenset()
    """What has been given to code that the parser could not follow."""
    is_pipelined: bool = False
    """Whether it synchronises in any way but by the barrier of the whole block."""
    has_accesses: bool = False
    has_pointers: bool = False
    """Whether it uses shared memory through a pointer, which no other check follows."""
    has_tensor_memory: bool = False
    signals_globally: bool = False
    """Whether it has atomic operations on global memory, which may order its other accesses there."""

    @property
    def needs_simulation(self) -> bool:
        """Whether its synchronisation goes unchecked wherever the simulation does not reach."""
        return self.is_pipelined or self.has_pointers

    def root(self, buffer: Buffer) -> Buffer:
        return self.expressions.root(buffer)

    def stop(self, span: Span, reason: str) -> None:
        """Add a step that no warp gets past."""

        def step(cluster: Cluster, strand: Strand) -> None:
            raise Undecidable(span, reason)

        self.outline.synchronisation(lambda: step)

    @contextmanager
    def when(self, span: Span, condition: Callable[[], Term], *operands: Node) -> Iterator[Control]:
        control = self.outline.control(span, condition, *operands)
        with self.outline.inside(control, control.body):
            yield control


@dataclass
class Invocation:
    """A call of an instruction or intrinsic."""

    kernel: Kernel
    node: Node
    name: str
    arguments: tuple[Node, ...]
    names: tuple[str, ...]

    @property
    def span(self) -> Span:
        return self.node.span

    @cached_property
    def modifiers(self) -> list[str]:
        return self.name.split(".")

    def has(self, *prefixes: str) -> bool:
        return any(modifier.startswith(prefixes) for modifier in self.modifiers)

    def all(self, *names: str) -> list[Node]:
        return [value for value, name in zip(self.arguments, self.names, strict=False) if name in names]

    def get(self, *names: str) -> Node | None:
        return next(iter(self.all(*names)), None)

    @property
    def outputs(self) -> list[Node]:
        return self.all(OUTPUT)

    @property
    def inputs(self) -> tuple[Node, ...]:
        return tuple(value for value in self.arguments if value not in self.outputs)

    def term(self, *names: str, default: Term = None) -> Term:
        node = self.get(*names)
        return default if node is None else self.kernel.expressions.term(node)

    def required(self, term: Term, what: str) -> Callable[[Strand], Known]:
        """Return a function that gives a term's value, and stops the warp if that is not known."""
        read, span, operands = reader(term), self.span, self.inputs

        def evaluate(strand: Strand) -> Known:
            if (value := read(strand)) is None:
                raise Undecidable(span, f"the {what} in `{span.text()}` is not known", *operands)
            return value

        return evaluate

    def site(self, pointer: Node | None = None, *operands: Node | None) -> Site:
        buffer = buffer_of(self.kernel.outline, pointer)
        return Site(self.span, buffer, tuple(filter(None, (pointer, *operands))))

    def give(self, target: Node, make: Callable[[], Term], sources: tuple[Node, ...] | None = None) -> None:
        """Assign to one of the outputs, if that is a private element."""
        if isinstance(target, TensorLoad) and is_private(target.source):
            self.kernel.expressions.assign_term(target, Assignment(self.span, sources, self.inputs), make)

    def give_unknown(self, sources: tuple[Node, ...] | None = None) -> None:
        for target in self.outputs:
            self.give(target, lambda: None, sources)


Effect = Callable[[Invocation], None]
"""Adds the steps of one operation to its kernel."""


def unknown(operation: Invocation) -> None:
    operation.kernel.stop(operation.span, f"the effect of `{operation.span.text()}` is not known")
