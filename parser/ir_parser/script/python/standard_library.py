"""The pure parts of Python's standard library that scripts use to work out constants."""

from __future__ import annotations

import ast
import builtins
import itertools
import math
import re
from collections.abc import Callable
from typing import Any

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser
from ir_parser.script.python import operators
from ir_parser.script.python.members import entry_member
from ir_parser.script.python.names import items
from ir_parser.script.python.operators import WIDE_FORMAT, affordable, as_constant, bounded
from ir_parser.script.values import (
    SCALARS,
    UNKNOWN,
    Argument,
    Native,
    Partial,
    TypeVariable,
    Unknown,
    Value,
    is_plain,
    unknown_from,
)

MODULES = frozenset(
    ["__future__", "builtins", "dataclasses", "enum", "functools", "itertools", "math", "typing"]
)


def _table(owner: object, prefix: str, names: str) -> dict[str, Callable[..., Any]]:
    return {prefix + name: getattr(owner, name) for name in names.split()}


_PURE = {
    **_table(builtins, "", "abs all any bool divmod float int max min range sorted str"),
    **_table(math, "math.", "ceil exp floor gcd isqrt log log10 log2 pow sqrt"),
    **_table(
        str, "str.", "endswith lower lstrip removeprefix removesuffix rstrip split startswith strip upper"
    ),
    **_table(str, "str.", "format join replace"),
    **_table(int, "int.", "bit_length"),
    **_table(tuple, "tuple.", "count index"),
    **_table(list, "list.", "count index"),
}
"""The functions that are really run when their arguments are constants."""

_MORE_MATH = "acos asin atan atan2 cos cosh erf exp2 expm1 fabs fmod hypot isnan log1p sin sinh tan tanh"
_NEED_CONSTANTS = (
    "abs",
    "max",
    "min",
    "int",
    "float",
    "range",
    *(name for name in _PURE if name.startswith("math.")),
    *(f"math.{name}" for name in _MORE_MATH.split()),
)
_UNRULY_FORMAT = re.compile(rf"{WIDE_FORMAT.pattern}|\{{[^{{}}]*:[^{{}}]*\{{|\{{\w*[.\[]")
"""Matches a format that is wide, takes its width from an argument, or reads a part of an argument."""
_TAKE_NUMBERS = ("int", "float", "range")
_CONSTANTS = {f"math.{name}": getattr(math, name) for name in ("e", "inf", "nan", "pi")}
_CONSTANTS["typing.TYPE_CHECKING"] = False
_TYPES = {kind.__name__: kind for kind in (bool, int, float, str, tuple, list, dict)}

_REARRANGE: dict[str, Callable[..., Any]] = {
    "tuple": tuple,
    "list": list,
    "len": len,
    "reversed": lambda values: values[::-1],
    "enumerate": lambda values: list(enumerate(values)),
    "zip": lambda *columns: list(zip(*columns, strict=False)),
}
"""The functions that are run on sequences of any values, because they never look at an item."""


def member(owner: Native, name: str) -> Value:
    dotted = name if owner.name == "builtins" else f"{owner.name}.{name}"
    return _CONSTANTS.get(dotted, Native(dotted)) if owner.name in MODULES else UNKNOWN


def call(parser: Parser, native: Native, arguments: Arguments, span: Span) -> Value:
    result = _evaluate(parser, native.name, arguments, span) if arguments.complete else UNKNOWN
    if isinstance(result, Unknown):
        parser.mark_escaped(*arguments.values())
        return unknown_from(*arguments.values())
    return result


def _evaluate(parser: Parser, name: str, arguments: Arguments, span: Span) -> Value:
    given = arguments.positional
    values = [argument.value for argument in given]
    keywords = {key: argument.value for key, argument in arguments.keywords.items()}
    if name in _NEED_CONSTANTS and (len(given) > 1 or name not in ("max", "min")):
        _require_constants(parser, name, given)
    if name in _PURE:
        if name in _TAKE_NUMBERS:
            values = [as_constant(parser, value) for value in values]
        if name == "str.format" and _UNRULY_FORMAT.search(str(values[0])):
            return UNKNOWN
        is_known = affordable(parser, span, *values) and is_plain(values, keywords)
        return bounded(_PURE[name], *values, **keywords) if is_known else UNKNOWN
    if name in _REARRANGE and set(keywords) <= {"strict"} and (name == "zip" or len(given) == 1):
        columns = [items(parser, argument) for argument in given]
        return UNKNOWN if None in columns else _REARRANGE[name](*columns)
    match name, values:
        case "sum" | "math.prod", [_] if not keywords:
            return _fold(parser, ast.Add if name == "sum" else ast.Mult, given[0], span)
        case "dict", []:
            return keywords
        case "dict", [list() as pairs] if is_plain(pairs):
            return bounded(dict, pairs, **keywords)
        case "itertools.product", _ if not keywords:
            return _product(parser, given, span)
        case "dict.items" | "dict.keys" | "dict.values", [dict() as mapping]:
            return list(getattr(mapping, name.partition(".")[2])())
        case "dict.get", [dict() as mapping, key, *default] if is_plain(key):
            return bounded(mapping.get, key, *default)
        case "slice", [_] | [_, _] | [_, _, _]:
            return slice(*values)
        case "getattr", [Entry() as entry, str(attribute)]:
            return entry_member(parser, given[0], entry, attribute, given[1].span)
        case "isinstance", [value, kinds]:
            return _is_instance(parser, value, kinds if isinstance(kinds, tuple) else (kinds,))
        case "typing.TypeVar", [str(variable)]:
            return TypeVariable(variable)
        case "functools.partial", [callee, *fixed]:
            return Partial(callee, tuple(fixed), keywords)
    return UNKNOWN


def _require_constants(parser: Parser, name: str, given: list[Argument]) -> None:
    for value, span in given:
        if (behaviour := parser.language.behaviour(value)) and behaviour.varies(value):
            message = f"Python's `{name}` runs while parsing, but `{span.text()}` is known only in the kernel"
            raise Fault(rules.INVALID_OPERATION, message, span)


def _fold(parser: Parser, op: type[ast.AST], source: Argument, span: Span) -> Value:
    terms = items(parser, source)
    if terms is None or not parser.spend(len(terms), span):
        return UNKNOWN
    total: Value = int(op is ast.Mult)
    for term in terms:
        total = operators.binary(parser, op, Argument(total, span), Argument(term, source.span), span)
    return total


def _product(parser: Parser, given: list[Argument], span: Span) -> Value:
    columns = [column for argument in given if (column := items(parser, argument)) is not None]
    if len(columns) < len(given) or not parser.spend_on_items(math.prod(map(len, columns)), span):
        return UNKNOWN
    return list(itertools.product(*columns))


def _is_instance(parser: Parser, value: Value, kinds: tuple[Value, ...]) -> Value:
    types = tuple(_TYPES[kind.name] for kind in kinds if isinstance(kind, Native) and kind.name in _TYPES)
    if len(types) < len(kinds):
        return UNKNOWN
    if parser.language.behaviour(value) and not isinstance(value, str):
        return False
    # TVM's own arrays and dtypes are modelled as tuples and strings, so only numbers and None are sure.
    return isinstance(value, types) if isinstance(value, SCALARS) and not isinstance(value, str) else UNKNOWN
