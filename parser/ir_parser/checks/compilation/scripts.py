"""The two entry points: the checks that run after each key, and those that need every script's target."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ir_parser.checks.compilation import rules
from ir_parser.checks.compilation.kernels import check_kernel
from ir_parser.checks.compilation.launches import first_launch
from ir_parser.checks.compilation.refusal import TargetQuery
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.summary import summarise
from ir_parser.checks.effects.trace import trace_function
from ir_parser.checks.tir.threads.launch import own_target
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.expr import Call
from ir_parser.ir.node import Node, walk
from ir_parser.ir.outline import substatements
from ir_parser.ir.relax import RelaxFunction
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AttrStmt, For, Hazard, IRModule, PrimFunc, Stmt
from ir_parser.script.binder import callee_text
from ir_parser.script.parser import Parser
from ir_parser.targets.model import Target

_GPU_CALLS = ("tirx.cuda.", "tirx.ptx", "tirx.tvm_warp_", "tirx.tvm_storage_sync")


def check(script: Node, target: TargetQuery) -> Iterator[Finding]:
    if isinstance(script, PrimFunc) and Hazard.COMPILATION in script.hazards:
        yield from check_kernel(script, lambda: own_target(script) or target())
    elif isinstance(script, RelaxFunction):
        from ir_parser.checks.compilation.graphs import check_graph  # It imports all of Relax.

        yield from check_graph(script)
    elif isinstance(script, IRModule):
        yield from _repeated_symbols(script)


def _repeated_symbols(module: IRModule) -> Iterator[Finding]:
    owners: dict[str, PrimFunc] = {}
    for kernel in (each for each in module.functions.values() if isinstance(each, PrimFunc)):
        # Kernels for different targets go into different libraries.
        symbol = None if "target" in kernel.attrs else kernel.attrs.get("global_symbol")
        if isinstance(symbol, str) and (first := owners.setdefault(symbol, kernel)) is not kernel:
            message = f'`{first.name}` and `{kernel.name}` are both exported as "{symbol[:40]}"'
            spans = sorted(
                (_symbol_span(kernel), _symbol_span(first)),
                key=lambda span: span in (kernel.span, first.span),
            )
            yield Finding(rules.SYMBOL, message, spans[0], ((spans[1], "the other one"),))


def _written(kernel: PrimFunc) -> Iterator[ast.AST]:
    return ast.walk(kernel.span.origin.fragment.body[0])


def _symbol_span(kernel: PrimFunc) -> Span:
    """Return where a kernel states its symbol. If it does not, the symbol is its name."""
    keys = (
        node for node in _written(kernel) if isinstance(node, ast.Constant) and node.value == "global_symbol"
    )
    return next((Span(kernel.span.origin, key) for key in keys), kernel.span)


def check_against_target(script: Node, parser: Parser) -> Iterator[Finding]:
    """Check that a script suits its target. Finding every script's target is too slow for each key."""
    if not (isinstance(script, PrimFunc) and Hazard.COMPILATION in script.hazards):
        return
    target = parser.target()
    if target is None or "target" in script.attrs:
        return
    if target.kind in ("llvm", "c"):
        yield from _gpu_code(script, target)
    if target.is_called_for:
        yield from _without_threads(script, target) if "global_symbol" in script.attrs else _private(script)


def _gpu_code(kernel: PrimFunc, target: Target) -> Iterator[Finding]:
    calls = (
        node for node in walk([kernel.body]) if isinstance(node, Call) and node.op.startswith(_GPU_CALLS)
    )
    if launch := first_launch(kernel.body):
        message = f'this starts the threads of a GPU, but the target is "{target.kind}"'
        yield Finding(rules.LAUNCH, message, launch.span)
    elif target.kind == "llvm" and (call := next(calls, None)):
        message = f'`{callee_text(call.span)}` exists only on a GPU, but the target is "llvm"'
        yield Finding(rules.VALUE, message, call.span)


def _without_threads(kernel: PrimFunc, target: Target) -> Iterator[Finding]:
    if not target.is_gpu or any(omission.is_gap for omission in kernel.omissions):
        return
    summary = summarise(kernel.body)
    if (
        summary.may_wait
        or summary.ids
        or _has_device_code(kernel.body)
        or not (trace := trace_function(kernel))
    ):
        return
    stores = (event for event in trace.events if isinstance(event, Access) and event.value)
    if store := next((each for each in stores if each.buffer in kernel.params), None):
        message = (
            f'no loop around this store is bound to a thread, so compiling for "{target.kind}" gives no code '
            "for the GPU; bind the loops, or schedule the function"
        )
        yield Finding(rules.LAUNCH, message, store.span)


def _has_device_code(statement: Stmt) -> bool:
    is_bound = isinstance(statement, For) and statement.thread_binding is not None
    return is_bound or isinstance(statement, AttrStmt) or any(map(_has_device_code, substatements(statement)))


def _private(kernel: PrimFunc) -> Iterator[Finding]:
    flags = (node for node in _written(kernel) if isinstance(node, ast.keyword) and node.arg == "private")
    if flag := next(flags, None):
        message = "a private function has no symbol to call, so it cannot be compiled by itself"
        yield Finding(rules.SYMBOL, message, Span(kernel.span.origin, flag))
