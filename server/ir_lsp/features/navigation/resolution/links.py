"""Links the mentions of one variable in a file, by the dialect's scopes and then by Python's."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from ir_lsp.features.navigation.project import ProjectFile
from ir_lsp.features.navigation.resolution.indirect import Indirect
from ir_lsp.features.navigation.resolution.targets import Targets
from ir_parser.queries.ir import Var
from ir_parser.queries.names import (
    DefinitionKind,
    FileRange,
    Function,
    Key,
    Mention,
    MentionKind,
    NameUse,
    PythonScope,
    Suite,
    covers,
    flow,
    spelt,
)
from ir_parser.queries.values import Macro, leaves

Link = tuple[Key, Key]


class Links:
    def __init__(self, source: ProjectFile, name: str, targets: Targets) -> None:
        self.source = source
        self.mentions = source.mentions(name)
        self.uses: dict[Mention, list[NameUse]] = defaultdict(list)
        self.unresolved: set[Mention] = set()
        """The attributes, keywords, strings and imports that could not be resolved."""
        self.from_host: set[Mention] = set()
        """The uses that read a variable of the Python code around the script."""
        self._unrolled: dict[Suite, bool] = {}
        self._name = name
        self._project = targets.project
        self._indirect = Indirect(source, name, targets)
        self._recorded = list(source.names.of(name))
        for use in self._recorded:
            for mention in self._mentions_at(use.location):
                self.uses[mention].append(use)

    def key(self, mention: Mention) -> Key:
        return Key(self.source.path, mention.start)

    def is_script(self, scope: PythonScope) -> bool:
        """Whether a dialect decides what names mean in a function."""
        if not (isinstance(scope.node, Function) and scope.node.decorator_list and scope.key):
            return False
        return scope.key in self.source.names.definitions or self.is_script(scope.parent or PythonScope())

    def is_module(self, scope: PythonScope) -> bool:
        return scope.key is not None and self.source.names.definitions.get(scope.key) is DefinitionKind.MODULE

    def __iter__(self) -> Iterator[Link]:
        for use in self._recorded:
            for definition in use.definitions:
                yield from ((a, b) for a in self._keys(use.location) for b in self._keys(definition))
        for mention in self.mentions:
            yield from ((self.key(mention), other) for other in self._linked(mention))
        if any(mention.scope.owner().key is None for mention in self.mentions):
            yield from ((Key(self.source.path, None, True), key) for key in self._indirect.starred())
        yield from self._unexpanded_calls()

    def _linked(self, mention: Mention) -> list[Key]:
        is_name = mention.binds or mention.form is MentionKind.USE
        found = list(self._visible(mention)) if is_name else []
        if mention.form is MentionKind.USE and any(key.is_scope for key in found):
            self.from_host.add(mention)
        if mention.form in (MentionKind.IMPORT, MentionKind.ALIASED) or not (
            is_name or self._definitions(mention)
        ):
            named = list(self._indirect.named_by(mention))
            if not (named or self._indirect.is_foreign(mention)):
                self.unresolved.add(mention)
            found += named
        return found

    def _mentions_at(self, location: FileRange) -> list[Mention]:
        """Return the mentions in a range. For a string with escapes, the parser gives the whole string."""
        return self.mentions.within(location.range) if location.path == self.source.path else []

    def _keys(self, location: FileRange) -> list[Key]:
        return [*map(self.key, self._mentions_at(location))] or [Key(location.path, location.range.start)]

    def _definitions(self, mention: Mention) -> list[FileRange]:
        return [location for use in self.uses.get(mention, ()) for location in use.definitions]

    def _visible(self, mention: Mention) -> Iterator[Key]:
        """Yield the bindings that a name may see or assign."""
        own = mention.scope
        if mention.binds and self.is_script(own) and not own.redirect:
            yield from map(self.key, self._assigned(mention))
            return
        definitions = self._definitions(mention)
        inner = [location for location in definitions if self._is_in_script(location)]
        is_open = self._opener(definitions) if self.uses.get(mention) else lambda arm: True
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

    def _reads_host(
        self, mention: Mention, scope: PythonScope, is_local: bool, is_defined_within: bool
    ) -> bool:
        if not is_defined_within:
            return bool(scope.bindings) or not is_local
        # Python itself may evaluate an annotation, and TVM takes a global if no branch bound the name.
        return bool(scope.bindings) and (mention.signature is not None or (is_local and scope.parent is None))

    def _is_in_script(self, location: FileRange) -> bool:
        scopes = (mention.binding_scope for mention in self._mentions_at(location))
        return any(map(self.is_script, scopes))

    def _opener(self, definitions: list[FileRange]) -> flow.ArmTest:
        def is_open(arm: Suite) -> bool:
            return any(path == self.source.path and covers(arm.range, at.start) for path, at in definitions)

        return is_open

    def _is_unrolled(self, arm: Suite) -> bool:
        """Whether Python runs a loop while parsing. A loop of the kernel has an IR variable instead."""
        if not isinstance(arm.statement, ast.For):
            return False
        if arm not in self._unrolled:
            first = next(
                (node for node in ast.walk(arm.statement.target) if isinstance(node, ast.Name)), None
            )
            values = leaves([self.source.value(first)]) if first else None
            self._unrolled[arm] = not (values and isinstance(values[0], Var))
        return self._unrolled[arm]

    def _assigned(self, binding: Mention) -> Iterator[Mention]:
        """Yield the earlier bindings that an assignment may store to, where the parser was not sure."""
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
        return any(use.certain for use in self.uses.get(mention, ()))

    def _unexpanded_calls(self) -> Iterator[Link]:
        """Link the names of an unhygienic macro to its callers' variables, even for a dead call."""
        for location, macro in self.source.names.unhygienic.items():
            if location.path == self.source.path:
                yield from self._callers_names(location, macro)

    def _callers_names(self, call: FileRange, macro: Macro) -> Iterator[Link]:
        defined = self.source.names.locate(macro.function.span)
        source = self._project.source(defined.path) if defined and defined != call else None
        scope = source.mentions(self._name).scopes.get(defined.range.start) if source and defined else None
        if not (source and scope) or scope.bindings:
            return
        read = [Key(source.path, each.start) for each in source.mentions(self._name) if each.scope is scope]
        if site := self.source.mentions(spelt(self.source.tree.text, call.range)).at.get(call.range.start):
            chain = (self.mentions.scopes.get(outer.key) for outer in site.scope.outwards())
            for caller in filter(self.is_script, filter(None, chain)):
                for binding in flow.reaching(site, caller, self._opener([]), self._is_unrolled).bindings:
                    yield from ((key, self.key(binding)) for key in read)
