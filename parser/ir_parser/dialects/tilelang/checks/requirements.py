"""Tile operations that are right only if two of a factory's parameters are equal."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import replace

from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.dialects.tilelang.checks.accesses import steps
from ir_parser.dialects.tilelang.nodes import TileOperation, TileProgram
from ir_parser.dialects.tir.requirements import assertion_before, unstated_requirement
from ir_parser.ir.span import Reach
from ir_parser.script.binder import callee_text
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.values import ExampleSet
from ir_parser.script.run import Run
from ir_parser.script.signatures import parameter_nodes
from ir_parser.syntax.fragments import Fragment, per_fragment

ValuesAt = Callable[[int], list[ExampleSet]]
"""Returns the sets of example values with which a line is checked."""


def check(run: Run, values_at: ValuesAt) -> Iterator[Finding]:
    tree = run.document.tree
    for program in (record.output for record, _ in run.flattened if isinstance(record.output, TileProgram)):
        for step in steps([program.body]):
            operation = step.statement
            if not (isinstance(operation, TileOperation) and operation.equal_names):
                continue
            origin, node = operation.span.outermost
            line = node.lineno + (tree.shift(origin.fragment) or 0)
            chunk = tree.chunk_at(line)
            if chunk is None or operation.span.origin.reach is not Reach.CERTAIN:
                continue
            for pair in operation.equal_names:
                needed = (
                    call_sites.dependencies(chunk, map(ast.Name, pair))
                    & _parameters_and_comparisons(chunk)[0]
                )
                has_values = any(values.keys() >= needed for values in values_at(line))
                if not has_values and _are_independent(chunk, *pair):
                    condition = " == ".join(pair)
                    reason = f"`{callee_text(operation.span)}` pairs these two extents"
                    finding = unstated_requirement(
                        condition, reason, operation.span, _assertion(program, condition)
                    )
                    yield replace(finding, subject=(chunk, frozenset(pair)))
                    break


def _assertion(program: TileProgram, condition: str) -> PendingFix | None:
    origin = program.span.origin
    launches = (node for node in ast.iter_child_nodes(origin.fragment.body[0]) if isinstance(node, ast.With))
    return next((assertion_before(origin, launch, condition) for launch in launches), None)


def _are_independent(chunk: Fragment, first: str, second: str) -> bool:
    """Whether two names come from different parameters, and no condition compares the two."""
    parameters, comparisons = _parameters_and_comparisons(chunk)
    one, other = (call_sites.dependencies(chunk, [ast.Name(name)]) for name in (first, second))
    is_related = any(names & one and names & other for names in comparisons)
    return bool(one & parameters and other & parameters) and not (one & other & parameters or is_related)


@per_fragment
def _parameters_and_comparisons(chunk: Fragment) -> tuple[set[str], list[set[str]]]:
    """Return the parameters of a chunk's functions, and the names in each of its tests for equality."""
    parameters = {arg.arg for node, _ in call_sites.definitions(chunk) for arg in parameter_nodes(node.args)}
    comparisons = [
        {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        for node in ast.walk(chunk.body[0])
        if isinstance(node, ast.Assert)
        or (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq))
    ]
    return parameters, comparisons
