"""What a dialect tells an editor about writing it: members, signatures, strings, snippets and hints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ir_parser.catalog.model import Entry, Parameter, ParameterKind
from ir_parser.ir.kinds import Kind
from ir_parser.script.assistance.cursor_scope import CursorScope
from ir_parser.script.values import Value

_WORD = re.compile(r"\w+")


class CallForm(NamedTuple):
    """What goes between the brackets of a call or subscript."""

    parameters: Sequence[Parameter]
    types: Mapping[str, str] = MappingProxyType({})
    """The type of each parameter, by its name."""
    result: str = ""

    @staticmethod
    def positional(types: Mapping[str, str], result: str = "") -> CallForm:
        return CallForm([Parameter(name, ParameterKind.POSITIONAL_ONLY) for name in types], types, result)


class Choices(NamedTuple):
    """The strings that a parameter takes, commonest first."""

    noun: str
    strings: Sequence[str]


class Snippet(NamedTuple):
    label: str
    summary: str
    lines: Sequence[str]
    """The text, with `${1:default}` for a placeholder, `$0` for the end, and a tab for each indent."""


class BoundName(NamedTuple):
    """A name where it is bound, or the result of a function."""

    value: Value
    statement: str
    annotation: str = ""

    def says(self, text: str, but: Iterable[str] = ()) -> bool:
        """Whether the statement has the words of `text` in a row, apart from those to overlook."""
        overlooked = set(but)
        own, wanted = (
            " ".join(word for word in _WORD.findall(source) if word not in overlooked)
            for source in (self.statement, text)
        )
        return f" {wanted} " in f" {own} "


class Inlay(NamedTuple):
    kind: str
    """The hint's name in the `inlayHints` setting."""
    text: str


class Guide:
    """A dialect's help with typing. It is asked about every value, and ignores those of other dialects."""

    namespace = ""
    """The catalog's namespace that holds the dialect's statements."""
    annotations: Sequence[str] = ()
    """The builtins that are types."""
    confined: Mapping[str, Kind] = MappingProxyType({})
    """The builtins that may stand only in one kind of scope."""

    hints_with_examples = False
    """Whether inlay hints show what the example values give."""
    commonest: Sequence[str] = ()
    """These members of the namespace are offered first, in this order."""

    def members(self, scope: CursorScope, value: Value) -> Iterable[str]:
        return ()

    def call(self, scope: CursorScope, value: Value) -> CallForm | None:
        return None

    def subscript(self, value: Value) -> CallForm | None:
        return None

    def strings(self, callee: Entry | None, parameter: str) -> Choices | None:
        return None

    def constants(self, callee: Entry | None, parameter: str) -> Iterable[str]:
        """Return the catalog's names of the values that a parameter takes, commonest first."""
        return ()

    def snippets(self, scope: CursorScope) -> Iterable[Snippet]:
        """Return the snippets that can start a statement in the guide's own dialect."""
        return ()

    def inlays(self, definition: BoundName) -> Iterable[Inlay]:
        """Return hints for what is known of a definition but is not written in it."""
        return ()

    def annotation(self, scope: CursorScope, definition: BoundName) -> str | None:
        """Return the source of a type that can be added to a definition without changing its meaning."""
        return None
