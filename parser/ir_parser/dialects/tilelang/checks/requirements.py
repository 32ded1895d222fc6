"""Tile operations whose extents or dtypes are not known, checked by the way in which they are written."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ir_parser.diagnostics.findings import Finding, PendingFix
from ir_parser.diagnostics.model import Severity
from ir_parser.dialects.tilelang import rules
from ir_parser.dialects.tilelang.checks.accesses import steps
from ir_parser.dialects.tilelang.nodes import TileOperation, TileProgram
from ir_parser.dialects.tir.requirements import assertion_before, unstated_requirement
from ir_parser.script import syntax_facts
from ir_parser.script.binder import callee_text
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.values import ExampleSet
from ir_parser.script.run import Run
from ir_parser.script.signatures import parameter_nodes
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.tree import Tree

ValuesAt = Callable[[int], list[ExampleSet]]
"""Returns the sets of example values with which a line is checked."""

_UNLIKE_SLICE = replace(rules.TILE_SHAPE, severity=Severity.WARNING)
"""TileLang takes some copies between a tile and a slice of another shape, and then goes past one of them."""
_DEEPEST = 4


class _HostNames(NamedTuple):
    """What the functions of one chunk say about their Python names."""

    parameters: set[str]
    """The names whose values come from outside: parameters, `T.const`s, and the results of a bare call."""
    single: dict[str, ast.expr | None]
    """The names that are bound only once, each with its value if an assignment binds it."""
    comparisons: list[set[str]]
    """The names in each assertion, and in each test for equality."""


def check(run: Run, values_at: ValuesAt) -> Iterator[Finding]:
    tree = run.document.tree
    for program in (record.output for record, _ in run.flattened if isinstance(record.output, TileProgram)):
        for step in steps([program.body]):
            operation = step.statement
            if isinstance(operation, TileOperation) and operation.paired:
                origin, node = operation.span.outermost
                line = node.lineno + (tree.shift(origin.fragment) or 0)
                chunk = tree.chunk_at(line)
                # The names of a macro from elsewhere are not those of this chunk.
                if chunk and _holds(chunk, operation.span.origin.fragment):
                    yield from [*_check_pairs(tree, chunk, program, operation, values_at(line))][:1]


def _holds(chunk: Fragment, function: Fragment) -> bool:
    return any(inner.lineage is function.lineage for inner, _ in chunk.walk(0))


def _check_pairs(
    tree: Tree, chunk: Fragment, program: TileProgram, operation: TileOperation, sets: list[ExampleSet]
) -> Iterator[Finding]:
    names, callee = _host_names(chunk), callee_text(operation.span)
    for *pair, what in operation.paired:
        try:
            first, second = (ast.parse(text, mode="eval").body for text in pair)
        except SyntaxError:
            continue  # A long extent is spelt with an ellipsis.
        needed = call_sites.dependencies(chunk, (first, second)) & names.parameters
        if any(values.keys() >= needed for values in sets):
            continue
        subject = chunk, frozenset(pair)
        if _never_equal(first, second, names):
            rule = _UNLIKE_SLICE if operation.op.endswith("copy") else rules.TILE_SHAPE
            message = f"`{callee}` pairs the extents `{pair[0]}` and `{pair[1]}`, which can never be equal"
            yield Finding(rule, message, operation.span, subject=subject)
        elif _are_independent(tree, chunk, first, second):
            condition, reason = " == ".join(pair), f"`{callee}` pairs these two {what}"
            finding = unstated_requirement(condition, reason, operation.span, _assertion(program, condition))
            yield replace(finding, subject=subject)


def _assertion(program: TileProgram, condition: str) -> PendingFix | None:
    origin = program.span.origin
    launches = (node for node in ast.iter_child_nodes(origin.fragment.body[0]) if isinstance(node, ast.With))
    return next((assertion_before(origin, launch, condition) for launch in launches), None)


def _spellings(node: ast.expr, names: _HostNames) -> Iterator[ast.expr]:
    """Yield an extent, and the expressions that it is a name for."""
    for _ in range(_DEEPEST):
        yield node
        if not (isinstance(node, ast.Name) and (value := names.single.get(node.id))):
            return
        node = value


def _changed(node: ast.expr) -> ast.expr | None:
    """Return the `x` of `x + 1`, `2 * x` or `x // 2`. A size is positive, so it differs from each."""
    match node:
        case ast.BinOp(left=base, op=ast.Add() | ast.Sub(), right=ast.Constant(value=int(step))) if step:
            return base
        case (
            ast.BinOp(left=base, op=ast.Mult() | ast.FloorDiv(), right=ast.Constant(value=int(factor)))
            | ast.BinOp(left=ast.Constant(value=int(factor)), op=ast.Mult(), right=base)
        ) if factor > 1:
            return base
    return None


def _never_equal(first: ast.expr, second: ast.expr, names: _HostNames) -> bool:
    def is_fixed(node: ast.expr) -> bool:
        return all(inner.id in names.single for inner in ast.walk(node) if isinstance(inner, ast.Name))

    return any(
        is_fixed(plain) and ast.dump(base) == ast.dump(plain)
        for one, other in ((first, second), (second, first))
        for base in filter(None, map(_changed, _spellings(one, names)))
        for plain in _spellings(other, names)
    )


def _are_independent(tree: Tree, chunk: Fragment, first: ast.expr, second: ast.expr) -> bool:
    """Whether each side is a name from parameters of its own, or a dtype, and nothing relates the two."""
    parameters = _host_names(chunk).parameters
    sides = [node for node in (first, second) if not isinstance(getattr(node, "value", None), str)]
    sources = [call_sites.dependencies(chunk, [node]) for node in sides]
    if not all(isinstance(node, ast.Name) for node in sides) or not all(
        map(parameters.intersection, sources)
    ):
        return False
    if len(sources) == 2 and sources[0] & sources[1] & parameters:
        return False
    factory = getattr(chunk.body[0], "name", "")
    related = (
        names
        for user in tree.chunks
        if factory in user.source
        for names in (*_host_names(user).comparisons, *_given_alike(user, chunk))
    )
    return not any(all(map(names.intersection, sources)) for names in related)


def _given_alike(user: Fragment, chunk: Fragment) -> Iterator[set[str]]:
    """Yield the parameters of a factory to which one call passes the same expression."""
    if isinstance(factory := chunk.body[0], ast.FunctionDef):
        for call, _ in call_sites.calls(user)[factory.name]:
            given = [*zip((arg.arg for arg in factory.args.args), call.args, strict=False)]
            groups: dict[str, set[str]] = {}
            for name, value in (*given, *((item.arg, item.value) for item in call.keywords if item.arg)):
                groups.setdefault(ast.dump(value), set()).add(name)
            yield from (group for group in groups.values() if len(group) > 1)


@per_fragment
def _host_names(chunk: Fragment) -> _HostNames:
    functions = [node for node, _ in call_sites.definitions(chunk)]
    times = sum((Counter(call_sites.bindings(node)) for node in functions), Counter[str]())
    single: dict[str, ast.expr | None] = {name: None for name, bound in times.items() if bound == 1}
    parameters = {arg.arg for node in functions for arg in parameter_nodes(node.args)}
    for statement in syntax_facts.statements(chunk.body):
        match statement:
            case ast.Assign(
                targets=[ast.Tuple() as target],
                value=ast.Call(args=[], keywords=[]) | ast.Call(func=ast.Attribute(attr="const")),
            ):
                parameters.update(syntax_facts.assigned([target]))
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in single:
                single[name] = value
    comparisons = [
        {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        for node in ast.walk(chunk.body[0])
        if isinstance(node, ast.Assert)
        or (isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq))
    ]
    return _HostNames(parameters, single, comparisons)
