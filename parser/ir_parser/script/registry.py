"""What a dialect registers with the core parser, and the language that they make up together."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from ir_parser.catalog.model import Catalog, Entry
from ir_parser.catalog.releases.profile import Profile
from ir_parser.ir.kinds import Kind
from ir_parser.ir.span import Span
from ir_parser.script.parser import (
    Behaviour,
    Builtin,
    BuiltinCall,
    Category,
    Check,
    Decorator,
    Handler,
    Hardware,
    Parser,
    ReleaseHooks,
    TargetCheck,
)
from ir_parser.script.state import PYTHON
from ir_parser.script.values import Argument, Value

BuiltinRule = Callable[[BuiltinCall], Value]

V = TypeVar("V")
R = TypeVar("R", bound=BuiltinRule)
H = TypeVar("H", bound=Handler)


@dataclass(eq=False)
class BuiltinScope:
    """The value of a `with` or `for` builtin. A dialect says what entering and leaving it mean."""

    span: Span
    kind: Kind
    builtin: Builtin | None = field(default=None, init=False)

    def enter(self, parser: Parser) -> Value:
        """Open the scope, and return what it binds."""
        raise NotImplementedError

    def exit(self, parser: Parser) -> None:
        raise NotImplementedError


class Dialect:
    """The registrations of one dialect. Builtins are named as in the catalog, methods as `Type:name`."""

    def __init__(self, token: str, namespaces: Sequence[str] = ()) -> None:
        self.token = token
        self.namespaces = namespaces
        """For a dialect with a catalog of its own, the modules in which its builtins' names are looked up."""
        self.tries_examples = False
        """Whether a file that uses the dialect is also checked with example values."""
        self.undefined_hints: dict[str, str] = {}
        """Advice to add to the message when one of these names is not defined."""
        self.handlers: dict[type[ast.AST], Handler] = {}
        self.overrides: dict[str, dict[type[ast.AST], Handler]] = {}
        """Handlers that replace those of another token. A token that no dialect has starts as Python."""
        self.builtins: dict[str, Builtin] = {}
        self.families: list[Callable[[Entry], Builtin | None]] = []
        """Functions that make a rule for a catalog entry that has none of its own."""
        self.subscripts: list[Callable[[Parser, Entry, Argument], Value]] = []
        """Functions that evaluate `entry[index]`, or return `NotImplemented`."""
        self.decorators: dict[str, Decorator] = {}
        self.behaviours: dict[type, Behaviour[Any]] = {}
        self.values: dict[str, Value] = {}
        """The value for which each of these catalog entries stands, by the entry's name."""
        self.value_families: list[Callable[[Entry], Value]] = []
        """Functions that return the value for which a catalog entry stands, or `NotImplemented`."""

    def handles(self, *node_types: type[ast.AST]) -> Callable[[H], H]:
        def register(handler: H) -> H:
            self.handlers.update(dict.fromkeys(node_types, handler))
            return handler

        return register

    def builtin(
        self, category: Category, summaries: Mapping[str, str], *, concise: bool = False
    ) -> Callable[[R], R]:
        """Register one rule for a family of builtins, each with its one-line summary."""

        def register(rule: R) -> R:
            for name, summary in summaries.items():
                self.builtins[name] = Builtin(category, rule, summary, concise)
            return rule

        return register

    def behaviour(self, *value_types: type) -> Callable[[type[Behaviour[V]]], type[Behaviour[V]]]:
        def register(behaviour: type[Behaviour[V]]) -> type[Behaviour[V]]:
            self.behaviours.update(dict.fromkeys(value_types, behaviour()))
            return behaviour

        return register


class DeferredDialect(NamedTuple):
    """A dialect that is imported only when a file uses it."""

    namespace: str
    """The catalog's root below which lie all the entries that the dialect has rules for."""
    load: Callable[[], Dialect]


def _for_each_node_type(handlers: dict[type[ast.AST], Handler]) -> dict[type[ast.AST], Handler]:
    """Give the handler of a base, such as `ast.stmt`, to each node type that has none of its own."""
    return {kind: handlers[base] for base in handlers for kind in base.__subclasses__()} | handlers


