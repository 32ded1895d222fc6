"""The dialect, and the scopes that it adds to TIR's builder."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import dataclass, field

from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.detection import CUDA_WITHOUT_GROUPS
from ir_parser.dialects.tir.builder import FunctionScope, TirScope, UnknownScope, builder_of
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import For, Undecided
from ir_parser.script.parser import BuiltinCall, Parser
from ir_parser.script.python.expressions import attribute_piece
from ir_parser.script.registry import Dialect
from ir_parser.script.values import Function, Remark

CUDA = "tilelang.language"
_BACKENDS = ("rocm", "metal", "cpu", "ascend")

dialect = Dialect(
    "tilelang", (CUDA, f"{CUDA}.common", *(f"tilelang.{name}.language" for name in _BACKENDS), "tilelang")
)
dialect.tries_examples = True


@dataclass(eq=False)
class ProgramScope(FunctionScope):
    """A `@T.prim_func`, or a `@tilelang.jit` function that is itself the kernel."""

    source: Function | None = field(default=None, compare=False)
    is_eager: bool = False
    constants: dict[str, Span] = field(default_factory=dict)
    """Each `T.const` whose value is not known."""
    outputs: list[Buffer] = field(default_factory=list)
    untyped: dict[str, Span] = field(default_factory=dict)
    """The parameters that still await their annotation in the body."""
    laid_out: set[Buffer] = field(default_factory=set)
    """The buffers whose layout the author gives."""
    has_kernel: bool = False
    on_host: list[tuple[str, Span]] = field(default_factory=list)
    """The device code that stands outside every kernel."""


@dataclass(eq=False)
class LaunchScope(TirScope):
    blocks: tuple[Var, ...] | None
    threads: tuple[Var, ...]


@dataclass(eq=False)
class ParallelScope(LoopScope):
    nested: list[Span] = field(default_factory=list)
    """The parallel loops that are surely inside this one."""

    def finish(self, parser: Parser, parent: TirScope) -> None:
        # A branch that cannot be known may add nothing.
        match [statement for statement in self.statements if not isinstance(statement, Undecided)]:
            case [For(kind="parallel")]:
                pass
            case _:
                problem = (
                    "one `T.Parallel` can hold another only as its whole body; use `T.serial`, or join them"
                )
                for span in self.nested:
                    parser.report(rules.INSIDE_PARALLEL, problem, span, (self.span, "the outer loop"))
        super().finish(parser, parent)


def program_of(parser: Parser) -> ProgramScope | None:
    function = builder_of(parser).function
    return function if isinstance(function, ProgramScope) else None


def short_name(call: BuiltinCall) -> str:
    """Return the builtin's own name, whichever backend offers it."""
    return call.entry.name.rpartition(".")[2]


def is_for_cuda(parser: Parser) -> bool:
    target = parser.target()
    return target.is_cuda if target else parser.language.hardware.mentioned in (None, CUDA_WITHOUT_GROUPS)


def remark(parser: Parser, call: Span, notes: Iterable[str], complete: bool = True) -> None:
    """Show notes in the hover of the builtin that is called here."""
    if isinstance(call.node, ast.Call):
        callee = call.node.func
        name = attribute_piece(callee) if isinstance(callee, ast.Attribute) else callee
        parser.unit.remark(Span(call.origin, name), Remark(tuple(notes), complete))


def is_on_host(parser: Parser) -> bool:
    """Whether the code surely stands outside every kernel."""
    stack = builder_of(parser).stack
    return not any(isinstance(scope, LaunchScope | UnknownScope) for scope in stack)


def require_kernel(parser: Parser, what: str, span: Span) -> None:
    """Record device code, which is reported if the function has kernels and it is outside them."""
    if (program := program_of(parser)) and is_on_host(parser):
        program.on_host.append((what, span))


def forbid_in_parallel(parser: Parser, span: Span, problem: str) -> None:
    if loop := builder_of(parser).nearest(ParallelScope):
        parser.report(rules.INSIDE_PARALLEL, problem, span, (loop.span, "the parallel loop"))
