"""Finds the string literals that a file gives to `from_source`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from ir_parser.ir.span import Origin, Span
from ir_parser.script import syntax_facts
from ir_parser.script.run import Run
from ir_parser.syntax.excerpts import CodeBlock
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.text import Range, Text
from ir_parser.workspace.language import printed, recognition
from ir_parser.workspace.positions import locate

_LONG_STRING = re.compile(r"""(?i:(?P<raw>r)|u?)(?P<quote>'''|\"\"\")\\?[ \t]*""")


class ParseOptions(NamedTuple):
    """The arguments of the call that change what is a mistake."""

    has_own_names: bool
    checks_well_formed: bool


class ScriptString(NamedTuple):
    range: Range
    options: ParseOptions
    block: CodeBlock | None
    """The script's lines, or None if the string's value is not the text as it is written."""


class _Source(NamedTuple):
    node: ast.expr
    is_dedented: bool
    is_altered: bool
    """Whether the text is a template, which is filled in or added to."""


def script_strings(run: Run) -> list[ScriptString]:
    tree, found = run.document.tree, {}
    if not any(map(_names_parser, tree.chunks)):
        return []
    names = {printed.PARSE_FUNCTION, *(name for chunk in tree.chunks for name in _aliases(chunk))}
    for chunk in tree.chunks:
        calls = _calls(chunk) if any(name in chunk.source for name in names) else ()
        for argument, options in (each for name, call in calls if name in names for each in _arguments(call)):
            if resolved := _literal(argument, chunk, tree.chunks):
                holder, (node, is_dedented, is_altered) = resolved
                where = locate(run, Span(Origin(holder), node))
                if where and _holds_script(tree.text, where.range):
                    block = None if is_altered else _block(tree.text, where.range, is_dedented)
                    found[where.range] = ScriptString(where.range, options, block)
    return [found[extent] for extent in sorted(found)]


@per_fragment
def _names_parser(chunk: Fragment) -> bool:
    return printed.PARSE_FUNCTION in chunk.source


@per_fragment
def _aliases(chunk: Fragment) -> list[str]:
    statements = syntax_facts.statements(chunk.body) if _names_parser(chunk) else ()
    imported = (alias for node in statements if isinstance(node, ast.ImportFrom) for alias in node.names)
    return [alias.asname for alias in imported if alias.asname and alias.name == printed.PARSE_FUNCTION]


@per_fragment
def _calls(chunk: Fragment) -> list[tuple[str, ast.Call]]:
    """Return each call, with the last name of what it calls."""
    calls = (node for root in chunk.body for node in ast.walk(root) if isinstance(node, ast.Call))
    return [(name, call) for call in calls for name in syntax_facts.dotted(call.func)[-1:]]


def _arguments(call: ast.Call) -> Iterator[tuple[ast.expr, ParseOptions]]:
    given = dict(zip(("program", "extra_vars", "check_well_formed"), call.args, strict=False))
    given |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
    flag = given.get("check_well_formed", given.get("**"))
    is_checked = flag is None or (isinstance(flag, ast.Constant) and flag.value is True)
    if "program" in given:
        yield given["program"], ParseOptions(bool(given.keys() & {"extra_vars", "**"}), is_checked)


def _literal(
    node: ast.expr, chunk: Fragment, chunks: tuple[Fragment, ...]
) -> tuple[Fragment, _Source] | None:
    """Follow an argument to its string: through `dedent`, `strip`, and a name that is assigned once."""
    is_dedented, is_altered, followed = False, False, set()
    while not isinstance(node, ast.Constant | ast.JoinedStr):
        match node:
            case ast.Call(func=func, args=[inner]) if syntax_facts.dotted(func)[-1:] == ["dedent"]:
                node, is_dedented = inner, True
            case ast.Call(func=ast.Attribute(value=inner, attr="strip" | "lstrip" | "rstrip"), args=[]):
                node = inner
            case ast.Call(func=ast.Attribute(value=inner, attr="format" | "replace")) | ast.BinOp(left=inner):
                node, is_altered = inner, True
            case ast.Name(id=name) if name not in followed:
                followed.add(name)
                is_local = name in _assignments(chunk)
                holders = [chunk] if is_local else [each for each in chunks if _assigns_globally(each, name)]
                values = [value for holder in holders for value in _assignments(holder)[name]]
                if len(values) != 1 or values[0] is None:
                    return None
                chunk, node = holders[0], values[0]
            case _:
                return None
    return chunk, _Source(node, is_dedented, is_altered)


def _assigns_globally(chunk: Fragment, name: str) -> bool:
    return not isinstance(chunk.body[0], syntax_facts.DEFINITIONS) and name in _assignments(chunk)


@per_fragment
def _assignments(chunk: Fragment) -> dict[str, list[ast.expr | None]]:
    """Return the values that each name is given. None stands for any binding but a plain assignment."""
    found: dict[str, list[ast.expr | None]] = {}
    values: dict[ast.AST, ast.expr] = {}
    for node in (node for root in chunk.body for node in ast.walk(root)):
        if isinstance(node, ast.Assign):
            values |= dict.fromkeys(node.targets, node.value)
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            found.setdefault(node.id, []).append(values.get(node))
        elif isinstance(node, ast.arg):
            found.setdefault(node.arg, []).append(None)
    return found


def _holds_script(text: Text, extent: Range) -> bool:
    source = "".join(text.lines[extent.start.line : extent.end.line + 1])[extent.start.column :]
    return any(recognition.DECORATOR_LINE.match(source, at.start()) for at in re.finditer("@", source))


def _block(text: Text, extent: Range, is_dedented: bool) -> CodeBlock | None:
    start, end = extent
    opening = _LONG_STRING.fullmatch(text.line(start.line), start.column)
    if opening is None or start.line == end.line:
        return None
    lines = [*text.lines[start.line + 1 : end.line], text.line(end.line)[: end.column - 3]]
    body = "".join(lines)
    if opening["quote"] in body or ("\\" in body and not opening["raw"]):
        return None
    return CodeBlock(start.line, lines if lines[-1].strip() else lines[:-1], is_dedented)
