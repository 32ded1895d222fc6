"""Import statements. A library's modules come from its catalog; others are looked for when read."""

from __future__ import annotations

import ast
import sys

from ir_parser.catalog.model import Entry
from ir_parser.ir.span import Span, TextExtent
from ir_parser.script.frames import STAR, Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python import standard_library
from ir_parser.script.python.expressions import python
from ir_parser.script.python.names import assign, entry_value
from ir_parser.script.values import UNKNOWN, Imported, Native, Value
from ir_parser.syntax.identifiers import written_size

POSTPONED_ANNOTATIONS = Native("__future__.annotations")


def _module(parser: Parser, level: int, dotted: str) -> Value:
    root = dotted.partition(".")[0]
    catalog = parser.language.catalog_of(root)
    is_covered = catalog.covers == catalog.package or dotted == root or dotted.startswith(catalog.covers)
    if level == 0 and catalog.module(root) and is_covered:
        return _catalogued_module(parser, dotted)
    if level == 0 and root in sys.stdlib_module_names:
        return Native(dotted) if dotted in standard_library.MODULES else UNKNOWN
    return Imported(parser.frame.file, level, dotted)


def _catalogued_module(parser: Parser, dotted: str) -> Value:
    """Return the catalog's module for an import path. An old path gives the module that replaced it."""
    catalog = parser.language.catalog_of(dotted)
    return (
        catalog.module(dotted)
        or catalog.module(parser.language.releases.newest_path(catalog, dotted))
        or UNKNOWN
    )


def _bound_span(parser: Parser, alias: ast.alias) -> Span:
    if alias.asname is None or alias.end_lineno is None or alias.end_col_offset is None:
        return parser.span(alias)
    line, end = alias.end_lineno, alias.end_col_offset
    return parser.span(TextExtent(line, end - written_size(alias.asname), line, end).following(alias))


@python.handles(ast.Import)
def _import(parser: Parser, node: ast.Import) -> None:
    for alias in node.names:
        dotted = alias.name if alias.asname else alias.name.partition(".")[0]
        assign(parser, alias.asname or dotted, _module(parser, 0, dotted), _bound_span(parser, alias))


@python.handles(ast.ImportFrom)
def _import_from(parser: Parser, node: ast.ImportFrom) -> None:
    module = _module(parser, node.level, node.module or "")
    for alias in node.names:
        if alias.name == STAR:
            earlier = parser.unit.lookup(parser.frame, STAR)
            sources = earlier.value if earlier else ()
            parser.frame.add(Binding(STAR, (*sources, module) if isinstance(sources, tuple) else UNKNOWN))
        else:
            value = _member(parser, module, alias.name)
            assign(parser, alias.asname or alias.name, value, _bound_span(parser, alias))


def _member(parser: Parser, module: Value, name: str) -> Value:
    match module:
        case Entry(members=members) if name in members:
            return entry_value(parser, members[name])
        case Entry(name=owner):
            return _catalogued_module(parser, f"{owner}.{name}")
        case Native():
            return standard_library.member(module, name)
        case Imported(importer=importer, level=level, module=dotted):
            return Imported(importer, level, dotted, name)
    return UNKNOWN
