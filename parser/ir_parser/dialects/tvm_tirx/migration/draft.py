"""The file that is being rewritten, with what its analysis as TVM 0.27 found out about each name."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from ir_parser.catalog.model import Catalog
from ir_parser.ir.span import Extent
from ir_parser.script import edits
from ir_parser.script.run import Run
from ir_parser.script.syntax_facts import dotted, imported_path
from ir_parser.script.values import UNKNOWN, Unknown, Value


class Meaning(NamedTuple):
    value: Value = UNKNOWN
    is_definition: bool = True


def names_in(*roots: ast.AST) -> Iterator[ast.Name]:
    return (node for root in roots for node in ast.walk(root) if isinstance(node, ast.Name))


class Draft:
    """Holds the edits so far. An edit of a node replaces those within it, so inner nodes must come first."""

    def __init__(self, run: Run, target: Catalog) -> None:
        self.old, self.new = run.language.catalog, target
        self._lines = [line.encode("utf-8", "surrogatepass") for line in run.document.tree.text.lines]
        self._source = b"".join(self._lines)
        self._starts = [0, *accumulate(map(len, self._lines))]
        self._newline = "\r\n" if b"\r\n" in self._source else "\n"
        self._edits: dict[int, tuple[int, str]] = {}
        self._above: dict[int, list[str]] = {}
        self.module = ast.parse(run.document.tree.text.source)
        nodes = list(ast.walk(self.module))
        self.parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self.uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
        self.imports = [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        self.paths = {
            bound_name(alias): imported_path(node, alias)
            if alias.asname or isinstance(node, ast.ImportFrom)
            else bound_name(alias)
            for node in self.imports
            for alias in node.names
        }
        self.doubts: list[tuple[Extent, str]] = []
        """The places whose meaning may change without an error, each with what to do about it."""
        self._meanings = _meanings(run)

    def builtin(self, node: ast.AST | None) -> str:
        """Return the name in TVM 0.27 of the builtin that a node names or calls, or else ""."""
        node = node.func if isinstance(node, ast.Call) else node
        first, *rest = (dotted(node) if isinstance(node, ast.expr) else []) or [""]
        entry = self.old.module(self.paths[first]) if first in self.paths else None
        if entry is None and first in self.paths:
            entry = self.old.find(self.paths[first])
        for name in rest:
            entry = entry and entry.members.get(name)
        return entry.name if entry else ""

    def meaning(self, name: ast.Name) -> Meaning:
        return self._meanings.get(edits.start(name), Meaning())

    def doubt(self, node: Extent, message: str) -> None:
        self.doubts.append((node, message))

    def _offsets(self, node: Extent) -> tuple[int, int]:
        first, last = (
            self._starts[line - 1] + column for line, column in (edits.start(node), edits.end(node))
        )
        return first, last

    def _render(self, start: int, stop: int) -> str:
        parts, done = [], start
        for at in filter(self._edits.__contains__, range(start, stop)):
            if at >= done and self._edits[at][0] <= stop:
                parts += [self._source[done:at].decode("utf-8", "surrogatepass"), self._edits[at][1]]
                done = self._edits[at][0]
        return "".join([*parts, self._source[done:stop].decode("utf-8", "surrogatepass")])

    def text(self, node: Extent) -> str:
        """Return a node's text with the edits within it."""
        return self._render(*self._offsets(node))

    def operand(self, node: ast.expr) -> str:
        """Return a node's text in a form that can stand beside any operator."""
        is_atom = isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Subscript | ast.Attribute)
        return self.text(node) if is_atom else f"({self.text(node)})"

    def joined(self, nodes: Iterable[Extent], *more: str) -> str:
        return ", ".join([*map(self.text, nodes), *more])

    def replace(self, node: Extent, text: str) -> None:
        start, stop = self._offsets(node)
        self._edits[start] = stop, text

    def remove(self, statement: ast.stmt) -> None:
        """Remove a statement with its lines. One that shares them, or ends its suite, becomes `pass`."""
        start, stop = self._offsets(statement)
        first, last = self._starts[statement.lineno - 1], self._starts[edits.end(statement)[0]]
        suite = getattr(self.parents[statement], "body", [statement])
        rest = self._source[stop:last].strip()
        if self._source[first:start].strip() or rest.startswith(b";") or statement not in suite[:-1]:
            self.replace(statement, "pass")
        elif rest:
            self._edits[start] = self._source.index(b"#", stop), ""
        else:
            self._edits[first] = last, ""

    def put_above(self, statement: ast.stmt, line: str) -> None:
        lineno = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        indent = self._lines[lineno - 1][: statement.col_offset].decode()
        above, text = self._above.setdefault(self._starts[lineno - 1], []), f"{indent}{line}{self._newline}"
        above += [text] if text not in above else []

    def result(self) -> str:
        cuts = [0, *sorted(self._above), len(self._source)]
        pieces = (self._render(start, stop) for start, stop in pairwise(cuts))
        above = ["", *("".join(self._above[at]) for at in cuts[1:-1])]
        return "".join(lines + piece for lines, piece in zip(above, pieces, strict=True))


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _meanings(run: Run) -> dict[tuple[int, int], Meaning]:
    """Return what the name at each position meant. A macro's names are known best where it is expanded."""
    found: dict[tuple[int, int], Meaning] = {}
    for record, _ in run.flattened:
        for fragment, occurrences in record.occurrences.items():
            shift = run.document.tree.shift(fragment)
            for node, (span, value, definition, _) in () if shift is None else occurrences.items():
                at = node.lineno + (shift or 0) + 1, node.col_offset
                if isinstance(node, ast.Name) and isinstance(found.get(at, Meaning()).value, Unknown):
                    found[at] = Meaning(value, definition is None or definition.node is span.node)
    return found
