"""Small replacements that leave the comments and layout around them as they are."""

from __future__ import annotations

import ast
from bisect import bisect_left, bisect_right

from ir_parser.diagnostics.findings import Replacement
from ir_parser.ir.span import Extent, Origin, Span, TextExtent
from ir_parser.script import syntax_facts


def parent(origin: Origin, of: object) -> ast.AST | None:
    """Return the node directly around another. Only the statements on its line are searched."""
    line = getattr(of.context_expr if isinstance(of, ast.withitem) else of, "lineno", None)
    pending: list[ast.AST] = [] if line is None else [*_on_line(origin.fragment.body, line)]
    while pending:
        node = pending.pop()
        for _, value in ast.iter_fields(node):
            items = value if isinstance(value, list) else [value]
            if line is not None and items and isinstance(items[0], ast.stmt):
                items = _on_line(items, line)
            if of in items:
                return node
            pending += (item for item in items if isinstance(item, ast.AST))
    return None


def _on_line(suite: list[ast.stmt], line: int) -> list[ast.stmt]:
    first = bisect_left(suite, line, key=lambda statement: end(statement)[0])
    # The first may start below the line, which is then a decorator's.
    return suite[first : max(first + 1, bisect_right(suite, line, key=lambda statement: statement.lineno))]


def start(node: Extent) -> tuple[int, int]:
    return node.lineno, node.col_offset


def end(node: Extent) -> tuple[int, int]:
    return node.end_lineno or node.lineno, node.end_col_offset or 0


def between(origin: Origin, first: tuple[int, int], last: tuple[int, int]) -> Span:
    return Span(origin, TextExtent(*first, *last))


def before(span: Span, text: str) -> Replacement:
    return between(span.origin, start(span.node), start(span.node)), text


def after(span: Span, text: str) -> Replacement:
    return between(span.origin, end(span.node), end(span.node)), text


def source(span: Span) -> str:
    """Return all of a span's text."""
    (first, column), (last, stop) = start(span.node), end(span.node)
    lines = [_line(span.origin, lineno) for lineno in range(first, last + 1)]
    lines[-1] = lines[-1][:stop]
    lines[0] = lines[0][column:]
    return b"\n".join(lines).decode("utf-8", "replace")


def _line(origin: Origin, lineno: int) -> bytes:
    return origin.fragment.line(lineno).encode("utf-8", "surrogatepass")


def last_name(origin: Origin, node: ast.Attribute) -> Span:
    line, column = end(node)
    return between(origin, (line, column - len(node.attr.encode())), (line, column))


def add_keyword(origin: Origin, callee: ast.expr, text: str) -> Replacement:
    """Add a keyword argument to a call. A bare name, such as a decorator, becomes a call."""
    if not isinstance(callee, ast.Call):
        return after(Span(origin, callee), f"({text})")
    if callee.keywords:
        return after(Span(origin, callee.keywords[-1]), f", {text}")
    line, column = end(callee)
    return between(origin, (line, column - 1), (line, column - 1)), f", {text}" if callee.args else text


def drop_keyword(origin: Origin, keyword: ast.keyword) -> Replacement:
    """Remove an argument with one of its commas: the one before it, if that is on the same line."""
    (line, column), (last, stop) = start(keyword), end(keyword)
    head, tail = _line(origin, line)[:column], _line(origin, last)[stop:]
    if head.rstrip().endswith(b","):
        return between(origin, (line, len(head.rstrip()) - 1), (last, stop)), ""
    rest = tail.lstrip().removeprefix(b",").lstrip()
    if not rest and not head.strip():
        return between(origin, (line, 0), (last + 1, 0)), ""
    return between(origin, (line, column), (last, stop + len(tail) - len(rest))), ""


def _set_free(statement: ast.stmt) -> set[str]:
    """Return the names that a statement would bind in its own scope if each declaration lost its `with`."""
    if isinstance(statement, ast.With) and any(item.optional_vars for item in statement.items):
        return set(syntax_facts.assigned(statement.items)).union(*map(_set_free, statement.body))
    return set() if hasattr(statement, "body") else set(syntax_facts.assigned([statement]))


def _would_clash(origin: Origin, node: ast.With) -> bool:
    """Whether a name that ends with the `with` is bound beside it, or read after it."""
    outer, names = parent(origin, node), _set_free(node).union(*map(_set_free, node.body))
    siblings = next(
        body for field in ("body", "orelse", "finalbody") if node in (body := getattr(outer, field, [node]))
    )
    index = siblings.index(node)
    later = (inner for statement in siblings[index + 1 :] for inner in ast.walk(statement))
    return any(names & _set_free(statement) for statement in siblings[:index]) or any(
        isinstance(inner, ast.Name) and inner.id in names for inner in later
    )


def flatten(origin: Origin, node: ast.With) -> list[Replacement] | None:
    """Turn `with value as name:` into `name = value` above its body, if the layout allows."""
    item, first = node.items[0], node.body[0]
    value = item.context_expr
    line, column = end(item.optional_vars or value)
    tail = _line(origin, line)[column:]
    strings = (inner for inner in ast.walk(node) if isinstance(inner, ast.Constant | ast.JoinedStr))
    if (
        len(node.items) > 1
        or first.lineno == line
        or not tail.lstrip().startswith(b":")
        or any(inner.lineno != inner.end_lineno for inner in strings)
        or _would_clash(origin, node)
    ):
        return None
    target = f"{source(Span(origin, item.optional_vars))} = " if item.optional_vars else ""
    replacements = [
        (between(origin, start(node), start(value)), target),
        (between(origin, end(value), (line, column + tail.index(b":") + 1)), ""),
    ]
    for lineno in range(line + 1, end(node)[0] + 1):
        if _line(origin, lineno)[: first.col_offset].isspace():
            indent = between(origin, (lineno, node.col_offset), (lineno, first.col_offset))
            replacements += [(indent, "")] if len(_line(origin, lineno)) >= first.col_offset else []
    return replacements
