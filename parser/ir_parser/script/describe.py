"""Values in the user's terms, for messages and hovers."""

from __future__ import annotations

import reprlib

from ir_parser.catalog.model import Entry
from ir_parser.ir.kinds import Kind, NameKind
from ir_parser.script.parser import Language, Parser
from ir_parser.script.signatures import signature_of
from ir_parser.script.values import (
    BuiltinMethod,
    Class,
    Description,
    Function,
    Instance,
    Macro,
    Module,
    Native,
    Partial,
    Remark,
    TypeVariable,
    Unknown,
    Value,
    ValueKind,
    is_plain,
)

_SHORT = reprlib.Repr()
_SHORT.maxstring = 60
_SHORT.maxtuple = _SHORT.maxlist = 12


def describe(language: Language, value: Value) -> Description:
    if behaviour := language.behaviour(value):
        return behaviour.describe(value)
    match value:
        case Unknown():
            return Description(ValueKind.UNKNOWN, complete=False)
        case Entry() | BuiltinMethod():
            return _describe_entry(language, value if isinstance(value, Entry) else value.entry)
        case Macro(function=function, kind=kind):
            return Description(
                kind.value_kind, signature=str(signature_of(function)), docstring=function.docstring
            )
        case Function():
            return Description("Python function", signature=str(signature_of(value)))
        case Partial(callee=callee):
            return describe(language, callee)
        case Class():
            return Description("class")
        case Instance(cls=cls):
            return Description("object", cls.name)
        case Module() | Native():
            return Description(ValueKind.MODULE if isinstance(value, Module) else "Python builtin")
        case TypeVariable():
            return Description(NameKind.DIMENSION, "int64")
        case _ if is_plain(value):
            return Description("constant", type(value).__name__, value=_SHORT.repr(value))
        case tuple() | list():
            return Description(type(value).__name__, f"{type(value).__name__} of {len(value)}")
    return Description(type(value).__name__.lower())


def remarked(description: Description, remark: Remark | None) -> Description:
    """Add the remark on one call to the description of its builtin."""
    if remark is None:
        return description
    return description._replace(notes=(*remark.notes, *description.notes), complete=remark.complete)


def _describe_entry(language: Language, entry: Entry) -> Description:
    builtin, decorator = language.builtin(entry), language.decorators.get(entry)
    notes = [source.summary for source in (builtin, decorator) if source and source.summary]
    if builtin and builtin.concise:
        notes.append("Written as a statement, it covers the rest of the enclosing scope.")
    if entry.deprecated:
        notes.append(f"Deprecated in favour of {entry.deprecated}.")
    plain: Kind | str = "builtin" if entry.callable or not entry.members else ValueKind.NAMESPACE
    kind = "decorator" if decorator else builtin.category if builtin else plain
    return Description(kind, notes=tuple(notes), signature=str(entry.signature or ""), entry=entry)


def noun(parser: Parser, value: Value) -> str:
    """Return a phrase such as "a float32 scalar" or "the string 'x'"."""
    if value is None or value is ...:
        return f"`{'None' if value is None else '...'}`"
    description = describe(parser.language, value)
    if isinstance(value, str | int | float):
        kind = "string" if isinstance(value, str) else "Python bool" if isinstance(value, bool) else "number"
        return f"the {kind} {description.value}"
    if isinstance(value, tuple | list | dict | set | range | slice):
        phrase = type(value).__name__
    else:
        head = description.type.partition("(")[0]
        shown = head if head == description.type else head.lower()
        phrase = (
            f"{shown} {description.kind}"
            if shown.isidentifier() and shown not in str(description.kind)
            else str(description.kind)
        )
    return f"{'an' if phrase[0] in 'aeio' or phrase.startswith('unk') else 'a'} {phrase}"
