"""Statements as Python runs them: in the host code around scripts, and in the helpers that scripts call."""

from __future__ import annotations

import ast
from contextlib import ExitStack
from functools import partial

from ir_parser.ir.span import Reach
from ir_parser.script import syntax_facts
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import branches, operators
from ir_parser.script.python.expressions import python, store
from ir_parser.script.python.names import assign, items, resolve, unpack
from ir_parser.script.registry import BuiltinScope
from ir_parser.script.state import Flow
from ir_parser.script.values import UNKNOWN, Argument, Function, Unknown, Value

_IRREGULAR = (ast.Break, ast.Continue, *syntax_facts.DEFINITIONS)
"""The statements that prevent a loop from being unrolled."""


@python.handles(ast.stmt)
def _no_effect(parser: Parser, node: ast.stmt) -> None:
    pass


def _assign(parser: Parser, target: ast.expr, source: Argument) -> None:
    unpack(parser, target, source, partial(store, parser))


def _is_idle(parser: Parser, node: ast.Assign) -> bool:
    return (
        parser.needed is not None
        and not parser.expanding
        and parser.needed.isdisjoint(syntax_facts.assigned(node.targets))
    )


@python.handles(ast.Assign, ast.AnnAssign)
def _assignment(parser: Parser, node: ast.Assign | ast.AnnAssign) -> None:
    if isinstance(node, ast.Assign) and _is_idle(parser, node):
        forget(parser, *node.targets)
    elif node.value:
        met = len(parser.budget.limits_met)
        source = parser.argument(node.value)
        if len(parser.budget.limits_met) > met and isinstance(source.value, Unknown) and not parser.in_script:
            source = source._replace(value=Unknown(limit=parser.budget.limits_met[met]))
        for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
            _assign(parser, target, source)


@python.handles(ast.AugAssign)
def _augmented(parser: Parser, node: ast.AugAssign) -> None:
    value: Value = UNKNOWN
    with parser.recovering(node):
        left, right = parser.argument(node.target), parser.argument(node.value)
        value = operators.binary(parser, type(node.op), left, right, parser.span(node))
    store(parser, node.target, value)


@python.handles(ast.Expr)
def _expression(parser: Parser, node: ast.Expr) -> None:
    # In host code, a result that nobody keeps can matter only by changing its arguments.
    if parser.in_script:
        parser.evaluate(node.value)
    forget_changed_arguments(parser, node)


def forget_changed_arguments(parser: Parser, node: ast.Expr) -> None:
    """Make each container Unknown that is passed to a function which may change it."""
    match node.value:
        case ast.Call(func=ast.Name(id=callee), args=arguments):
            for argument in arguments:
                if isinstance(argument, ast.Name):
                    _forget_if_changed(parser, callee, argument)


def _forget_if_changed(parser: Parser, callee: str, argument: ast.Name) -> None:
    binding = parser.unit.lookup(parser.frame, argument.id)
    if binding and isinstance(binding.value, list | dict | set):
        function = resolve(parser, callee)
        if (
            function
            and isinstance(function.value, Function)
            and syntax_facts.facts(function.value.fragment).mutated
        ):
            assign(parser, argument.id, UNKNOWN, binding.span or parser.span(argument))


@python.handles(ast.Return)
def _return(parser: Parser, node: ast.Return) -> Flow:
    if parser.expanding:
        parser.returned.append(parser.evaluate(node.value) if node.value else None)
    return _leave(parser, node)


@python.handles(ast.Raise)
def _leave(parser: Parser, node: ast.stmt) -> Flow:
    # A script below a stray `return` or `raise` is still one that its author wants checked.
    is_heeded = parser.expanding or parser.origin.reach is Reach.MAYBE or parser.run.examples.are_judged
    return Flow.LEAVE if is_heeded else Flow.NEXT


def _condition(parser: Parser, node: ast.expr) -> bool | None:
    with parser.recovering(node):
        return operators.truth(parser, parser.evaluate(node))
    return None


@python.handles(ast.If)
def _if(parser: Parser, node: ast.If) -> Flow:
    known = _condition(parser, node.test)
    if known is not None:
        return branches.take(parser, node, known)
    return branches.either(parser, [partial(parser.execute, arm) for arm in (node.body, node.orelse)])


