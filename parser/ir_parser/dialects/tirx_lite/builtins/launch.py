"""A kernel's parameters, its grid and the indices of its threads."""

from __future__ import annotations

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault, did_you_mean
from ir_parser.dialects.tir.convert import reject, to_dtype
from ir_parser.dialects.tirx_lite import rules
from ir_parser.dialects.tirx_lite.builder import (
    WARP_SIZE,
    KernelScope,
    call_tirx,
    dialect,
    is_builtin,
    kernel_of,
)
from ir_parser.dialects.tirx_lite.values import GlobalPointer
from ir_parser.ir.expr import Expr, Opaque
from ir_parser.ir.span import Span
from ir_parser.ir.types import INT32
from ir_parser.script import rules as core
from ir_parser.script.binder import Arguments, Options
from ir_parser.script.parser import Behaviour, BuiltinCall, Category, Parser
from ir_parser.script.python import calls
from ir_parser.script.values import UNKNOWN, Argument, Description, Function, Unknown, Value

_MOST_DIMENSIONS = 64


@dialect.builtin(
    Category.INTRINSIC,
    {"gptr": "A parameter in global memory: `gptr[dtype]`, `gptr[dtype, rank]` or `gptr[dtype, shape]`."},
)
def _pointer(call: BuiltinCall) -> Value:
    return _global_pointer(call.parser, call["dtype"], call.given("shape") or call["ndim"])


def _subscript(parser: Parser, entry: Entry, index: Argument) -> Value:
    if not is_builtin(entry, "gptr"):
        return NotImplemented
    given = index.items() if isinstance(index.value, tuple) else [index, Argument(1, index.span)]
    if len(given) != 2:
        raise Fault(
            core.ARGUMENTS, "`gptr` takes a dtype and one shape, as in `[txl.f32, (64, 8)]`", index.span
        )
    return _global_pointer(parser, *given)


dialect.subscripts.append(_subscript)


def _global_pointer(parser: Parser, dtype: Argument, shape: Argument) -> GlobalPointer:
    value = shape.value
    for part in () if isinstance(value, Function) else shape.items() if isinstance(value, tuple) else [shape]:
        if type(part.value) is not int or part.value < 1:
            reject(parser, part, "a positive Python integer")
            value = value if isinstance(part.value, Unknown) else UNKNOWN
    is_huge = isinstance(value, int) and value > _MOST_DIMENSIONS
    return GlobalPointer(to_dtype(parser, dtype), UNKNOWN if is_huge else value)


@dialect.behaviour(GlobalPointer)
class _GlobalPointerBehaviour(Behaviour[GlobalPointer]):
    def describe(self, value: GlobalPointer) -> Description:
        return Description("parameter type", f"gptr[{value.dtype or '?'}]")


def start(parser: Parser, kernel: KernelScope, options: Options, parameters: Value) -> None:
    """Enter the device, and define the indices of the blocks, warps and threads."""
    span = kernel.decorator
    kernel.warps, kernel.blocks_per_sm = options.get("warps", UNKNOWN), options.get("min_blocks_per_sm")
    call_tirx(parser, "T.device_entry", span)
    grid = options.get("grid")
    with parser.recovering(span.node):
        extents = None if grid is False else _grid(parser, grid, parameters, span)
        kernel.cta_id = None if grid is False else UNKNOWN
        if extents:
            kernel.cta_id = call_tirx(parser, "T.cta_id", span, extents)
    warps = (
        kernel.warps if isinstance(kernel.warps, int) and 0 < kernel.warps < 2**20 else Opaque(span, INT32)
    )
    threads = warps * WARP_SIZE if isinstance(warps, int) else Opaque(span, INT32)
    kernel.warp_id = call_tirx(parser, "T.warp_id", span, [warps])
    kernel.lane_id = call_tirx(parser, "T.lane_id", span, [WARP_SIZE])
    kernel.thread_id = call_tirx(parser, "T.thread_id", span, [threads])


def _grid(parser: Parser, grid: Value, parameters: Value, span: Span) -> list[Value] | None:
    """Return the grid's extents, or None if their number is not known."""
    if isinstance(grid, Function):
        grid = calls.call(parser, grid, Arguments([Argument(parameters, span)]), span)
    if isinstance(grid, Unknown):
        return None
    listed = list(grid) if isinstance(grid, tuple | list) else [grid]
    if not 1 <= len(listed) <= 3:
        raise Fault(rules.KERNEL_CONTRACT, f"a grid has 1 to 3 dimensions, not {len(listed)}")
    return [_extent(item, parameters, span) for item in listed]


def _extent(item: Value, parameters: Value, span: Span) -> Value:
    if isinstance(item, str | None) and isinstance(parameters, dict):
        if item is not None and item not in parameters:
            message = f"the grid names `{item}`, which is no parameter", did_you_mean(item, parameters)
            raise Fault(rules.KERNEL_CONTRACT, message)
        item = parameters.get(item or "num_sms", 1)
    if isinstance(item, bool | float) or (isinstance(item, int) and item < 1):
        raise Fault(rules.KERNEL_CONTRACT, f"a grid's extent must be a positive integer, not {item}")
    return item if isinstance(item, int | Expr) else Opaque(span, INT32)


@dialect.builtin(
    Category.INTRINSIC,
    {
        "thread_id": "The index of this thread within its block.",
        "warp_id": "The index of this warp within its block.",
        "lane_id": "The index of this thread within its warp.",
    },
)
def _index(call: BuiltinCall) -> Value:
    return thread_index(call, call.entry.name.rpartition(".")[2])


def thread_index(call: BuiltinCall, name: str) -> Value:
    """Return one of the kernel's indices. A helper without a caller gets some value of the kernel."""
    kernel = kernel_of(call.parser)
    return getattr(kernel, name) if kernel else call_tirx(call.parser, f"T.{name}", call.span)


@dialect.builtin(
    Category.SPECIAL, {"cta_id": "The index of this block in the grid, with one value for each dimension."}
)
def _block_index(call: BuiltinCall) -> Value:
    if extents := call.given("extents"):
        return call_tirx(call.parser, "T.cta_id", call.span, extents, dtype=call["dtype"])
    kernel = kernel_of(call.parser)
    if kernel and kernel.cta_id is None:
        raise Fault(rules.KERNEL_CONTRACT, f"with `grid=False`, `{call.name}` needs the grid's extents")
    return kernel.cta_id if kernel else UNKNOWN
