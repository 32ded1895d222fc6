"""Turns a chain of calls into a module that runs just the slice, and hands over the script."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from .examples import ExampleCall, calls_of, is_template, passed_names, test_cases
from .outline import Definition, FileOutline, Function, free_names, parameters, within
from .slicing import Slice

HOOKS = "__ir_lsp__"
"""The global name by which a plan's module reaches the `SliceRunner` that runs it."""

_HARMLESS_MODULES = (
    *("__future__", "argparse", "collections", "dataclasses", "enum", "functools", "itertools", "math"),
    *("numpy", "operator", "pytest", "random", "torch", "typing"),
)
_HARMFUL_BUILTINS = {"open", "input", "exec", "eval", "__import__"}


class Plan(NamedTuple):
    module: ast.Module
    chain: list[ExampleCall]
    used: set[tuple[ast.AST, str]]
    """The parameters that the slice reads, each with its function."""
    skipped: set[tuple[ast.AST, str | None]]
    """The arguments that the file writes and the slice does not compute, each with its function."""
    overridden: list[str]
    """The variables that take their value from a `let` comment."""


class Planner:
    def __init__(
        self,
        outline: FileOutline,
        goal: ast.stmt,
        schedule: str | None,
        stated: Mapping[str, ast.expr],
        packages: Collection[str],
    ) -> None:
        """Prepare to build the script `goal` or, given the name of a schedule, to take the step `goal`."""
        self._outline, self._goal, self._schedule, self._stated = outline, goal, schedule, stated
        self._harmless = {*_HARMLESS_MODULES, *packages}
        self._own = self._slice([])
        self._keep_goal(self._own)

    def is_own(self, line: int) -> bool:
        """Whether a line belongs to what the script depends on, whichever call leads to it."""
        whole = self._own.kept - self._own.on_the_way
        return any(node.lineno <= line <= (node.end_lineno or 0) for node in whole)

    def plan(self, chain: list[ExampleCall], extra: Iterable[ast.expr]) -> Plan | None:
        """Return None if the chain would run more than it takes to compute example values."""
        part, goal = self._slice(chain), self._goal
        self._keep_goal(part)
        part.keep_for(extra, self._outline.module.body[0])
        before, after = dict[ast.stmt, ast.stmt](), dict[ast.stmt, ast.stmt]()
        if self._schedule:
            before[goal] = _hook(goal, "before_step", ast.Name(self._schedule, ast.Load()))
            after[goal] = _hook(goal, "after_step", ast.Name(self._schedule, ast.Load()))
        elif isinstance(goal, Definition) and not is_template(goal):
            after[goal] = _hook(goal, "found", ast.Name(goal.name, ast.Load()))
        added, skipped = [], set[tuple[ast.AST, str | None]]()
        for depth, invocation in enumerate(chain):
            function, statement, call, *_ = invocation
            part.keep(function)
            for member in self._outline.block_of[function] if invocation.receiver else ():
                part.keep(member)
            if call and not self._is_harmless([], statement, chain):
                return None
            given = (
                self._written(invocation, part, chain, skipped) if call else self._test_case(function, part)
            )
            arguments = [ast.Constant(depth), self._callee(function), given]
            if call:
                part.keep_for([given], statement)
                before[statement] = _hook(statement, "call", *arguments)
            else:
                added.append((statement, arguments))
                written = calls_of(self._outline, function) if not test_cases(self._outline, function) else ()
                skipped.update((function, name) for other in written for name in passed_names(other))
        part.keep_surroundings(bool(self._schedule))
        for statement, arguments in added:
            # The function may read names that are bound below it.
            last = [node for node in self._outline.block_of[statement] if node in part.kept][-1]
            after[last] = _hook(statement, "call", *arguments)
        return Plan(part.module(before, after), chain, part.used, skipped, sorted(part.overridden.values()))

    def _slice(self, chain: list[ExampleCall]) -> Slice:
        return Slice(
            self._outline, [self._goal, *(item.statement for item in chain if item.call)], self._stated
        )

    def _keep_goal(self, part: Slice) -> None:
        part.keep(self._goal)
        function = self._outline.function_around(self._goal)
        for statement in within(function.body) if function else ():
            # The compiler judges what a template returns, so all of it runs.
            if is_template(function):
                part.keep(statement)
            elif statement.lineno < self._goal.lineno and self._returns_other_script(statement):
                part.keep_exit(statement)
        if isinstance(self._goal, Function) and is_template(self._goal):
            part.used |= {(self._goal, name) for name in parameters(self._goal)}

    def _returns_other_script(self, statement: ast.stmt) -> bool:
        """Whether a factory ends here for some values, with a script that is meant for those."""
        is_exit = isinstance(statement, ast.Return) and isinstance(self._outline.parents[statement], ast.If)
        return is_exit and any(
            getattr(node, "decorator_list", ()) for node in self._outline.block_of[statement]
        )

    def _callee(self, function: Function) -> ast.expr:
        owners = takewhile(lambda node: isinstance(node, ast.ClassDef), self._outline.around(function))
        path = [getattr(node, "name", "") for node in (function, *owners)]
        return ast.parse(".".join(reversed(path)), mode="eval").body

    def _test_case(self, function: Function, part: Slice) -> ast.expr:
        cases = [ast.Tuple(pair, ast.Load()) for pair in test_cases(self._outline, function)]
        part.keep_for(cases, function)
        return _hook_call("test_case", *cases)

    def _written(
        self,
        invocation: ExampleCall,
        part: Slice,
        chain: list[ExampleCall],
        skipped: set[tuple[ast.AST, str | None]],
    ) -> ast.expr:
        """Return the arguments of a call that matter and are harmless to compute. Note the others."""
        function, statement, call, implicit, receiver, lender = invocation
        assert call
        spec, positional, keywords = (lender or function).args, call.args, call.keywords
        if not (spec.vararg or spec.posonlyargs or any(isinstance(node, ast.Starred) for node in positional)):
            named = [
                ast.keyword(arg.arg, node)
                for arg, node in zip(spec.args[implicit:], positional, strict=False)
            ]
            positional, keywords = [], named + keywords
        if lender:
            positional, keywords = [], [item for item in keywords if item.arg in parameters(function)]
        if receiver and positional:
            positional = [receiver, *positional]
        elif receiver:
            keywords = [ast.keyword("self", receiver), *keywords]
        is_read = {name: (function, name) in part.used for name in parameters(function)}
        given = _hook_call(
            "arguments", *(positional if self._is_harmless(positional, statement, chain) else [])
        )
        given.keywords = [
            keyword
            for keyword in keywords
            if keyword.arg not in self._stated
            and is_read.get(keyword.arg or "", True)
            and self._is_harmless([keyword.value], statement, chain)
        ]
        skipped.update((function, keyword.arg) for keyword in keywords if keyword not in given.keywords)
        return given

    def _is_harmless(self, expressions: list[ast.expr], place: ast.stmt, chain: list[ExampleCall]) -> bool:
        """Whether computing these takes no loop, file or outside module beyond the script's own."""
        trial = self._slice(chain)
        trial.keep_for(expressions, place)
        extra = trial.kept - trial.on_the_way - self._own.kept
        nodes = [node for statement in extra for node in ast.walk(statement)]
        return not (
            any(isinstance(node, ast.For | ast.While) for node in nodes)
            or {*_imported(nodes)} - self._harmless
            or free_names([*expressions, *extra]) & _HARMFUL_BUILTINS
        )


def _imported(nodes: Iterable[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield "." if node.level else (node.module or "").partition(".")[0]


def _hook_call(method: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(HOOKS, ast.Load()), method, ast.Load()), [*arguments], [])


def _hook(place: ast.stmt, method: str, *arguments: ast.expr) -> ast.stmt:
    start = {"lineno": place.lineno, "end_lineno": place.lineno, "col_offset": 0, "end_col_offset": 0}
    return ast.Expr(_hook_call(method, *arguments), **start)
