"""The ways to have a function called with example values, so that execution comes to a script in it."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from itertools import islice
from typing import NamedTuple

from .outline import FileOutline, Function, header_nodes, last_name, parameters
from .slicing import expects_failure

_BUILDING_METHODS = ("specialize", "compile", "get_tir", "get_kernel_source")
_MOST_CALLERS = 4
_MOST_CALLS = 6
_MOST_CHAINS = 12
_MOST_LOANS = 3

STATED, PARAMETRIZED, DEFAULT = "the `let` comment", "a test case", "the defaults"
BORROWED = "another kernel's call"
REPLACED_DEFAULT = "the defaults, as the call's own value is not known"


class ExampleCall(NamedTuple):
    """One call of a function: a call that the file makes, or else one that is added after its definition."""

    function: Function
    statement: ast.stmt
    call: ast.Call | None = None
    implicit: int = 0
    """The number of leading parameters that the call does not write."""
    receiver: ast.expr | None = None
    """The object whose method is called."""
    lender: Function | None = None
    """The other kernel that the call really calls. Its arguments serve the parameters of the same names."""

    @property
    def origin(self) -> str:
        if self.call and self.lender:
            return f"{BORROWED} on line {self.call.lineno}"
        return f"the call on line {self.call.lineno}" if self.call else PARAMETRIZED


def is_template(statement: ast.AST | None) -> bool:
    """Whether a definition gives a script only when it is called."""
    return isinstance(statement, Function) and "jit" in map(last_name, statement.decorator_list)


def test_cases(outline: FileOutline, function: Function) -> list[list[ast.expr]]:
    """Return the names and the cases of each `pytest.mark.parametrize`, and of each `testing.parameter`."""
    marks = (node for node in function.decorator_list if isinstance(node, ast.Call))
    found = [mark.args[:2] for mark in marks if last_name(mark) == "parametrize" and len(mark.args) > 1]
    binders = outline.inside(outline.module).binders if function.name.startswith("test") else {}
    for name in parameters(function):
        match binders.get(name):
            case [ast.Assign([ast.Name()], ast.Call(args=[first, *_]) as call)] if (
                last_name(call) == "parameter"
            ):
                found.append([ast.Constant(name), ast.List([first], ast.Load())])
    return found


def passed_names(invocation: ExampleCall) -> Iterator[str | None]:
    """Yield the parameters that a written call gives values. None stands for any."""
    call = invocation.call
    assert call
    for name, node in zip(parameters(invocation.function)[invocation.implicit :], call.args, strict=False):
        yield None if isinstance(node, ast.Starred) else name
    yield from (keyword.arg for keyword in call.keywords)


def compiles_factory(outline: FileOutline, factory: Function, packages: Collection[str]) -> ast.stmt | None:
    """Return the statement that gives the compiler a factory itself, and not the script that it returns."""
    home = outline.scope_of(factory)
    if factory.decorator_list or home.binders[factory.name] != [factory]:
        return None
    for statement in outline.mentioning(factory.name):
        for node in header_nodes(statement):
            match node:
                case ast.Call(ast.Attribute(ast.Name(package), "compile"), [ast.Name(name), *_]) if (
                    package in packages
                    and name == factory.name
                    and outline.scope_of(statement).owner(name) is home
                    and not any(map(expects_failure, outline.around(statement)))
                ):
                    return statement
    return None


def call_chains(outline: FileOutline, goal: ast.stmt, stated: Collection[str]) -> Iterator[list[ExampleCall]]:
    """Yield each chain of calls that leads to a script, innermost call first. The best chains come first."""

    def reaching(statement: ast.stmt, called: tuple[Function, ...]) -> Iterator[list[ExampleCall]]:
        function = outline.function_around(statement)
        if function is None:
            yield []
        elif function not in called:
            yield from calling(function, (*called, function))

    def calling(function: Function, called: tuple[Function, ...]) -> Iterator[list[ExampleCall]]:
        holder: ast.stmt = function
        while isinstance(parent := outline.parents[holder], ast.ClassDef):
            holder = parent
        added = [ExampleCall(function, holder)]
        written = list(calls_of(outline, function))[:_MOST_CALLS] if len(called) <= _MOST_CALLERS else []
        is_given = (
            test_cases(outline, function) or not parameters(function) or {*stated} >= {*parameters(function)}
        )
        for invocation in added + written if is_given else written + added:
            for outer in reaching(invocation.statement, called):
                yield [invocation, *outer]

    chains = (
        calling(goal, (goal,)) if isinstance(goal, Function) and is_template(goal) else reaching(goal, ())
    )
    for number, chain in enumerate(chains):
        # The chain with no written call comes last, and is the one that tells which values are missing.
        if number < _MOST_CHAINS or not any(invocation.call for invocation in chain):
            yield chain
    kernel = goal if is_template(goal) else outline.function_around(goal)
    if isinstance(kernel, Function) and is_template(kernel):
        for loan in _loans(outline, kernel)[:_MOST_LOANS]:
            yield from ([loan, *outer] for outer in islice(reaching(loan.statement, (kernel,)), _MOST_LOANS))


def _loans(outline: FileOutline, kernel: Function) -> list[ExampleCall]:
    """Return the calls of kernels that have all of a kernel's required parameters, as a forward pass may."""
    spec = kernel.args
    required = {arg.arg for arg in spec.args[: len(spec.args) - len(spec.defaults)]}
    return [
        call._replace(function=kernel, lender=other)
        for other in outline.block_of[kernel]
        if isinstance(other, Function) and other is not kernel and is_template(other)
        if required and required <= {*parameters(other)}
        for call in calls_of(outline, other)
    ]


