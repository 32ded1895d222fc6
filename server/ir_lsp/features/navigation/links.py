"""Which mentions of a name in one file are the same variable: by the dialect's scopes, then by Python's."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ir_lsp.features.navigation import flow
from ir_lsp.features.navigation.project import Source
from ir_lsp.features.navigation.scopes import Arm, Form, Mention, Scope
from ir_lsp.features.navigation.syntax import Function, covers, spelt
from ir_lsp.features.navigation.targets import Defined, Home, Targets, is_class
from ir_parser import Position
from ir_parser.ir.expr import Var
from ir_parser.script.values import Class, Instance, Macro, Partial, Unknown, Value, leaves
from ir_parser.workspace.meanings import Kind, Meaning, Place, function_of


class Key(NamedTuple):
    """A mention by its start, or a variable of Python's by the key of its scope."""

    path: Path | None
    position: Position | None
    is_scope: bool = False


Link = tuple[Key, Key]


class Links:
    def __init__(self, source: Source, name: str, targets: Targets) -> None:
        self.source = source
        self.mentions = source.mentions(name)
        self.meanings: dict[Mention, list[Meaning]] = defaultdict(list)
        self.loose: set[Mention] = set()
        """The attributes, keywords, strings and imports that could be tied to nothing."""
        self.from_host: set[Mention] = set()
        """The uses that read a variable of Python's."""
        self._unrolled: dict[Arm, bool] = {}
        self._name = name
        self._targets = targets
        self._recorded = list(source.meanings.of(name))
        for meaning in self._recorded:
            for mention in self._mentions_at(meaning.place):
                self.meanings[mention].append(meaning)

    def key(self, mention: Mention) -> Key:
        return Key(self.source.path, mention.start)

    def is_script(self, scope: Scope) -> bool:
        """Whether a dialect decides what names mean in a function."""
        if not (isinstance(scope.node, Function) and scope.node.decorator_list and scope.key):
            return False
        return scope.key in self.source.meanings.definitions or self.is_script(scope.parent or Scope())

    def is_module(self, scope: Scope) -> bool:
        return scope.key is not None and self.source.meanings.definitions.get(scope.key) is Kind.MODULE

    def __iter__(self) -> Iterator[Link]:
        for meaning in self._recorded:
            for definition in meaning.definitions:
                yield from ((a, b) for a in self._keys(meaning.place) for b in self._keys(definition))
        for mention in self.mentions:
            others = list(self._others(mention))
            if self._is_loose(mention, others):
                self.loose.add(mention)
            if any(other.is_scope for other in others) and mention.form is Form.USE:
                self.from_host.add(mention)
            yield from ((self.key(mention), other) for other in others)
        file = Key(self.source.path, None, True)
        if any(mention.scope.owner().key is None for mention in self.mentions):
            yield from ((file, key) for key in _variables(self._targets.starred(self.source, self._name)))
        yield from self._unexpanded_calls()

    def _mentions_at(self, place: Place) -> list[Mention]:
        """The parser places the names of a padded or escaped string on the whole of it."""
        return self.mentions.within(place.range) if place.path == self.source.path else []

    def _keys(self, place: Place) -> list[Key]:
        return [*map(self.key, self._mentions_at(place))] or [Key(place.path, place.range.start)]

    def _definitions(self, mention: Mention) -> list[Place]:
        return [place for meaning in self.meanings.get(mention, ()) for place in meaning.definitions]

    def _others(self, mention: Mention) -> Iterator[Key]:
        match mention.form, mention.nodes:
            case Form.IMPORT | Form.ALIASED, (_, ast.ImportFrom() as statement, *_):
                yield from _variables(self._targets.homes(self.source.module(statement), self._name))
                yield from self._visible(mention) if mention.binds else ()
            case Form.ATTRIBUTE, (ast.Attribute(value=owner), *_):
                yield from () if self._definitions(mention) else self._members(owner)
            case Form.KEYWORD, (_, ast.Call() as call, *_):
                yield from self._parameters(call)
            case Form.STRING, (ast.Constant(value=self._name), *_):
                yield from self._named_by_string(mention)
            case Form.USE | Form.BINDING | Form.PARAMETER | Form.MODULE, _:
                yield from self._visible(mention)

    def _visible(self, mention: Mention) -> Iterator[Key]:
        """Yield the bindings that a name may see or assign."""
        own = mention.scope
        if mention.binds and self.is_script(own) and not own.redirect:
            yield from map(self.key, self._assigned(mention))
            return
        definitions = self._definitions(mention)
        inner = [place for place in definitions if self._is_in_script(place)]
        is_open = self._opener(definitions) if self.meanings.get(mention) else lambda arm: True
        is_local = False
        for scope in own.outwards():
            if self.is_script(scope):
                found = flow.reaching(mention, scope, is_open, self._is_unrolled)
                # With nothing else to go by, Python's rule holds: a name is one variable in a function.
                bindings = found.bindings or ([] if definitions else scope.bindings)
                yield from map(self.key, bindings)
                if found.complete:
                    return
                is_local |= bool(bindings)
            elif scope.bindings or scope.parent is None:
                if self._reads_host(mention, scope, is_local, bool(inner) and len(inner) == len(definitions)):
                    yield Key(self.source.path, scope.key, True)
                return

    def _reads_host(self, mention: Mention, scope: Scope, is_local: bool, is_defined_within: bool) -> bool:
        if not is_defined_within:
            return bool(scope.bindings) or not is_local
        # Python itself may evaluate an annotation, and TVM takes a global if no branch bound the name.
        return bool(scope.bindings) and (mention.signature is not None or (is_local and scope.parent is None))

    def _is_in_script(self, place: Place) -> bool:
        scopes = (mention.home for mention in self._mentions_at(place))
        return any(map(self.is_script, scopes))

    def _opener(self, definitions: list[Place]) -> flow.ArmTest:
        def is_open(arm: Arm) -> bool:
            return any(path == self.source.path and covers(arm.range, at.start) for path, at in definitions)

        return is_open

    def _is_unrolled(self, arm: Arm) -> bool:
        """A loop of the kernel has a variable of the IR."""
        if not isinstance(arm.statement, ast.For):
            return False
        if arm not in self._unrolled:
            first = next(
                (node for node in ast.walk(arm.statement.target) if isinstance(node, ast.Name)), None
            )
            values = leaves([self._value(first)]) if first else None
            self._unrolled[arm] = not (values and isinstance(values[0], Var))
        return self._unrolled[arm]

    def _assigned(self, binding: Mention) -> Iterator[Mention]:
        """In code that may not run, the parser cannot tell a new variable from a store to an old one."""
        statement = next(node for node in binding.nodes if isinstance(node, ast.stmt))
        if isinstance(statement, ast.Assign | ast.AugAssign):
            is_open = self._opener(self._definitions(binding))
            for scope in filter(self.is_script, binding.scope.outwards()):
                found = flow.reaching(binding, scope, is_open, self._is_unrolled)
                for earlier in found.bindings:
                    if not (self._is_certain(binding) and self._is_certain(earlier)):
                        yield earlier
                if found.complete:
                    return

    def _is_certain(self, mention: Mention) -> bool:
        return any(meaning.certain for meaning in self.meanings.get(mention, ()))

    def _members(self, owner: ast.expr) -> Iterator[Key]:
        for target in self._targets.of(self.source, owner):
            yield from _variables(self._targets.homes(target, self._name))

    def _named_by_string(self, mention: Mention) -> Iterator[Key]:
        match mention.nodes:
            case (string, ast.Subscript(value=owner, slice=index), *_) if string is index:
                yield from self._members(owner)
            case (
                _,
                ast.List() | ast.Tuple(),
                ast.Assign([ast.Name("__all__")]) | ast.AugAssign(ast.Name("__all__")),
                *_,
            ):
                yield Key(self.source.path, None, True)
            case (_, ast.Call(func=callee), ast.Assign([ast.Name(self._name) as target]), *_):
                if last_name(callee) == "TypeVar" and (binding := self.mentions.of_node(target)):
                    yield self.key(binding)
            case (string, ast.Dict(keys=keys, values=values), *_) if string in values:
                is_symbol = getattr(keys[values.index(string)], "value", None) == "global_symbol"
                if is_symbol and getattr(mention.scope.node, "name", None) == self._name:
                    yield Key(self.source.path, mention.scope.key)

    def _parameters(self, call: ast.Call) -> Iterator[Key]:
        """Yield the parameter that a keyword names, also in `partial(f, ...)` and `f.specialize(...)`."""
        if function := function_of(self._value(call.func)):
            if place := self.source.meanings.place(function.span):
                yield from self._parameter(self._targets.project.source(place.path), place.range.start)
            return
        callee = call.args[0] if last_name(call.func) == "partial" and call.args else call.func
        targets = self._targets.of(self.source, callee)
        if not targets and isinstance(callee, ast.Attribute):
            owners = self._targets.of(self.source, callee.value)
            targets = [owner for owner in owners if not is_class(owner)]
        for target in targets:
            for defined in self._targets.members(target, "__init__") if is_class(target) else [target]:
                if isinstance(defined, Defined):
                    yield from self._parameter(defined.source, defined.key)

    def _parameter(self, source: Source | None, function: Position) -> Iterator[Key]:
        scope = source.mentions(self._name).scopes.get(function) if source else None
        if source and scope and isinstance(scope.node, Function):
            nameable = [*scope.node.args.args, *scope.node.args.kwonlyargs]
            yield from (Key(source.path, each.start) for each in scope.bindings if each.node in nameable)

    def _value(self, node: ast.expr) -> Value:
        """Return what the parser made of a name or attribute."""
        name = last_name(node)
        mention = self.source.mentions(name).of_node(node) if name else None
        return self.source.values(name).get(mention.start, Unknown()) if name and mention else Unknown()

    def _is_loose(self, mention: Mention, linked: list[Key]) -> bool:
        """Whether it is neither linked, nor known to be something else's."""
        match mention.nodes:
            case (ast.alias(), ast.ImportFrom() as statement, *_):
                return self._targets.project.imported(self.source.module(statement)) is None
            case _ if linked or mention.binds or self._definitions(mention):
                return False
            case (ast.keyword(), ast.Call(func=owner), *_) | (ast.Attribute(value=owner), *_):
                return isinstance(self._value(owner), Unknown | Class | Instance | Partial)
            case (_, ast.Subscript(value=owner), *_):
                return not self._targets.of(self.source, owner)
        return True

    def _unexpanded_calls(self) -> Iterator[Link]:
        """A macro without hygiene reads its caller's names, even from a call that is never reached."""
        for place, macro in self.source.meanings.unhygienic.items():
            if place.path == self.source.path:
                yield from self._callers_names(place, macro)

    def _callers_names(self, call: Place, macro: Macro) -> Iterator[Link]:
        defined = self.source.meanings.place(macro.function.span)
        source = self._targets.project.source(defined.path) if defined and defined != call else None
        scope = source.mentions(self._name).scopes.get(defined.range.start) if source and defined else None
        if not (source and scope) or scope.bindings:
            return
        read = [Key(source.path, each.start) for each in source.mentions(self._name) if each.scope is scope]
        if site := self.source.mentions(spelt(self.source.tree.text, call.range)).at.get(call.range.start):
            chain = (self.mentions.scopes.get(outer.key) for outer in site.scope.outwards())
            for caller in filter(self.is_script, filter(None, chain)):
                for binding in flow.reaching(site, caller, self._opener([]), self._is_unrolled).bindings:
                    yield from ((key, self.key(binding)) for key in read)


def last_name(node: ast.AST) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _variables(homes: list[Home]) -> Iterator[Key]:
    return (Key(source.path, scope.key, True) for source, scope in homes)
