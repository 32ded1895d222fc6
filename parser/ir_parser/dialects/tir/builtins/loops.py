"""Loops."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.arithmetic import cast
from ir_parser.dialects.tir.builder import TirScope, dialect
from ir_parser.dialects.tir.convert import reject, to_dtype, to_integer, to_mapping, to_number, to_string
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Expr, Range, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import For, IterVar, Stmt
from ir_parser.ir.types import INT32, UINT32, DType
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

_KINDS = {
    "T.serial": "serial",
    "T.parallel": "parallel",
    "T.vectorized": "vectorized",
    "T.unroll": "unrolled",
}


@dataclass(eq=False)
class LoopScope(TirScope):
    variables: tuple[Var, ...]
    loop_kind: str = "serial"
    step: Expr | None = None
    thread: str | None = None
    annotations: dict[str, Value] = field(default_factory=dict)

    def enter(self, parser: Parser) -> Value:
        super().enter(parser)
        return self.variables[0] if len(self.variables) == 1 else self.variables

    def wrap(self, body: Stmt) -> Stmt:
        for var in reversed(self.variables):
            domain = var.role.domain
            assert domain
            bound = self.loop_kind == "thread_binding"
            thread = (
                IterVar(self.span, None, Var(self.span, var.ty), "ThreadIndex", self.thread)
                if bound
                else None
            )
            body = For(
                self.span,
                var,
                domain.min,
                domain.extent,
                self.loop_kind,
                body,
                thread,
                self.step,
                self.annotations,
            )
        return body


def _variable(domain: Range, dtype: DType | None, detail: str) -> Var:
    return Var(domain.span, dtype, role=Role(NameKind.LOOP_VARIABLE, domain, detail))


def index_dtype(call: BuiltinCall) -> DType | None:
    """Return the `dtype` argument of a loop or scope id."""
    dtype = to_dtype(call.parser, call["dtype"])
    if dtype not in (None, INT32, UINT32):
        call.parser.report(
            rules.DTYPE_MISMATCH,
            f'`dtype` must be "int32" or "uint32" here, not "{dtype}"',
            call["dtype"].span,
        )
    return dtype


def annotations_of(call: BuiltinCall) -> dict[str, Value]:
    given = call.given("annotations")
    return (to_mapping(call.parser, given) if given else None) or {}


def _bounds(parser: Parser, start: Argument, stop: Argument | None) -> tuple[Expr, Expr]:
    first = to_number(parser, start, "a loop bound")
    if stop is None:
        return access.integer(0, start.span, first), first
    return first, to_number(parser, stop, "a loop bound")


def _common_dtype(start: Expr, stop: Expr) -> DType | None:
    if start.dtype is None or stop.dtype is None:
        return None
    code = "uint" if "uint" in (start.dtype.code, stop.dtype.code) else "int"
    return DType(code, max(start.dtype.bits, stop.dtype.bits))


@dialect.builtin(
    Category.FOR,
    {
        "T.serial": "A loop whose iterations run in order. `range` means the same.",
        "T.parallel": "A loop whose iterations run on several CPU threads.",
        "T.vectorized": "A loop that becomes one vector operation.",
        "T.unroll": "A loop that is unrolled when the code is generated.",
    },
    concise=True,
)
def _loop(call: BuiltinCall) -> Value:
    parser, kind = call.parser, _KINDS[call.entry.name]
    start, stop = _bounds(parser, call["start"], call.given("stop"))
    dtype = index_dtype(call) if call.given("dtype") else _common_dtype(start, stop)
    annotations = annotations_of(call)
    unroll = call.given("unroll")
    if unroll and not (isinstance(unroll.value, int) and (unroll.value is False or unroll.value >= 1)):
        reject(parser, unroll, "a bool or a positive number")
    given = call.given("step")
    step = to_number(parser, given, "a step") if given else None
    if dtype:
        start, stop = cast(start, dtype, start.span), cast(stop, dtype, stop.span)
    detail = f"Loop: {kind}" + (f", in steps of {given.span.text()}" if given else "")
    variable = _variable(access.between(start, stop, call.span), dtype, detail)
    return LoopScope(call.span, ScopeKind.LOOP, (variable,), kind, step, annotations=annotations)


def range_loop(parser: Parser, arguments: Arguments, span: Span) -> Value:
    """Read `range(...)` after `in` as `T.serial(...)`."""
    given = arguments.positional
    if not arguments.complete:
        return UNKNOWN
    if not 1 <= len(given) <= 3:
        raise Fault(core.ARGUMENTS, f"`range` takes 1 to 3 arguments, not {len(given)}")
    bounds = given[:2] if len(given) > 1 else [Argument(0, span), *given]
    keywords = arguments.keywords | ({"step": given[2]} if len(given) == 3 else {})
    return calls.call(parser, parser.language.catalog.find("T.serial"), Arguments(bounds, keywords), span)


@dialect.builtin(
    Category.FOR, {"T.thread_binding": "A loop whose iterations are GPU threads or blocks."}, concise=True
)
def _thread_loop(call: BuiltinCall) -> Value:
    parser, stop, thread = call.parser, call.given("stop"), call.given("thread")
    if thread is None and stop and isinstance(stop.value, str | Unknown):
        stop, thread = None, stop
    if thread is None:
        parser.report(
            core.ARGUMENTS, f'`{call.name}` needs a thread, such as `thread="threadIdx.x"`', call.span
        )
    tag = to_string(parser, thread, 'a thread such as "threadIdx.x"') if thread else None
    first, last = _bounds(parser, call["start"], stop)
    if last.dtype and not last.dtype.is_integer:
        last = to_integer(parser, stop or call["start"], "a loop bound")
    variable = _variable(
        access.between(first, last, call.span), _common_dtype(first, last), f"Thread: {tag or 'unknown'}"
    )
    return LoopScope(
        call.span, ScopeKind.LOOP, (variable,), "thread_binding", thread=tag, annotations=annotations_of(call)
    )


@dialect.builtin(Category.FOR, {"T.grid": "Nested serial loops, one for each extent."}, concise=True)
def _grid(call: BuiltinCall) -> Value:
    if call.bound.rest is None or (not call.bound.rest and call.parser.language.written.translated):
        return UNKNOWN
    if not call.bound.rest:
        raise Fault(core.ARGUMENTS, f"`{call.name}` needs at least one extent")
    parser, variables = call.parser, []
    asked = index_dtype(call) if call.given("dtype") else None
    for item in call.bound.rest:
        if isinstance(item.value, tuple) and len(item.value) == 2:
            start, extent = (to_integer(parser, part, "a loop bound") for part in item.items())
        else:
            extent = to_integer(parser, item, "a loop's extent")
            start = access.integer(0, item.span, extent)
        dtype = asked if call.given("dtype") else extent.dtype and start.dtype
        variables.append(_variable(Range(item.span, start, extent), dtype, "Loop: serial"))
    return LoopScope(call.span, ScopeKind.LOOP, tuple(variables))
