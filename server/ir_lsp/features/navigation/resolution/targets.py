"""Resolves an expression of plain Python to functions, classes and modules, by syntax alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ir_lsp.features.navigation.project import Project, ProjectFile
from ir_parser import Position
from ir_parser.queries.names import Definition, Mention, MentionKind, PythonScope
from ir_parser.queries.values import Imported

_DEEPEST = 50
"""The most attributes and aliases that are followed in a row."""


class DefinedTarget(NamedTuple):
    """A `def` or `class`, by the key of its scope."""

    source: ProjectFile
    key: Position
    node: Definition


Target = DefinedTarget | Imported
FileScope = tuple[ProjectFile, PythonScope]
"""A scope that may hold a name."""


class Targets:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._depth = 0
        self._known: dict[Mention, list[Target]] = {}

    def of(self, source: ProjectFile, node: ast.expr) -> list[Target]:
        self._depth += 1
        try:
            return self._of(source, node) if self._depth <= _DEEPEST else []
        finally:
            self._depth -= 1

    def _of(self, source: ProjectFile, node: ast.expr) -> list[Target]:
        match node:
            case ast.Name(id=name) if mention := source.mentions(name).of_node(node):
                scope = mention.scope.owner()
                return self._held(self._with_stars(source, name) if scope.key is None else [(source, scope)])
            case ast.Attribute(value=owner, attr=name) | ast.Subscript(owner, ast.Constant(str(name))):
                return [member for target in self.of(source, owner) for member in self.members(target, name)]
            case ast.Call(func=callee):
                return [target for target in self.of(source, callee) if is_class(target)]
        return []

    def scopes(self, target: Target, name: str) -> list[FileScope]:
        """Return where a member of a module or class is bound."""
        if isinstance(target, Imported):
            source = self.project.imported(target)
            return self._with_stars(source, name) if source else []
        scope = target.source.mentions(name).scopes.get(target.key)
        return [(target.source, scope)] if scope and scope.is_class and scope.bindings else []

    def starred(self, source: ProjectFile, name: str) -> list[FileScope]:
        """Return the files from which `import *` brings a name."""
        files = [source]
        for file in files if not name.startswith("_") else ():
            files += [
                other for star in file.stars if (other := self.project.imported(star)) and other not in files
            ]
        return [(file, scope) for file in files[1:] if (scope := file.mentions(name).file).bindings]

    def _with_stars(self, source: ProjectFile, name: str) -> list[FileScope]:
        return [(source, source.mentions(name).file), *self.starred(source, name)]

    def members(self, target: Target, name: str) -> list[Target]:
        found = self._held(self.scopes(target, name))
        if isinstance(target, Imported) and not found:
            return [replace(target, module=f"{target.module}.{name}".lstrip("."))]
        return found

    def _held(self, scopes: list[FileScope]) -> list[Target]:
        found = []
        for source, scope in scopes:
            for binding in scope.bindings:
                if binding not in self._known:
                    self._known[binding] = []  # A name that leads back to itself finds this.
                    self._known[binding] = list(dict.fromkeys(self._bound(source, binding)))
                found += self._known[binding]
        return found

    def _bound(self, source: ProjectFile, binding: Mention) -> Iterator[Target]:
        match binding.nodes:
            case (ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() as node, *_):
                yield DefinedTarget(source, binding.start, node)
            case (ast.alias(name=name), ast.ImportFrom() as statement, *_):
                yield from self.members(source.module(statement), name)
            case (ast.alias(name=name), *_):
                yield Imported(
                    source.globals, 0, name.partition(".")[0] if binding.form is MentionKind.MODULE else name
                )
            case (ast.Name(), ast.Assign(value=value), *_):
                yield from self.of(source, value)
            case (ast.arg(arg="self" | "cls"), _, ast.ClassDef() as node, *_):
                if binding.scope.parent and binding.scope.parent.key:
                    yield DefinedTarget(source, binding.scope.parent.key, node)


def is_class(target: Target) -> bool:
    return isinstance(target, DefinedTarget) and isinstance(target.node, ast.ClassDef)
