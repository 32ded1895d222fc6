"""Reads from the syntax alone the values that a file lists: test cases, configurations and options."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ir_parser.script.examples import tensors
from ir_parser.syntax.fragments import Fragment, per_fragment

_NAMES = re.compile(r"\w+(\s*,\s*\w+)*,?")


def case_values(case: ast.expr, width: int) -> list[ast.expr] | None:
    """Return the values in one case of `pytest.mark.parametrize`, if they are written out."""
    match case:
        case ast.Call(func=ast.Attribute(attr="param"), args=values):
            return values
        case ast.Tuple(elts=values) | ast.List(elts=values) if width > 1:
            return values
    return [case] if width == 1 else None


def equalities(test: ast.expr) -> Iterator[tuple[str, ast.Constant]]:
    """Yield the names that a condition such as `K == V == 128` makes equal to a constant."""
    match test:
        case ast.BoolOp(op=ast.And(), values=parts):
            yield from (pair for part in parts for pair in equalities(part))
        case ast.Compare(left=left, ops=ops, comparators=[*others, ast.Constant() as constant]):
            if all(isinstance(op, ast.Eq) for op in ops):
                yield from ((node.id, constant) for node in (left, *others) if isinstance(node, ast.Name))


def _option(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    """Yield the name and the default of the option that a call of `add_argument` declares."""
    match node:
        case ast.Call(func=ast.Attribute(attr="add_argument"), args=[*_, ast.Constant(value=str(flag))]):
            given = {keyword.arg: keyword.value for keyword in node.keywords}
            name = str(getattr(given.get("dest"), "value", flag.lstrip("-").replace("-", "_")))
            if "default" in given:
                yield name, given["default"]
            elif getattr(given.get("action"), "value", None) == "store_true":
                yield name, ast.copy_location(ast.Constant(False), given["action"])


@per_fragment
def option_defaults(chunk: Fragment) -> dict[str, ast.expr]:
    """Return the default of each `argparse` option."""
    nodes = ast.walk(chunk.body[0]) if "add_argument" in chunk.source else ()
    return dict(option for node in nodes for option in _option(node))


def holds_options(chunk: Fragment, name: str) -> bool:
    """Whether a name stands for the parsed command line, by convention or by its assignment."""
    return name == "args" or bool(re.search(rf"\b{name}(, \w+)? = [\w.]*parse_(known_)?args\(", chunk.source))


class WrittenDictionary(NamedTuple):
    lineno: int
    entries: dict[str, ast.expr]
    is_conditional: bool


@per_fragment
def dictionaries(chunk: Fragment) -> list[WrittenDictionary]:
    """Return the dictionaries that are written out with strings for keys, in order."""
    found, pending = [], list[tuple[ast.AST, bool]]([(chunk.body[0], False)])
    while pending:
        node, is_conditional = pending.pop()
        if isinstance(node, ast.Dict):
            pairs = zip(node.keys, node.values, strict=True)
            entries = {str(key.value): value for key, value in pairs if isinstance(key, ast.Constant)}
            found.append(WrittenDictionary(node.lineno, entries, is_conditional))
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "dict":
            entries = {item.arg: item.value for item in node.keywords if item.arg}
            found.append(WrittenDictionary(node.lineno, entries, is_conditional))
        is_conditional |= isinstance(node, ast.If | ast.IfExp)
        pending += [(child, is_conditional) for child in ast.iter_child_nodes(node)]
    return sorted(found, key=lambda item: item.lineno)


@per_fragment
def named_values(chunk: Fragment) -> dict[str, tuple[int, int | str]]:
    """Return the first size or dtype that a chunk gives to each name, in lower case, with its line."""
    found: dict[str, tuple[int, int | str]] = {}
    for name, node in (pair for outer in ast.walk(chunk.body[0]) for pair in _named(outer)):
        if value := _size_or_dtype(node):
            found.setdefault(name.lower(), (node.lineno, value))
    return found


def _size_or_dtype(node: ast.expr) -> int | str | None:
    match node:
        case ast.Constant(value=int(value)) if value > 0 and value is not True:
            return value
        case ast.Attribute():
            return tensors.dtype_named(node)
        case ast.IfExp(body=first) | ast.List(elts=[first, *_]):
            return _size_or_dtype(first)
    return None


def _named(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    yield from _option(node)
    match node:
        case ast.Assign(targets=[ast.Name(id=name)], value=value):
            yield name, value
        case ast.Call(func=ast.Name(), keywords=keywords):
            # A method's keywords are a library's own, as in `x.sum(dim=1)`.
            yield from ((item.arg, item.value) for item in keywords if item.arg)
        case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
            yield from ((t.id, v) for t, v in zip(targets, values, strict=False) if isinstance(t, ast.Name))
        case ast.arguments(args=parameters, defaults=defaults):
            yield from (
                (arg.arg, value) for arg, value in zip(parameters[::-1], defaults[::-1], strict=False)
            )
        case ast.Dict(keys=keys, values=values):
            yield from (
                (str(k.value), v) for k, v in zip(keys, values, strict=True) if isinstance(k, ast.Constant)
            )
        case ast.Assert(test=test):
            yield from equalities(test)
        case (
            ast.Call(args=[ast.Constant(value=str(names)), ast.List(elts=[case, *_])])
            | ast.Tuple(elts=[ast.Constant(value=str(names)), ast.List(elts=[case, *_])])
        ) if _NAMES.fullmatch(names):
            columns = names.replace(",", " ").split()
            yield from zip(columns, case_values(case, len(columns)) or (), strict=False)
