"""Resolves names in imports, attributes, keyword arguments, strings and comments."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ir_lsp.features.navigation.project import ProjectFile
from ir_lsp.features.navigation.resolution.targets import DefinedTarget, FileScope, Targets, is_class
from ir_parser import Position
from ir_parser.queries.names import Function, Key, Mention, MentionKind, function_of, last_name
from ir_parser.queries.values import Class, Instance, Partial, Unknown


class Indirect(NamedTuple):
    source: ProjectFile
    name: str
    targets: Targets

    def named_by(self, mention: Mention) -> Iterator[Key]:
        match mention.form, mention.nodes:
            case MentionKind.IMPORT | MentionKind.ALIASED, (_, ast.ImportFrom() as statement, *_):
                yield from _variables(self.targets.scopes(self.source.module(statement), self.name))
            case MentionKind.ATTRIBUTE, (ast.Attribute(value=owner), *_):
                yield from self._members(owner)
            case MentionKind.KEYWORD, (_, ast.Call() as call, *_):
                yield from self._parameters(call)
            case MentionKind.STRING, (ast.Constant(value=self.name), *_):
                yield from self._by_string(mention)
            case MentionKind.EXAMPLE, _:
                yield from self._by_example(mention)

    def is_foreign(self, mention: Mention) -> bool:
        """Whether an unresolved mention is known to belong to something outside the workspace."""
        match mention.nodes:
            case (ast.keyword(), ast.Call(func=owner), *_) | (ast.Attribute(value=owner), *_):
                return not isinstance(self.source.value(owner), Unknown | Class | Instance | Partial)
            case (ast.Constant(), ast.Subscript(value=owner), *_):
                return bool(self.targets.of(self.source, owner))
        return False

    def starred(self) -> Iterator[Key]:
        return _variables(self.targets.starred(self.source, self.name))

    def _members(self, owner: ast.expr) -> Iterator[Key]:
        for target in self.targets.of(self.source, owner):
            yield from _variables(self.targets.scopes(target, self.name))

    def _by_string(self, mention: Mention) -> Iterator[Key]:
        path = self.source.path
        match mention.nodes:
            case (string, ast.Subscript(value=owner, slice=index), *_) if string is index:
                yield from self._members(owner)
            case (_, ast.List() | ast.Tuple(), ast.Assign([target]) | ast.AugAssign(target), *_):
                yield from [Key(path, None, True)] if last_name(target) == "__all__" else ()
            case (_, ast.Call(func=callee), ast.Assign([target]), *_) if last_name(callee) == "TypeVar":
                binding = self.source.mentions(self.name).of_node(target)
                yield from [Key(path, binding.start)] if binding else ()
            case (string, ast.Dict(keys=keys, values=values), *_) if string in values:
                is_symbol = getattr(keys[values.index(string)], "value", None) == "global_symbol"
                if is_symbol and getattr(mention.scope.node, "name", None) == self.name:
                    yield Key(path, mention.scope.key)

    def _by_example(self, mention: Mention) -> Iterator[Key]:
        """Yield the variable that a `let` comment names, if only one variable can be meant."""
        tree, line = self.source.tree, mention.start.line
        scripts = self.source.names.definitions
        bindings = (each for each in self.source.mentions(self.name) if each.binds)
        meant = [
            each for each in bindings if each.form is MentionKind.PARAMETER or each.scope.key not in scripts
        ]
        if not tree.text.line(line).startswith("#"):
            near = [each for each in meant if tree.chunk_at(each.start.line) is tree.chunk_at(line)]
            meant = near or [each for each in meant if each.scope.parent is None]
        if len({each.scope for each in meant}) == 1:
            yield Key(self.source.path, meant[0].start)

    def _parameters(self, call: ast.Call) -> Iterator[Key]:
        """Yield the parameter that a keyword names, also in `partial(f, ...)` and `f.specialize(...)`."""
        if function := function_of(self.source.value(call.func)):
            if location := self.source.names.locate(function.span):
                yield from self._parameter(self.targets.project.source(location.path), location.range.start)
            return
        callee = call.args[0] if last_name(call.func) == "partial" and call.args else call.func
        targets = self.targets.of(self.source, callee)
        if not targets and isinstance(callee, ast.Attribute):
            targets = [owner for owner in self.targets.of(self.source, callee.value) if not is_class(owner)]
        for target in targets:
            for defined in self.targets.members(target, "__init__") if is_class(target) else [target]:
                if isinstance(defined, DefinedTarget):
                    yield from self._parameter(defined.source, defined.key)

    def _parameter(self, source: ProjectFile | None, function: Position) -> Iterator[Key]:
        scope = source.mentions(self.name).scopes.get(function) if source else None
        if source and scope and isinstance(scope.node, Function | ast.Lambda):
            nameable = [*scope.node.args.args, *scope.node.args.kwonlyargs]
            yield from (Key(source.path, each.start) for each in scope.bindings if each.node in nameable)


def _variables(scopes: list[FileScope]) -> Iterator[Key]:
    return (Key(source.path, scope.key, True) for source, scope in scopes)
