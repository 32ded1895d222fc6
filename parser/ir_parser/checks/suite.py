"""Every check of finished IR."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.checks.compilation import scripts as compilation
from ir_parser.checks.tir import function as bugs
from ir_parser.checks.tir.threads import launch
from ir_parser.checks.well_formed import launch_shape, verifier
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.node import Node
from ir_parser.ir.relax import RelaxFunction
from ir_parser.ir.stmt import IRModule
from ir_parser.script.parser import TargetCheck


def _check_graphs(script: Node) -> Iterator[Finding]:
    """Run Relax's checks, which a file of kernels never imports."""
    functions = script.functions.values() if isinstance(script, IRModule) else (script,)
    if any(isinstance(function, RelaxFunction) for function in functions):
        from ir_parser.checks.relax import kernels, shapes, unused

        for check in (shapes.check, kernels.check, unused.check):
            yield from check(script)


CHECKS = (
    verifier.check,
    launch_shape.check,
    _check_graphs,
)
TARGET_CHECKS: tuple[TargetCheck, ...] = (
    compilation.check,
    lambda script, target: launch.on_target(bugs.check(script), script, target),
)
