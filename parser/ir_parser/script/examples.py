"""Example values for what a script's author leaves open. They serve hovers, and never cause an error."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ir_parser.ir.span import Origin
from ir_parser.script.parser import Examples, Parser
from ir_parser.script.values import UNKNOWN, Function, Unknown, Value, is_plain
from ir_parser.syntax.tree import Fragment, Tree


class Example(NamedTuple):
    value: Value
    source: str


class FileExamples(Examples):
    """Takes examples from `let` comments, then parametrized tests, call sites and defaults."""

    def __init__(self, tree: Tree, stated: Mapping[str, Value]) -> None:
        self._tree = tree
        self._stated = stated
        self.used: dict[str, Example] = {}

    def _use(self, name: str, value: Value, source: str) -> Value:
        self.used.setdefault(name, Example(value, source))
        return value

    def of_name(self, name: str) -> Value:
        return self._use(name, self._stated[name], "`let` comment") if name in self._stated else UNKNOWN

    def of_loop(self, name: str, first: Value) -> Value:
        return (
            self._use(name, first, "first iteration")
            if is_plain(first) and name not in self._stated
            else UNKNOWN
        )

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        if name in self._stated:
            return self.of_name(name)
        for value, source in self._candidates(parser, function, name):
            if is_plain(value):
                return self._use(name, value, source)
        return UNKNOWN

    def _candidates(self, parser: Parser, function: Function, name: str) -> Iterator[Example]:
        for decorator in getattr(function.node, "decorator_list", ()):
            yield Example(_parametrized(parser, function, decorator, name), "parametrize")
        slots = [arg.arg for arg in (*function.node.args.posonlyargs, *function.node.args.args)]
        calls = list(self._calls(function.name))
        for chunk, call in calls:
            given = dict(zip(slots, call.args, strict=False)) | {
                item.arg: item.value for item in call.keywords
            }
            if name in given:
                line = call.lineno + (self._tree.shift(chunk) or 0) + 1
                yield Example(_evaluate(parser, function, chunk, given[name]), f"call on line {line}")
            elif name in function.defaults:
                break
        yield Example(function.defaults.get(name, UNKNOWN), "default")

    def _calls(self, name: str) -> Iterator[tuple[Fragment, ast.Call]]:
        for chunk in self._tree.chunks:
            nodes = (node for root in chunk.body for node in ast.walk(root)) if name in chunk.source else ()
            for node in nodes:
                match node:
                    case (
                        ast.Call(func=ast.Name(id=callee))
                        | ast.Call(func=ast.Attribute(value=ast.Name(id=callee), attr="specialize"))
                    ) if callee == name and not any(isinstance(item, ast.Starred) for item in node.args):
                        yield chunk, node


def _evaluate(parser: Parser, function: Function, fragment: Fragment, node: ast.expr) -> Value:
    """Evaluate host code that may read what the function can, but not the caller's locals."""
    host = Parser(parser.world, parser.unit, parser.new_frame(function.closure), Origin(fragment))
    return host.evaluate(node)


def _parametrized(parser: Parser, function: Function, decorator: ast.expr, name: str) -> Value:
    """Return the parameter's value in the first case of a `pytest.mark.parametrize`."""
    match decorator:
        case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names_node, cases_node, *_]):
            names = _evaluate(parser, function, function.fragment, names_node)
        case _:
            return UNKNOWN
    names = names.replace(",", " ").split() if isinstance(names, str) else names
    if not isinstance(names, list | tuple) or name not in names:
        return UNKNOWN
    match cases_node:
        case ast.List(elts=[ast.Call(func=ast.Attribute(attr="param"), args=values), *_]):
            row = [_evaluate(parser, function, function.fragment, value) for value in values]
            cases: Value = [row if len(names) > 1 else row[0]] if row else []
        case _:
            cases = _evaluate(parser, function, function.fragment, cases_node)
    case = cases[0] if isinstance(cases, list | tuple | range) and cases else UNKNOWN
    if len(names) == 1 or isinstance(case, Unknown):
        return case
    return case[names.index(name)] if isinstance(case, list | tuple) and len(case) == len(names) else UNKNOWN