class Registry:
    """Implements `Language`: it binds dialects and checks to the catalog of a release and its libraries."""

    def __init__(
        self,
        catalog: Catalog,
        dialects: Sequence[Dialect | DeferredDialect],
        releases: ReleaseHooks,
        checks: Sequence[Check] = (),
        written: Profile | None = None,
        libraries: Sequence[Catalog] = (),
        hardware: Hardware = Hardware(),  # noqa: B008 (it is immutable)
        target_checks: Sequence[TargetCheck] = (),
    ) -> None:
        self.catalog = catalog
        self.libraries = {library.package: library for library in libraries}
        self.package = next(iter(self.libraries), catalog.package)
        """The package that the user installs to build such a file."""
        own = self.catalog_of(self.package)
        self.release = catalog.profile.name if own is catalog else f"{own.package} {own.version}"
        self.hardware = hardware
        self.written = written or catalog.profile
        """The profile that the author wrote for. In an old file it is older than the catalog's."""
        self.checks = checks
        self.target_checks = target_checks
        self.releases = releases
        self._builtins: dict[Entry, Builtin | None] = {}
        self._bind(dialects)

    def _bind(self, all_dialects: Sequence[Dialect | DeferredDialect]) -> None:
        dialects = [each for each in all_dialects if isinstance(each, Dialect)]
        self.tries_examples = any(dialect.tries_examples for dialect in dialects)
        self.undefined_hints = {
            name: hint for each in dialects for name, hint in each.undefined_hints.items()
        }
        tables = {dialect.token: _for_each_node_type(dialect.handlers) for dialect in dialects}
        for token, handlers in (item for dialect in dialects for item in dialect.overrides.items()):
            tables[token] = tables.get(token, {}) | handlers
        self.handlers = {token: tables[PYTHON] | handlers for token, handlers in tables.items()}
        self.decorators = self._by_entry(dialects, lambda dialect: dialect.decorators)
        self.values = {
            entry: value
            for entry, value in self._by_entry(dialects, lambda dialect: dialect.values).items()
            if entry.name not in self.catalog.profile.namespaces
        }
        self._value_families = [family for dialect in dialects for family in dialect.value_families]
        self.subscripts = [rule for dialect in dialects for rule in dialect.subscripts]
        self._own_rules = self._by_entry(dialects, lambda dialect: dialect.builtins)
        self._builtins.update(self._own_rules)
        self._families = [family for dialect in dialects for family in dialect.families]
        self._behaviours: dict[type, Behaviour[Any] | None] = {
            value_type: behaviour
            for dialect in dialects
            for value_type, behaviour in dialect.behaviours.items()
        }
        self._dialects = all_dialects
        self._deferred = {each.namespace: each for each in all_dialects if isinstance(each, DeferredDialect)}

    def _load_dialect_of(self, entry: Entry) -> None:
        if self._deferred and (wanted := self._deferred.get(entry.name.partition(".")[0])):
            self._bind([wanted.load() if each is wanted else each for each in self._dialects])

    def _by_entry(
        self, dialects: Iterable[Dialect], table: Callable[[Dialect], Mapping[str, V]]
    ) -> dict[Entry, V]:
        return {
            entry: registered
            for dialect in dialects
            for name, registered in table(dialect).items()
            for entry in filter(None, self._entries(dialect, name))
        }

    def _entries(self, dialect: Dialect, name: str) -> Sequence[Entry | None]:
        owner, _, method = name.partition(":")
        if method:
            catalog = self.catalog_of(dialect.namespaces[0]) if dialect.namespaces else self.catalog
            return [catalog.fields(owner).get(method)]
        paths = [f"{namespace}.{name}" for namespace in dialect.namespaces]
        return [self.catalog_of(path).find(path) for path in paths] or self.catalog.spellings(name)

    def catalog_of(self, path: str) -> Catalog:
        """Return the catalog that would cover an import path."""
        return self.libraries.get(path.partition(".")[0], self.catalog)

    def value(self, entry: Entry) -> Value:
        """Return the value of a catalog entry that is not a constant."""
        self._load_dialect_of(entry)
        if entry not in self.values:
            made = (family(entry) for family in self._value_families)
            return next((value for value in made if value is not NotImplemented), entry)
        return self.values[entry]

    def has_own_rule(self, entry: Entry) -> bool:
        self._load_dialect_of(entry)
        return entry in self._own_rules or entry in self.decorators

    def builtin(self, entry: Entry) -> Builtin | None:
        self._load_dialect_of(entry)
        if entry not in self._builtins:
            self._builtins[entry] = next(filter(None, (family(entry) for family in self._families)), None)
        return self._builtins[entry]

    def behaviour(self, value: Value) -> Behaviour[Any] | None:
        value_type = type(value)
        if value_type not in self._behaviours:
            inherited = (self._behaviours.get(base) for base in value_type.__mro__)
            self._behaviours[value_type] = next(filter(None, inherited), None)
        return self._behaviours[value_type]
