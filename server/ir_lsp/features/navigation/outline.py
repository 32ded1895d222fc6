"""A file's modules, functions, macros and named blocks, as a tree."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ir_parser import Analysis, Range
from ir_parser.queries.names import (
    Definition,
    DefinitionKind,
    Function,
    NameIndex,
    PlacedChunk,
    chunks,
    clauses,
    spelt,
)
from ir_parser.queries.syntax import HOLE
from ir_parser.queries.values import parameter_nodes


class OutlineItem(NamedTuple):
    name: str
    detail: str
    kind: DefinitionKind
    range: Range
    selection: Range
    children: tuple[OutlineItem, ...] = ()
    host: str = ""
    """The dotted name of the Python functions and classes around the item."""


def outline(analysis: Analysis) -> list[OutlineItem]:
    names = analysis.names
    candidates = (chunk for chunk in chunks(names.tree) if "@" in chunk.fragment.source)
    return [item for chunk in candidates for item in _Reader(names, chunk).host(chunk.fragment.body, ())]


def flattened(items: Iterable[OutlineItem], container: str = "") -> Iterator[tuple[OutlineItem, str]]:
    """Yield each item, parents first, with the dotted name of what holds it."""
    for item in items:
        around = container or item.host
        yield item, around
        yield from flattened(item.children, f"{around}.{item.name}" if around else item.name)


class _Reader(NamedTuple):
    names: NameIndex
    chunk: PlacedChunk

    def host(self, body: list[ast.stmt], names: tuple[str, ...]) -> Iterator[OutlineItem]:
        for node in body:
            if isinstance(node, Definition) and self.chunk.name(node).start in self.names.definitions:
                yield self._definition(node)._replace(host=".".join(names))
                continue
            for _, suite in clauses(node):
                yield from self.host(suite, (*names, node.name) if isinstance(node, Definition) else names)

    def _script(self, body: list[ast.stmt]) -> Iterator[OutlineItem]:
        for index, node in enumerate(body):
            if isinstance(node, Function):
                yield self._definition(node)
            elif isinstance(node, ast.Expr):
                # Written as a statement, a block covers the rest of the scope.
                if block := self._block([node.value], body[index:], node, body[-1]):
                    yield block
                    return
            elif isinstance(node, ast.With) and (
                block := self._block([item.context_expr for item in node.items], node.body, node, node)
            ):
                yield block
            elif hasattr(node, "body"):
                for _, suite in clauses(node):
                    yield from self._script(suite)

    def _definition(self, node: Definition) -> OutlineItem:
        selection = self.chunk.name(node)
        kind = self.names.definitions.get(selection.start, DefinitionKind.FUNCTION)
        detail = ""
        if isinstance(node, Function):
            detail = f"({', '.join(parameter.arg for parameter in parameter_nodes(node.args))})"
        if decorator := next(reversed(node.decorator_list), None):
            path = decorator.func if isinstance(decorator, ast.Call) else decorator
            detail = f"@{spelt(self.chunk.text, self.chunk.range(path))} {detail}".strip()
        name = spelt(self.chunk.text, selection) if node.name != HOLE else "?"
        return OutlineItem(
            name, detail, kind, self.chunk.whole(node), selection, tuple(self._script(node.body))
        )

    def _block(
        self, headers: list[ast.expr], body: list[ast.stmt], first: ast.stmt, last: ast.stmt
    ) -> OutlineItem | None:
        for call in headers:
            if isinstance(call, ast.Call) and self.chunk.range(call.func).end in self.names.named_scopes:
                given = [*call.args[:1], *(each.value for each in call.keywords if each.arg == "name")]
                if given and (name := self._text(given[0]).strip()):
                    children = self._script(body[1:] if body[0] is first else body)
                    detail = spelt(self.chunk.text, self.chunk.range(call.func))
                    whole = self.chunk.range(first, last)
                    return OutlineItem(
                        name, detail, DefinitionKind.BLOCK, whole, self.chunk.range(given[0]), tuple(children)
                    )
        return None

    def _text(self, node: ast.expr) -> str:
        is_literal = isinstance(node, ast.Constant) and isinstance(node.value, str)
        return (
            str(getattr(node, "value", "")) if is_literal else spelt(self.chunk.text, self.chunk.range(node))
        )
