"""The places where a file spells one name, each in its scope by Python's rules."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from ir_parser.syntax.text import Position, Range

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


class MentionKind(Enum):
    USE = auto()
    BINDING = auto()
    PARAMETER = auto()
    IMPORT = auto()
    """The `a` of `from m import a`."""
    ALIASED = auto()
    """The `a` of `from m import a as b`."""
    MODULE = auto()
    """The `m` of `import m`."""
    ATTRIBUTE = auto()
    KEYWORD = auto()
    STRING = auto()
    EXAMPLE = auto()
    """The name stands in a comment such as `# ir-lsp: let n=4`."""


BINDS = frozenset([MentionKind.BINDING, MentionKind.PARAMETER, MentionKind.IMPORT, MentionKind.MODULE])


@dataclass(eq=False)
class PythonScope:
    """A file, class, function, lambda or comprehension, as it concerns one name."""

    node: ast.AST | None = None
    parent: PythonScope | None = None
    key: Position | None = None
    """The start of a definition's name, or else of the node."""
    bindings: list[Mention] = field(default_factory=list)
    """The bindings of the name, in the order in which they take effect."""
    redirect: ast.Global | ast.Nonlocal | None = None

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    def outwards(self) -> list[PythonScope]:
        """Return the scopes whose names are visible here, innermost first."""
        chain, scope = [self], self.parent
        while scope:
            chain += [] if scope.is_class else [scope]
            scope = scope.parent
        for index, scope in enumerate(chain):
            if isinstance(scope.redirect, ast.Global):
                return [*chain[:index], chain[-1]]
        return [scope for scope in chain if not (scope.redirect and scope.parent)]

    def owner(self) -> PythonScope:
        """Return the scope to which Python gives the name."""
        chain = self.outwards()
        return next((scope for scope in chain if scope.bindings), chain[-1])


class Key(NamedTuple):
    """Identifies a mention by its start, or a Python variable by the key of its scope."""

    path: Path | None
    position: Position | None
    is_scope: bool = False


class Suite(NamedTuple):
    """One indented block of a statement."""

    statement: ast.stmt
    range: Range
    """The range of the whole statement."""
    number: int

    @property
    def is_branch(self) -> bool:
        return isinstance(self.statement, ast.If)


@dataclass(eq=False)
class Mention:
    range: Range
    form: MentionKind
    nodes: tuple[ast.AST, ...]
    """The node that spells the name (or a `pass` if there is none), and then the enclosing nodes."""
    scope: PythonScope
    arms: tuple[Suite, ...]
    """The blocks around the mention, outermost first."""
    since: Position
    """Where a binding takes effect."""
    signature: PythonScope | None = None
    """The function in whose annotations the mention stands."""

    @property
    def start(self) -> Position:
        return self.range.start

    @property
    def binding_scope(self) -> PythonScope:
        """The mention's scope as a dialect sees it. There, a function includes its annotations."""
        return self.signature or self.scope

    @property
    def node(self) -> ast.AST:
        return self.nodes[0]

    @property
    def parent(self) -> ast.AST | None:
        return self.nodes[1] if len(self.nodes) > 1 else None

    @property
    def binds(self) -> bool:
        return self.form in BINDS

    @property
    def writes(self) -> bool:
        """Whether the name, or an element of it, is assigned."""
        parent = self.parent
        is_indexed = isinstance(parent, ast.Subscript) and parent.value is self.node
        return self.binds or isinstance(getattr(parent if is_indexed else self.node, "ctx", None), ast.Store)
