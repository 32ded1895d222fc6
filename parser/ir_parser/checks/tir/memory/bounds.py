"""Indices outside their buffers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.intervals import interval
from ir_parser.affine.polynomial import Integer, variables
from ir_parser.checks.effects.events import Access
from ir_parser.checks.effects.witness import when, witness
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tir.convert import defined_here


def out_of_bounds(access: Access, verb: str, dimensions: Iterable[int]) -> Iterator[Finding]:
    scope = access.scope
    for dimension in dimensions:
        index, extent = access.indices[dimension], access.shape[dimension]
        if index is None:
            continue
        low, high = interval(index, scope.box)
        goals: list[Integer] = [-1 - index] if low < 0 else []
        # A flat buffer over a pointer is often given a nominal size.
        is_nominal = access.buffer.is_borrowed and len(access.indices) == 1
        if extent is not None and not is_nominal and high >= interval(extent, scope.box)[0]:
            # An index made of a size that the shape lacks only puts a requirement on that size.
            sizes = variables(*filter(None, access.shape if variables(extent) else ()))
            goals += [index - extent] if variables(index) <= scope.box.keys() | sizes else []
        for goal in goals:
            point = witness(scope.for_any_data(goal), goal)
            if point is None:
                continue
            value = evaluate(index, point)
            end = f" of {evaluate(extent, point)}" if value >= 0 and extent is not None else ""
            where = f" in dimension {dimension}" if len(access.indices) > 1 else ""
            advice = "; a negative index does not count from the end" if index == value < 0 else ""
            message = f"`{access.text}` {verb} index {value}{end}{where}{when(scope, point, goal, index)}"
            yield Finding(rules.OUT_OF_BOUNDS, message + advice, access.span, defined_here(access.buffer))
            return