def calls_of(outline: FileOutline, function: Function) -> Iterator[ExampleCall]:
    owner = outline.parents[function]
    if not isinstance(owner, ast.ClassDef):
        yield from (
            ExampleCall(function, *call) for call in _calls_by_name(outline, function, function.name, None)
        )
    elif parameters(function)[:1] == ["self"]:
        yield from _method_calls(outline, owner, function)
    elif function.name == "forward":
        # Torch calls this method of an autograd function for `apply`, with a context as its first argument.
        yield from (
            ExampleCall(function, *call, 1) for call in _calls_by_name(outline, owner, owner.name, "apply")
        )


def _method_calls(outline: FileOutline, owner: ast.ClassDef, method: Function) -> Iterator[ExampleCall]:
    """Yield the calls of a method on the variables that hold a new object of its class."""
    spellings = [method.name, *[None] * (method.name in ("forward", "__call__"))]
    for statement, creation in _calls_by_name(outline, owner, owner.name, None):
        match statement:
            case ast.Assign([ast.Name(id=name)], value) if value is creation:
                for spelling in spellings:
                    for call in _calls_by_name(outline, statement, name, spelling):
                        yield ExampleCall(method, *call, 1, ast.Name(name, ast.Load()))


def _calls_by_name(
    outline: FileOutline, binder: ast.stmt, name: str, method: str | None
) -> Iterator[tuple[ast.stmt, ast.Call]]:
    """Yield the calls of what a statement binds to a name, or of its method. Aliases are followed."""

    def is_meant(node: ast.expr) -> bool:
        match node:
            case ast.IfExp():
                return is_meant(node.body) or is_meant(node.orelse)
            case ast.Dict(values=entries) | ast.List(entries) | ast.Tuple(entries):
                return any(map(is_meant, entries))
            case ast.Subscript(value=table):
                return is_alias and is_meant(table)
            case ast.Attribute(ast.Name() as owner, attribute):
                return owner.id == name and attribute in ((method,) if method else _BUILDING_METHODS)
        return isinstance(node, ast.Name) and node.id == name and not method

    home = outline.scope_of(binder)
    is_alias = isinstance(binder, ast.Assign)
    rivals = [node.lineno for node in home.binders[name] if node.lineno > binder.lineno and not is_alias]
    for statement in outline.mentioning(name):
        scope = outline.scope_of(statement)
        is_in_reach = binder.lineno < statement.lineno <= min(rivals, default=statement.lineno)
        is_expected_to_fail = any(map(expects_failure, outline.around(statement)))
        if scope.owner(name) is not home or (scope is home and not is_in_reach) or is_expected_to_fail:
            continue
        calls = (node for node in header_nodes(statement) if isinstance(node, ast.Call))
        yield from ((statement, call) for call in calls if is_meant(call.func))
        match statement:
            case ast.Assign([ast.Name(id=alias)], value) if (
                is_meant(value) and statement.lineno > binder.lineno
            ):
                yield from _calls_by_name(outline, statement, alias, None)
