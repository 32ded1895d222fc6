"""The state of the kernel that is being traced. Its IR is built by TIR's builder."""

from __future__ import annotations

from dataclasses import dataclass

from ir_parser.catalog.model import Entry
from ir_parser.dialects.tir.builder import FunctionScope, builder_of
from ir_parser.dialects.tir.values import LibraryObject
from ir_parser.dialects.tirx_lite.detection import LANGUAGE
from ir_parser.dialects.tirx_lite.values import WarpSet
from ir_parser.ir.span import Reach, Span
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser
from ir_parser.script.python import calls
from ir_parser.script.registry import Dialect
from ir_parser.script.values import UNKNOWN, Argument, Value

WARP_SIZE = 32


@dataclass(eq=False)
class KernelScope(FunctionScope):
    warps: Value = UNKNOWN
    blocks_per_sm: Value = UNKNOWN
    cta_id: Value = UNKNOWN
    """This is None if the kernel has `grid=False`."""
    warp_id: Value = UNKNOWN
    lane_id: Value = UNKNOWN
    thread_id: Value = UNKNOWN
    pool: LibraryObject | None = None
    specialized_at: Span | None = None
    warp_sets: tuple[WarpSet, ...] = ()
    has_unknown_roles: bool = False


def kernel_of(parser: Parser) -> KernelScope | None:
    """Return the kernel, or None in a helper that is read without a caller."""
    function = builder_of(parser).function
    return function if isinstance(function, KernelScope) else None


def is_certain(parser: Parser) -> bool:
    """Whether tracing surely gets to the current statement."""
    return parser.origin.reach is Reach.CERTAIN and not builder_of(parser).undecided


def is_builtin(value: Value, name: str) -> bool:
    """Whether a value is one of TIRx-lite's own objects, by its name after `txl.`."""
    return isinstance(value, Entry) and value.name == f"{LANGUAGE}.{name}"


def call_tirx(parser: Parser, name: str, span: Span, /, *positional: Value, **keywords: Value) -> Value:
    """Call one of TVM's builtins, with values or with arguments that have their own spans."""

    def placed(value: Value) -> Argument:
        return value if isinstance(value, Argument) else Argument(value, span)

    arguments = Arguments([*map(placed, positional)], {key: placed(item) for key, item in keywords.items()})
    return calls.call(parser, parser.language.catalog.find(name), arguments, span)


dialect = Dialect("tirx_lite", [LANGUAGE])
dialect.tries_examples = True
