"""`T.Kernel`, and the indices of its blocks and threads."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tilelang import hardware, rules
from ir_parser.dialects.tilelang.builder import (
    LaunchScope,
    dialect,
    is_for_cuda,
    is_on_host,
    program_of,
    remark,
    short_name,
)
from ir_parser.dialects.tilelang.checks import memory
from ir_parser.dialects.tilelang.convert import number
from ir_parser.dialects.tilelang.values import TileLangScopeKind, is_device_value
from ir_parser.dialects.tir.builder import TirScope, builder_of
from ir_parser.dialects.tir.builtins.loops import LoopScope
from ir_parser.dialects.tir.convert import defined_here, to_integer
from ir_parser.dialects.tir.handlers import access
from ir_parser.ir.expr import Expr, Opaque, Range, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.stmt import Stmt
from ir_parser.ir.types import INT32
from ir_parser.script import rules as core
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import BuiltinCall, Category, Parser
from ir_parser.script.values import UNKNOWN, Argument, Unknown, Value

_AXES = "xyz"
_DEFAULT_THREADS = 128
_MOST_THREADS = 1024


def extent_of(index: Var) -> Expr:
    assert index.role.domain
    return index.role.domain.extent


def count_of(indices: Sequence[Var]) -> int | None:
    extents = [number(extent_of(index)) for index in indices]
    return None if None in extents else math.prod(filter(None, extents))


@dataclass(eq=False)
class _Kernel(LaunchScope):
    grid_text: Sequence[str] = ()
    threads_text: str = ""

    def enter(self, parser: Parser) -> Value:
        if builder_of(parser).nearest(LaunchScope):
            parser.report(rules.KERNEL_STRUCTURE, "one `T.Kernel` cannot stand inside another", self.span)
        if program := program_of(parser):
            program.has_kernel = True
        super().enter(parser)
        if self.blocks is None:
            return UNKNOWN
        return self.blocks[0] if len(self.blocks) == 1 else self.blocks

    def finish(self, parser: Parser, parent: TirScope) -> None:
        shared = memory.allocations(self.statements)
        is_known = count_of([*(self.blocks or ()), *self.threads]) is not None
        complete = is_known and all(item.size is not None and item.is_certain for item in shared)
        remark(parser, self.span, [*self._shape(), *memory.summary(shared)], complete)
        self._check_limit(parser, memory.peak(shared))
        super().finish(parser, parent)

    def _shape(self) -> Iterator[str]:
        grid = f"Grid: ({', '.join(self.grid_text)}{',' * (len(self.grid_text) == 1)})"
        blocks = count_of(self.blocks) if self.blocks and len(self.blocks) > 1 else None
        yield "Grid: unknown" if self.blocks is None else grid + (f", {blocks:,} blocks" if blocks else "")
        yield f"Threads: {self.threads_text}"

    def _check_limit(self, parser: Parser, live: list[memory.Allocation]) -> None:
        needed = sum(item.least for item in live)
        if needed > (limit := hardware.shared_memory_limit(parser)):
            largest, *others = sorted(live, key=lambda item: -item.least)
            parts = ", ".join(str(item) for item in live if item.least)
            message = (
                f"the kernel needs {needed:,} bytes of shared memory, and the limit is {limit:,}: {parts}"
            )
            notes = [note for item in others for note in defined_here(item.buffer)]
            notes += [(item.stages.span, "the stages") for item in live if item.stages][:1]
            parser.report(rules.BLOCK_LIMIT, message, largest.buffer.ty.span, *notes)

    def wrap(self, body: Stmt) -> Stmt:
        for unit, indices in (("threadIdx", self.threads), ("blockIdx", self.blocks or ())):
            for axis, index in reversed([*zip(_AXES, indices, strict=False)]):
                body = LoopScope(
                    self.span, ScopeKind.LOOP, (index,), "thread_binding", thread=f"{unit}.{axis}"
                ).wrap(body)
        return body


def _indices(parser: Parser, extents: Sequence[Argument], kind: NameKind, unit: str) -> tuple[Var, ...]:
    found = []
    for axis, given in zip(_AXES, extents, strict=False):
        extent = to_integer(parser, given, "an extent")
        domain = Range(given.span, access.integer(0, given.span), extent)
        found.append(
            Var(given.span, extent.dtype or INT32, role=Role(kind, domain, f"Thread: {unit}.{axis}"))
        )
    return tuple(found)


def _text(extent: Argument) -> str:
    value = extent.value
    known = value if isinstance(value, int) else number(value) if isinstance(value, Expr) else None
    return extent.span.text(80) if known is None else str(known)


def _threads(call: BuiltinCall) -> list[Argument]:
    given = call.given("threads") or Argument(
        _DEFAULT_THREADS if call.entry.takes("threads") else 1, call.span
    )
    if is_device_value(given.value):
        raise Fault(core.ARGUMENT_TYPE, "`threads` must be a Python integer, or a list of them", given.span)
    if isinstance(given.value, Unknown):
        return [given] * len(_AXES)
    extents = given.items() if isinstance(given.value, tuple | list) else [given]
    if any(isinstance(extent.value, int) and extent.value <= 0 for extent in extents):
        raise Fault(core.ARGUMENT_TYPE, "`threads` must be positive", given.span)
    return [*extents, *[Argument(1, given.span)] * len(_AXES)][: len(_AXES)]


@dialect.builtin(
    Category.WITH,
    {
        "Kernel": "Launches a grid of thread blocks, and gives one block index for each extent.",
        "ClusterKernel": "Launches a grid of thread blocks, which are grouped in clusters.",
    },
)
def _kernel(call: BuiltinCall) -> Value:
    parser, grid = call.parser, call.bound.rest
    if grid and len(grid) > len(_AXES):
        parser.report(core.ARGUMENTS, f"a grid has at most 3 extents, not {len(grid)}", grid[len(_AXES)].span)
        grid = None
    extents = [Argument(UNKNOWN, call.span)] * len(_AXES)
    with parser.recovering(call.span.node):
        extents = _threads(call)
    threads = _indices(parser, extents, NameKind.THREAD_INDEX, "threadIdx")
    total, given = count_of(threads), call.given("threads")
    if given and total and total > _MOST_THREADS and is_for_cuda(parser):
        message = f"a block has at most {_MOST_THREADS:,} threads, so a launch with {total:,} fails"
        parser.report(rules.BLOCK_LIMIT, message, given.span)
    text = str(total) if total and not (given and isinstance(given.value, tuple | list)) else ""
    blocks = None if grid is None else _indices(parser, grid, NameKind.BLOCK_INDEX, "blockIdx")
    spelt = [_text(extent) for extent in grid or ()]
    return _Kernel(
        call.span, TileLangScopeKind.KERNEL, blocks, threads, spelt, text or call["threads"].span.text()
    )


@dialect.builtin(
    Category.INTRINSIC,
    {
        "get_thread_binding": "The thread's index in its block, along one axis.",
        "get_thread_bindings": "The thread's indices in its block, along all three axes.",
        "get_thread_extent": "The number of threads in a block, along one axis.",
        "get_block_binding": "The block's index in the grid, along one axis.",
        "get_block_bindings": "The block's indices in the grid.",
    },
)
def _index(call: BuiltinCall) -> Value:
    name, kernel = short_name(call), builder_of(call.parser).nearest(LaunchScope)
    if is_on_host(call.parser):
        raise Fault(rules.KERNEL_STRUCTURE, f"`{call.name}` must stand inside `T.Kernel`")
    indices = kernel and (kernel.threads if "thread" in name else kernel.blocks)
    if name.endswith("bindings"):
        return list(indices) if indices else UNKNOWN
    axis = call["dim"].value
    if not (indices and isinstance(axis, int) and 0 <= axis < len(indices)):
        return UNKNOWN if name.endswith("extent") else Opaque(call.span, INT32)
    return (number(extent_of(indices[axis])) or UNKNOWN) if name.endswith("extent") else indices[axis]
