"""Launches that a GPU refuses, and thread tags and memory scopes that TVM does not know."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ir_parser.checks.effects.scope import Order
from ir_parser.checks.effects.trace import Trace
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding, did_you_mean
from ir_parser.dialects.tir.hardware import MEMORY_SCOPES, THREAD_TAGS
from ir_parser.ir.expr import Buffer
from ir_parser.ir.node import Node
from ir_parser.ir.omission import Made
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import AttrStmt, For, IterVar
from ir_parser.targets.model import Target

_MOST_THREADS = 1024
_LIMITS: dict[object, int] = {
    **dict.fromkeys(["threadIdx.z", (("cta", "thread"), 2)], 64),
    **dict.fromkeys(["blockIdx.y", "blockIdx.z", (("kernel", "cta"), 1), (("kernel", "cta"), 2)], 65_535),
}
_OTHER_TAGS = ("vthread", "pipeline")


class _CudaLimit(NamedTuple):
    """The subject of a finding that holds only for CUDA."""

    launch: Span


def check_launch(statement: For | AttrStmt, trace: Trace) -> Iterator[Finding]:
    thread = statement.thread_binding if isinstance(statement, For) else statement.node
    tag = thread.thread_tag if isinstance(thread, IterVar) else None
    if thread and tag is not None and tag not in THREAD_TAGS and not tag.startswith(_OTHER_TAGS):
        unknown = f'"{tag[:60]}" is not a thread that TVM knows', did_you_mean(tag, THREAD_TAGS)
        yield Finding(rules.UNKNOWN_THREAD, unknown, thread.span)
    threads, outer = 1, len(trace.reader.scope.loops)
    for depth, loop in enumerate(trace.inner.scope.loops if trace.inner else ()):
        count = (
            loop.bounds[1] - loop.bounds[0] + 1 if loop.bounds and loop.order is not Order.SERIAL else None
        )
        if not isinstance(count, int):
            continue
        before, threads = threads, threads * count * loop.width if loop.order is Order.THREADS else threads
        if depth >= outer and before <= _MOST_THREADS < threads:
            message = f"this makes {threads:,} threads in a block, and a GPU runs at most {_MOST_THREADS:,}"
            yield Finding(rules.TOO_MANY_THREADS, message, loop.span)
        elif depth >= outer and count > _LIMITS.get(loop.key, count):
            message = f"CUDA allows at most {_LIMITS[loop.key]:,} along this dimension, not {count:,}"
            yield Finding(rules.TOO_MANY_THREADS, message, loop.span, subject=_CudaLimit(loop.span))


def on_target(
    findings: Iterable[Finding], function: Node, target: Callable[[], Target | None]
) -> Iterator[Finding]:
    """Leave out the limits that only CUDA has, if the function is known to be for another device."""
    for finding in findings:
        known = (own_target(function) or target()) if isinstance(finding.subject, _CudaLimit) else None
        if known is None or known.is_cuda:
            yield finding


def own_target(function: Node) -> Target | None:
    """Return the target that a function's `target` attribute names."""
    named = getattr(function, "attrs", {}).get("target")
    with suppress(ValueError):
        if isinstance(named, Made) and named.recipe:
            return Target.parse(ast.literal_eval(named.recipe)[0])
    return None


def check_scope(buffer: Buffer) -> Iterator[Finding]:
    scope = buffer.ty.storage_scope
    if scope is None or scope in MEMORY_SCOPES:
        return
    has_suffix = any(scope.startswith(known) and not scope[len(known)].isalpha() for known in MEMORY_SCOPES)
    if not has_suffix or re.match(r"shared[._]d", scope):
        hint = did_you_mean(scope, MEMORY_SCOPES)
        yield Finding(
            rules.UNKNOWN_SCOPE,
            (f'"{scope[:60]}" is not a memory scope that TVM knows', hint),
            buffer.ty.span,
        )
