"""The checks that follow tiles, fragments and the grid through a whole kernel, in the deep tier."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tilelang.builder import is_for_cuda
from ir_parser.dialects.tilelang.checks import (
    divisions,
    grid,
    host,
    ownership,
    pipelines,
    products,
    reducers,
    requirements,
)
from ir_parser.dialects.tilelang.checks.kernels import kernels
from ir_parser.dialects.tilelang.hardware import capabilities
from ir_parser.dialects.tilelang.nodes import TileProgram
from ir_parser.ir.node import Node
from ir_parser.script.parser import Parser
from ir_parser.script.run import Run


def check_file(run: Run, values_at: requirements.ValuesAt) -> Iterator[Finding]:
    yield from host.check(run)
    yield from requirements.check(run, values_at)


def check(script: Node, parser: Parser) -> Iterator[Finding]:
    if not isinstance(script, TileProgram) or script.span.origin.fragment.damaged:
        return
    for kernel in kernels(script):
        yield from divisions.check(kernel)
        yield from grid.check(kernel)
        yield from reducers.check(kernel)
        if is_for_cuda(parser):
            yield from pipelines.check(kernel, capabilities(parser))
            yield from products.check(kernel.steps, capabilities(parser))
            yield from ownership.check(kernel)
