"""What is visible at one place in a script, and what an expression would mean there."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.ir.kinds import Kind
from ir_parser.ir.span import Origin, Reach
from ir_parser.script.frames import STAR, Binding, ScopeKind
from ir_parser.script.incremental.units import Record, Unit
from ir_parser.script.parser import Category, Parser
from ir_parser.script.python import expressions
from ir_parser.script.python.names import entry_value
from ir_parser.script.run import Run
from ir_parser.script.values import FAILED, UNKNOWN, Argument, BuiltinMethod, Value
from ir_parser.syntax.fragments import read_chunk
from ir_parser.syntax.tree import Fragment

_LONGEST_EXPRESSION = 500


class Level(NamedTuple):
    """A scope around the cursor, with the names that it has bound so far."""

    kind: Kind
    bindings: Sequence[Binding]


class CursorScope:
    def __init__(self, run: Run, token: str, outer: Mapping[str, Binding], levels: Sequence[Level]) -> None:
        self.language = run.language
        self.token = token
        self.levels = levels
        """The script's own scopes, outermost first. There are none between a module's functions."""
        self._parser = Parser(run, Unit(run, None, Record(None, None)), run.document.globals, _NOWHERE)
        self._parser.frame = self._parser.new_frame(run.document.globals)
        self.names: dict[str, Binding] = self._parser.frame.bindings
        """The visible names. A module's members are among them, under dotted names."""
        sources = outer[STAR].value if STAR in outer else ()
        for source in sources if isinstance(sources, tuple) else ():
            if isinstance(source, Entry):
                exported = (name for name in source.exports if name in source.members)
                self.names |= {
                    name: Binding(name, entry_value(self._parser, source.members[name])) for name in exported
                }
        self.names |= outer
        self.names |= {binding.name: binding for level in levels for binding in level.bindings}

    def may_be_within(self, kind: Kind) -> bool:
        """Whether the cursor may be in a scope of this kind. In a macro it may be in any."""
        return any(level.kind in (kind, ScopeKind.MACRO) for level in self.levels)

    def evaluate(self, source: str) -> Value:
        """Return the value of an expression, or Unknown if finding it could change what is cached."""
        fragment = _read(source if len(source) <= _LONGEST_EXPRESSION else "")
        match fragment.body:
            case [ast.Expr(value=node)] if not fragment.damaged:
                with self._parser.switched(origin=Origin(fragment, Reach.NEVER)):
                    inner_first = reversed([*ast.walk(node)])
                    return (
                        self._parser.evaluate(node) if all(map(self._is_harmless, inner_first)) else UNKNOWN
                    )
        return UNKNOWN

    def _is_harmless(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return not isinstance(node, ast.NamedExpr | ast.comprehension)
        entry = entry_of(self._parser.evaluate(node.func))
        builtin = self.language.builtin(entry) if entry else None
        return builtin is not None and builtin.category is Category.INTRINSIC

    def attribute(self, owner: Value, name: str) -> Value:
        span = self._parser.span(_NOWHERE.fragment.body[0])
        try:
            return expressions.attribute(self._parser, Argument(owner, span), name, span)
        except Fault:
            return FAILED

    def entries(self, name: str) -> list[Entry]:
        return self.language.catalog_of(name).spellings(name)

    def spell(self, name: str) -> str | None:
        """Return how this file's imports write a builtin of the catalog, if they can."""
        wanted = next(iter(self.entries(name)), None)
        if wanted is None:
            return None
        paths = [spelling.split(".") for spelling in (name, wanted.name)]
        tails = sorted((path[start:] for path in paths for start in range(1, len(path) + 1)), key=len)
        roots = [(root, item.value) for root, item in self.names.items() if isinstance(item.value, Entry)]
        return next(
            (
                ".".join([root, *tail])
                for tail in tails
                for root, entry in roots
                if _follow(entry, tail) is wanted
            ),
            None,
        )


def entry_of(value: Value) -> Entry | None:
    return value.entry if isinstance(value, BuiltinMethod) else value if isinstance(value, Entry) else None


def _follow(entry: Entry | None, names: Sequence[str]) -> Entry | None:
    for name in names:
        entry = entry.members.get(name) if entry else None
    return entry


def _read(source: str) -> Fragment:
    return read_chunk([f"({' '.join(source.splitlines()) or '...'})"]).fragment


_NOWHERE = Origin(_read(""), Reach.NEVER)
