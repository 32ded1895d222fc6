"""Python's own branches and loops, which choose and repeat while the kernel is traced."""

from __future__ import annotations

import ast
from functools import partial

from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir.builder import Branch, TirScope, parse_undecided
from ir_parser.dialects.tirx_lite.builder import dialect
from ir_parser.dialects.tirx_lite.handlers import assignment, conditions, rebinding
from ir_parser.ir.span import Reach, Span
from ir_parser.script import rules as core
from ir_parser.script import syntax_facts
from ir_parser.script.frames import ScopeKind
from ir_parser.script.parser import Parser
from ir_parser.script.python import branches, names, statements
from ir_parser.script.state import Flow
from ir_parser.script.values import FAILED, UNKNOWN, Argument, Value

_MOST_UNROLLED = 600
"""Once a Python loop has run this many statements, its other iterations are traced as one."""
_MOST_UNROLLED_UNCALLED = 20
"""The same for a helper that is read without a caller, whose IR is not kept."""


@dialect.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> Flow:
    known = parser.replay.step(node, node.test, partial(conditions.decide_branch, parser, node))
    if isinstance(known, bool):
        return branches.take(parser, node, known)
    span, origin, flows = parser.span(node.test), parser.origin, []

    def run(body: list[ast.stmt]) -> Flow:
        flows.append(parse_undecided(parser, span, body))
        return flows[-1]

    arms = [partial(run, body) for body in (node.body, node.orelse)]
    flow = branches.either(parser, arms, Reach.CERTAIN if known is FAILED else Reach.MAYBE)
    if flow is Flow.NEXT and Flow.LEAVE in flows and syntax_facts.contains([node], (ast.Return,)):
        Branch(span, ScopeKind.BRANCH).enter(parser)  # It holds the rest of the function.
    else:
        parser.origin = origin  # If a `raise` keeps Python from the rest, tracing fails anyway.
    return flow


@dialect.handles(ast.For)
def _for(parser: Parser, node: ast.For) -> Flow:
    source, values = parser.argument(node.iter), None
    with parser.recovering(node.iter):
        if isinstance(source.value, TirScope):
            message = (
                f"a loop of the kernel is written `with {source.span.text()} as {ast.unparse(node.target)}:`"
            )
            raise Fault(core.SCOPE_KIND, message)
        values = names.items(parser, source)
    if values is None or syntax_facts.contains(node.body, (ast.Break, ast.Continue)):
        return _any_iteration(parser, node, source.span)
    if not values and not parser.expanding:
        with parser.dead_code():
            _any_iteration(parser, node, source.span)
    least = max(parser.budget.left - (_MOST_UNROLLED_UNCALLED if parser.is_uncalled else _MOST_UNROLLED), 0)
    with parser.replay.suspended():
        for value in values:
            if parser.budget.left < least or not parser.spend(len(node.body), source.span):
                return _any_iteration(parser, node, source.span)
            assignment.bind(parser, node.target, Argument(value, source.span))
            if parser.execute(node.body) is Flow.LEAVE:
                return Flow.LEAVE
    return parser.execute(node.orelse)


@dialect.handles(ast.While)
def _while(parser: Parser, node: ast.While) -> Flow:
    def holds() -> Value:
        return conditions.decide(parser, parser.argument(node.test), "while", "`with txl.While(...):`")

    span, is_regular = parser.span(node.test), not syntax_facts.contains(node.body, (ast.Break, ast.Continue))
    with parser.replay.suspended():
        while (known := holds()) is True and is_regular and parser.spend(len(node.body), span):
            if parser.execute(node.body) is Flow.LEAVE:
                return Flow.LEAVE
    return parser.execute(node.orelse) if known is False else _any_iteration(parser, node, span)


def _any_iteration(parser: Parser, node: ast.For | ast.While, span: Span) -> Flow:
    """Trace a loop's body once, in a state that stands for every iteration."""
    statements.forget(parser, node)
    if isinstance(node, ast.For):
        assignment.bind(parser, node.target, Argument(UNKNOWN, span))
    # What fails whatever the Unknown values are fails in any iteration, and a loop is written to be run.
    reach = Reach.MAYBE if syntax_facts.contains(node.body, (ast.Break, ast.Continue)) else Reach.CERTAIN
    branches.either(parser, [partial(parse_undecided, parser, span, node.body), lambda: Flow.NEXT], reach)
    parse_undecided(parser, span, node.orelse)
    return Flow.NEXT


@dialect.handles(ast.Break, ast.Continue)
def _jump(parser: Parser, node: ast.Break | ast.Continue) -> None:
    if not (rebinding.has_loop(parser, node) or parser.origin.fragment.damaged):
        word = type(node).__name__
        message = f"`{word.lower()}` is for Python's own loops; in a loop of the kernel, use `txl.{word}()`"
        parser.report(core.SYNTAX, message, parser.span(node))
