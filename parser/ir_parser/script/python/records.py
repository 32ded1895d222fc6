"""Frozen dataclasses. Their objects never change, so they can be followed outside a script too."""

from __future__ import annotations

import ast
from dataclasses import replace

from ir_parser.ir.span import Span
from ir_parser.script.binder import Arguments
from ir_parser.script.values import UNKNOWN, Class, Instance, Native, Value

_DATACLASS = Native("dataclasses.dataclass")
_CONSTRUCTION = ("__init__", "__post_init__")


def as_record(cls: Class, node: ast.ClassDef, decorators: list[Value]) -> Class | None:
    """Return the class with its fields, if it is a frozen dataclass whose constructor only stores them."""
    match node.decorator_list:
        case [ast.Call(keywords=keywords)] if decorators == [_DATACLASS] and not node.bases:
            options = {item.arg: getattr(item.value, "value", None) for item in keywords}
        case _:
            return None
    if options.get("frozen") is not True or "init" in options or cls.members.keys() & _CONSTRUCTION:
        return None
    annotated = [item for item in node.body if isinstance(item, ast.AnnAssign)]
    if any(word in ast.unparse(item.annotation) for item in annotated for word in ("Var", "KW_ONLY")):
        return None
    names = tuple(item.target.id for item in annotated if isinstance(item.target, ast.Name))
    return replace(cls, record_fields=names, scripted=True)


def instantiate(cls: Class, arguments: Arguments, span: Span) -> Instance | None:
    """Return the object, or None if the arguments are not all known or do not fit."""
    names = cls.record_fields or ()
    given = dict(zip(names, arguments.positional, strict=False)) | arguments.keywords
    if not arguments.complete or len(given) < len(arguments.values()) or given.keys() - set(names):
        return None
    values = {name: given[name].value if name in given else cls.members.get(name, UNKNOWN) for name in names}
    # A container in a field can still be changed in place.
    fields = {
        name: UNKNOWN if isinstance(value, list | dict | set) else value for name, value in values.items()
    }
    return Instance(cls, span, fields)
