"""Classifies each name in a script for colouring. This runs at every key, so it must be quick."""

from __future__ import annotations

import ast

from ir_lsp.features.navigation.token_legend import Modifier, Token, Type
from ir_parser import Analysis
from ir_parser.queries.ir import (
    Buffer,
    FuncType,
    NameKind,
    Node,
    RelaxVar,
    TensorLoad,
    TensorRegion,
    TensorType,
    Var,
)
from ir_parser.queries.names import WORD, DefinitionKind
from ir_parser.queries.packages import Entry
from ir_parser.queries.syntax import Encoding, Text, width
from ir_parser.queries.values import Language, Macro, Partial, Unknown, Value, ValueKind, describe

Style = tuple[int, int]

_BY_ROLE: dict[NameKind, Style] = {
    NameKind.LOOP_VARIABLE: (Type.VARIABLE, Modifier.LOOP | Modifier.READONLY),
    NameKind.THREAD_INDEX: (Type.VARIABLE, Modifier.THREAD | Modifier.READONLY),
    NameKind.BLOCK_INDEX: (Type.VARIABLE, Modifier.THREAD | Modifier.READONLY),
    NameKind.SCOPE_ID: (Type.VARIABLE, Modifier.THREAD | Modifier.READONLY),
    NameKind.SPATIAL_AXIS: (Type.ENUM_MEMBER, Modifier.SPATIAL),
    NameKind.REDUCTION_AXIS: (Type.ENUM_MEMBER, Modifier.REDUCTION),
    NameKind.SCAN_AXIS: (Type.ENUM_MEMBER, 0),
    NameKind.OPAQUE_AXIS: (Type.ENUM_MEMBER, 0),
    NameKind.DIMENSION: (Type.TYPE_PARAMETER, Modifier.DIMENSION),
    NameKind.DYNAMIC_EXTENT: (Type.TYPE_PARAMETER, Modifier.DIMENSION),
    NameKind.SCALAR: (Type.VARIABLE, Modifier.MUTABLE),
    NameKind.PARAMETER: (Type.PARAMETER, 0),
    NameKind.OPTIONAL_PARAMETER: (Type.PARAMETER, 0),
}
_PARAMETERS = (NameKind.PARAMETER, NameKind.OPTIONAL_PARAMETER)
_BY_KIND = {
    DefinitionKind.MODULE: Type.CLASS,
    DefinitionKind.FUNCTION: Type.FUNCTION,
    DefinitionKind.MACRO: Type.MACRO,
}
_DECLARATION, _MODIFICATION = int(Modifier.DECLARATION), int(Modifier.MODIFICATION)
_PLAIN = frozenset([Entry, Unknown, int, float, str, bool, tuple, list])


def _style(language: Language, value: Value, is_defined: bool) -> Style | None:
    match value:
        case Var(role=role):
            return _BY_ROLE.get(role.kind, (Type.VARIABLE, Modifier.READONLY))
        case Buffer(kind=kind):
            return Type.PARAMETER if kind in _PARAMETERS else Type.VARIABLE, Modifier.BUFFER
        case TensorRegion():
            return Type.VARIABLE, Modifier.BUFFER
        case TensorLoad(source=buffer) if buffer.kind is NameKind.SCALAR:
            return _BY_ROLE[buffer.kind]
        case RelaxVar(ty=FuncType()):
            return Type.FUNCTION, 0
        case RelaxVar(ty=ty, kind=kind):
            modifiers = Modifier.TENSOR if isinstance(ty, TensorType) else 0
            return Type.PARAMETER if kind is NameKind.PARAMETER else Type.VARIABLE, modifiers
        case Macro() | Partial(callee=Macro()):
            return Type.MACRO, 0
    # What is left of interest is a module or its function. Describing every other value would be slow.
    if not is_defined or isinstance(value, Node) or not language.behaviour(value):
        return None
    description = describe(language, value)
    if description.kind is ValueKind.MODULE:
        return Type.CLASS, 0
    return (Type.FUNCTION, 0) if description.is_callable else None


def tokens(analysis: Analysis, lines: range, encoding: Encoding) -> list[Token]:
    """Return the tokens on some lines, in order."""
    names, text = analysis.names, analysis.text
    styles: dict[int, Style | None] = {}
    found: dict[tuple[int, int], Token] = {}
    for shift, occurrences in names.by_fragment(lines):
        first, end = lines.start - shift, lines.stop - shift
        for (origin, node), value, definition, _ in occurrences:
            if type(value) in _PLAIN or not first <= node.lineno < end:
                continue
            if id(value) not in styles:
                style = _style(names.language, value, definition is not None)
                styles[id(value)] = style and (int(style[0]), int(style[1]))
            if (style := styles[id(value)]) is None:
                continue
            line, column, modifiers = node.lineno + shift, node.col_offset, style[1]
            length = (node.end_col_offset or 0) - column
            if type(node) is ast.Name:
                if length != len(node.id) and length != len(node.id.encode()):
                    continue  # It stands for a whole string, in which the parser could not place it.
                modifiers |= _MODIFICATION if type(node.ctx) is ast.Store else 0
            defined = definition.node if definition else None
            if defined and defined.lineno == node.lineno and defined.col_offset == column:
                is_own = definition and definition.origin.lineage is origin.lineage
                modifiers = style[1] | _DECLARATION if is_own else modifiers
            # What holds in a macro for every caller goes before what one caller made of it.
            if origin.call is None or (line, column) not in found:
                found[line, column] = line, column, length, style[0], modifiers
    for start, kind in names.definitions.items():
        if start.line in lines and (word := WORD.match(text.line(start.line), start.column)):
            column = text.units(start, Encoding.UTF8)
            token = start.line, column, width(word[0], Encoding.UTF8), int(_BY_KIND[kind]), _DECLARATION
            found[start.line, column] = token
    ordered = sorted(found.values())
    if encoding is Encoding.UTF8:
        return ordered
    return [
        token if text.lines[token[0]].isascii() else _recounted(text, token, encoding) for token in ordered
    ]


def _recounted(text: Text, token: Token, encoding: Encoding) -> Token:
    line, column, length, kind, modifiers = token
    ends = (text.position(line, offset, Encoding.UTF8) for offset in (column, column + length))
    start, end = (text.units(position, encoding) for position in ends)
    return line, start, end - start, kind, modifiers