@python.handles(ast.For, ast.AsyncFor)
def _for(parser: Parser, node: ast.For) -> Flow:
    source, values = parser.argument(node.iter), None
    with parser.recovering(node.iter):
        values = items(parser, source)
    if (
        values is None
        or syntax_facts.contains(node.body, _IRREGULAR)
        or not parser.spend(len(values), source.span)
    ):
        return any_iteration(parser, node, values[0] if values else UNKNOWN)
    for value in values:
        _assign(parser, node.target, Argument(value, source.span))
        if _iterate(parser, node) is Flow.LEAVE:
            return Flow.LEAVE
    return parser.execute(node.orelse)


@python.handles(ast.While)
def _while(parser: Parser, node: ast.While) -> Flow:
    regular = not syntax_facts.contains(node.body, _IRREGULAR)
    while regular and (known := _condition(parser, node.test)) is not None:
        if not known:
            return parser.execute(node.orelse)
        if not parser.spend(1, parser.span(node.test)):
            break
        if _iterate(parser, node) is Flow.LEAVE:
            return Flow.LEAVE
    return any_iteration(parser, node, UNKNOWN)


def _iterate(parser: Parser, node: ast.For | ast.While) -> Flow:
    with parser.replay.suspended():
        return parser.execute(node.body)


def forget(parser: Parser, *nodes: ast.AST) -> None:
    for name, target in syntax_facts.assigned(nodes).items():
        parser.frame.add(Binding(name, UNKNOWN, parser.span(target), certain=False))


def any_iteration(parser: Parser, node: ast.For | ast.While, first: Value) -> Flow:
    """Run a loop's body once, in a state that stands for every iteration."""
    forget(parser, node)

    def iterate() -> Flow:
        if isinstance(node, ast.For) and isinstance(node.target, ast.Name) and not parser.expanding:
            example = parser.run.examples.of_loop(parser, node.target.id, first)
            assign(parser, node.target.id, example, parser.span(node.target))
        return parser.execute(node.body)

    branches.either(parser, [iterate, lambda: Flow.NEXT])
    return branches.either(parser, [partial(parser.execute, node.orelse), lambda: Flow.NEXT])


@python.handles(ast.With, ast.AsyncWith)
def _with(parser: Parser, node: ast.With) -> Flow:
    with ExitStack() as stack:
        for item in node.items:
            context, span = parser.argument(item.context_expr)
            value: Value = UNKNOWN
            if isinstance(context, BuiltinScope) and parser.in_script:
                value = context.enter(parser)
                stack.callback(context.exit, parser)
            if item.optional_vars:
                _assign(parser, item.optional_vars, Argument(value, span))
        return parser.execute(node.body)


@python.handles(ast.Try, ast.TryStar)
def _try(parser: Parser, node: ast.Try) -> Flow:
    attempt = [*node.body, *node.orelse]
    if all(isinstance(statement, ast.Import | ast.ImportFrom) for statement in node.body):
        # The fallback for a failed import is for some other installation than the one assumed.
        for handler in node.handlers:
            parser.execute([inner for inner in handler.body if not isinstance(inner, ast.Raise | ast.Return)])
            forget(parser, handler)
        return parser.execute([*attempt, *node.finalbody])

    def recover(handler: ast.ExceptHandler) -> Flow:
        for statement in node.body:
            forget(parser, statement)
        if handler.name:
            assign(parser, handler.name, UNKNOWN, parser.span(handler))
        return parser.execute(handler.body)

    arms = [partial(parser.execute, attempt), *(partial(recover, handler) for handler in node.handlers)]
    flow = branches.either(parser, arms)
    return Flow.LEAVE if parser.execute(node.finalbody) is Flow.LEAVE else flow


@python.handles(ast.Match)
def _match(parser: Parser, node: ast.Match) -> Flow:
    def run(case: ast.match_case) -> Flow:
        forget(parser, case.pattern)
        return parser.execute(case.body)

    return branches.either(parser, [*(partial(run, case) for case in node.cases), lambda: Flow.NEXT])
