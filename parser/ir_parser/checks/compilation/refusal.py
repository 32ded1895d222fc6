"""A finding that holds only for some targets. It can be cached without knowing the target."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.stmt import Hazard
from ir_parser.targets.model import Target

TargetQuery = Callable[[], Target | None]


class Refusal(NamedTuple):
    finding: Finding
    holds_for: Callable[[Target | None], bool] | None = None
    """This is None if every target refuses the code."""
    hazard: Hazard = Hazard.COMPILATION

    def holds(self, target: TargetQuery) -> bool:
        return self.holds_for is None or self.holds_for(target())


def is_cuda(target: Target | None) -> bool:
    return target is not None and target.is_cuda


def may_be_cuda(target: Target | None) -> bool:
    return target is None or target.is_cuda


def may_be_llvm(target: Target | None) -> bool:
    return target is None or target.kind == "llvm"
