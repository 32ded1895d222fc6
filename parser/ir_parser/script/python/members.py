"""Attributes and subscripts."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import replace

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault, count, did_you_mean
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.describe import noun
from ir_parser.script.incremental.units import AddedMember
from ir_parser.script.parser import Parser
from ir_parser.script.python.names import entry_value
from ir_parser.script.python.operators import as_constant, bounded
from ir_parser.script.values import (
    UNKNOWN,
    Argument,
    Class,
    Function,
    Instance,
    Macro,
    Module,
    Native,
    Partial,
    Value,
    is_function,
    is_plain,
    unknown_from,
)


def no_member(owner: str, name: str, candidates: Iterable[str], span: Span) -> Fault:
    hint = did_you_mean(name, candidates, f"{owner}.")
    return Fault(rules.UNKNOWN_ATTRIBUTE, (f"`{owner}` has no `{name}`", hint), span)


def entry_member(parser: Parser, owner: Argument, entry: Entry, name: str, span: Span) -> Value:
    if name in entry.members:
        return entry_value(parser, entry.members[name])
    catalog = parser.language.catalog
    if (
        path := parser.language.releases.newest_path(catalog, f"{entry.name}.{name}")
    ) != f"{entry.name}.{name}":
        return catalog.module(path) or UNKNOWN
    if not entry.closed or name.startswith("_"):
        return UNKNOWN
    is_library = entry.catalog.package in parser.language.libraries
    if is_library and parser.unit.lookup(parser.frame, AddedMember(name)):
        return UNKNOWN
    stand_in = parser.language.releases.missing_member(parser, owner, entry, name, span)
    if stand_in is None:
        raise no_member(owner.span.text(), name, entry.members, span)
    return stand_in


def module_member(parser: Parser, module: Module, name: str, span: Span) -> Value:
    binding = parser.unit.lookup(parser.frame, replace(module.source, name=name))
    if binding is None:
        return UNKNOWN
    parser.note(span.node, binding.value, binding.span)
    return binding.value


def class_member(cls: Class, receiver: Instance | None, name: str) -> Value:
    member = cls.members.get(name, UNKNOWN)
    if not isinstance(member, Function | Macro):
        return member if cls.transparent else UNKNOWN
    access = (member.function if isinstance(member, Macro) else member).access
    if access == "classmethod":
        return Partial(member, (cls,))
    if access == "property" and receiver is None:
        return UNKNOWN
    return member if access == "staticmethod" or receiver is None else Partial(member, (receiver,))


def subscript(parser: Parser, owner: Argument, index: Argument, span: Span) -> Value:
    value = owner.value
    if isinstance(value, tuple | list | str | dict | range):
        return _host_item(parser, owner, index)
    if isinstance(value, Entry):
        results = (rule(parser, value, index) for rule in parser.language.subscripts)
        return next((result for result in results if result is not NotImplemented), UNKNOWN)
    behaviour = parser.language.behaviour(value)
    result = behaviour.subscript(parser, value, index, span) if behaviour else unknown_from(value)
    if result is NotImplemented or isinstance(value, int | float | None) or is_function(value):
        message = f"`{owner.span.text()}` is {noun(parser, value)}, which cannot be indexed"
        raise Fault(rules.INVALID_OPERATION, message, owner.span)
    return result


def _host_item(parser: Parser, owner: Argument, index: Argument) -> Value:
    container, key = owner.value, index.value
    if isinstance(container, dict):
        return bounded(operator.getitem, container, key) if is_plain(key) else unknown_from(key)
    if behaviour := parser.language.behaviour(key):
        if behaviour.varies(key):
            message = (
                f"`{owner.span.text()}` is a Python {type(container).__name__}, but `{index.span.text()}` is "
                "known only when the kernel runs; use a buffer"
            )
            raise Fault(rules.INVALID_OPERATION, message, index.span)
        key = as_constant(parser, key)
    if not is_plain(key):
        return unknown_from(key)
    assert isinstance(container, tuple | list | str | range)
    if (
        isinstance(key, int)
        and not isinstance(container, range)
        and not -len(container) <= key < len(container)
    ):
        message = f"`{owner.span.text()}` has {count(len(container), 'item')}, so index {key} is out of range"
        raise Fault(rules.INVALID_OPERATION, message, index.span)
    return bounded(operator.getitem, container, key)


def native_member(value: Value, name: str) -> Value:
    """Return a method of a string, tuple, list or dict, as a `Native` that is called later."""
    return Partial(Native(f"{type(value).__name__}.{name}"), (value,))
