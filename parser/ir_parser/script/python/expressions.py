"""Expressions as Python evaluates them. A dialect overrides the few that TVM treats differently."""

from __future__ import annotations

import ast
from collections.abc import Callable

from ir_parser.catalog.model import Entry
from ir_parser.ir.span import Reach, Span, TextExtent
from ir_parser.ir.types import parse_dtype
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Parser
from ir_parser.script.python import calls, members, operators, standard_library
from ir_parser.script.python.names import assign, give_name, items, join, read, unpack
from ir_parser.script.registry import Dialect
from ir_parser.script.signatures import default_nodes
from ir_parser.script.state import PYTHON
from ir_parser.script.values import (
    FAILED,
    LARGEST,
    UNKNOWN,
    Argument,
    Class,
    Function,
    Instance,
    Module,
    Native,
    Partial,
    Unknown,
    Value,
    is_plain,
    unknown_from,
)
from ir_parser.syntax.identifiers import written_size
from ir_parser.syntax.tree import HOLE

python = Dialect(PYTHON)


@python.handles(ast.expr)
def _unmodelled(parser: Parser, node: ast.expr) -> Value:
    return UNKNOWN


python.handles(ast.Name)(read)


@python.handles(ast.Constant)
def _constant(parser: Parser, node: ast.Constant) -> Value:
    huge = isinstance(node.value, int) and node.value.bit_length() > LARGEST
    return UNKNOWN if huge or isinstance(node.value, complex) else node.value


def attribute_piece(node: ast.Attribute) -> TextExtent:
    line, end = (node.end_lineno or node.lineno) - node.lineno, node.end_col_offset or 0
    return TextExtent(line, max(end - written_size(node.attr), 0), line, end, node)


@python.handles(ast.Attribute)
def _attribute(parser: Parser, node: ast.Attribute) -> Value:
    owner = parser.argument(node.value)
    if node.attr == HOLE:
        return FAILED
    span = parser.span(attribute_piece(node))
    value = attribute(parser, owner, node.attr, span)
    parser.note(span.node, value)
    return value


def attribute(parser: Parser, owner: Argument, name: str, span: Span) -> Value:
    match owner.value:
        case Entry() as entry:
            return members.entry_member(parser, owner, entry, name, span)
        case Module() as module:
            return members.module_member(parser, module, name, span)
        case Native() as native:
            return standard_library.member(native, name)
        case Class() as cls:
            return members.class_member(cls, None, name)
        case Instance(fields=fields) if name in fields:
            return fields[name]
        case Instance(cls=cls) as instance:
            member = members.class_member(cls, instance, name)
            if isinstance(member, Partial) and getattr(member.callee, "access", None) == "property":
                return calls.call(parser, member, Arguments(), span)
            return member
        case str() | int() | tuple() | list() | dict() as plain if hasattr(plain, name):
            return members.native_member(plain, name)
        case str() as spelling if name == "bits" and (dtype := parse_dtype(spelling)):
            return dtype.bits  # A `DataType` is a string with attributes.
    behaviour = parser.language.behaviour(owner.value)
    return behaviour.attribute(parser, owner, name, span) if behaviour else unknown_from(owner.value)


@python.handles(ast.Subscript)
def _subscript(parser: Parser, node: ast.Subscript) -> Value:
    return members.subscript(
        parser, parser.argument(node.value), parser.argument(node.slice), parser.span(node)
    )


@python.handles(ast.Slice)
def _slice(parser: Parser, node: ast.Slice) -> Value:
    parts = node.lower, node.upper, node.step
    return slice(*(_labelled(parser.argument(part)) if part else None for part in parts))


def _labelled(item: Argument) -> Value:
    """Give an Unknown part its source text, which is shown if it turns out to be an extent."""
    return Unknown(item.span.text()) if item.value is UNKNOWN else item.value


def _spread(parser: Parser, nodes: list[ast.expr]) -> tuple[list[Argument], bool]:
    """Evaluate a list with `*` in it. Return the values before any unknown unpacking, and a flag for one."""
    found: list[Argument] = []
    more = False
    for node in nodes:
        argument = parser.argument(node.value if isinstance(node, ast.Starred) else node)
        spread = items(parser, argument) if isinstance(node, ast.Starred) else [argument.value]
        more = more or spread is None or len(found) > LARGEST
        if more:
            parser.mark_escaped(argument.value)
        else:
            found.extend(Argument(value, argument.span) for value in spread or ())
    return found, more


@python.handles(ast.Tuple, ast.List)
def _sequence(parser: Parser, node: ast.Tuple | ast.List) -> Value:
    found, more = _spread(parser, node.elts)
    if more or parser.span(node).damaged:
        parser.mark_escaped(*[argument.value for argument in found])
        return UNKNOWN
    values = [*map(_labelled, found)]
    return tuple(values) if isinstance(node, ast.Tuple) else values


@python.handles(ast.Set)
def _set(parser: Parser, node: ast.Set) -> Value:
    found, more = _spread(parser, node.elts)
    values = [argument.value for argument in found]
    return operators.bounded(set, values) if is_plain(values) and not more else UNKNOWN


@python.handles(ast.Dict)
def _dict(parser: Parser, node: ast.Dict) -> Value:
    pairs: list[tuple[Value, Value]] = []
    for key, item in zip(node.keys, node.values, strict=True):
        if key:
            pairs.append((parser.evaluate(key), parser.evaluate(item)))
        else:
            spread = parser.evaluate(item)
            pairs.extend(spread.items() if isinstance(spread, dict) else [(UNKNOWN, UNKNOWN)])
    return _mapping(parser, pairs)


def _mapping(parser: Parser, pairs: list[tuple[Value, Value]]) -> Value:
    if all(is_plain(key) or parser.language.behaviour(key) for key, _ in pairs):
        return operators.bounded(dict, pairs)
    parser.mark_escaped(*pairs)
    return UNKNOWN


@python.handles(ast.Call)
def _call(parser: Parser, node: ast.Call) -> Value:
    callee = parser.evaluate(node.func)
    return calls.call(parser, callee, evaluate_arguments(parser, node), parser.span(node))


def evaluate_arguments(parser: Parser, node: ast.Call) -> Arguments:
    positional, more = _spread(parser, node.args)
    arguments = Arguments(positional, more_positional=more or parser.span(node).damaged)
    for keyword in node.keywords:
        argument = parser.argument(keyword.value)
        if keyword.arg:
            arguments.keywords[keyword.arg] = argument
        elif isinstance(argument.value, dict):
            arguments.keywords |= {
                str(key): Argument(item, argument.span) for key, item in argument.value.items()
            }
        else:
            arguments.more_keywords = True
    return arguments


@python.handles(ast.BinOp)
def _binary(parser: Parser, node: ast.BinOp) -> Value:
    left, right = parser.argument(node.left), parser.argument(node.right)
    return operators.binary(parser, type(node.op), left, right, parser.span(node))


@python.handles(ast.UnaryOp)
def _unary(parser: Parser, node: ast.UnaryOp) -> Value:
    return operators.unary(parser, type(node.op), parser.argument(node.operand), parser.span(node))


@python.handles(ast.Compare)
def _compare(parser: Parser, node: ast.Compare) -> Value:
    operands = [parser.argument(operand) for operand in (node.left, *node.comparators)]
    result: Value = True
    for op, left, right in zip(node.ops, operands, operands[1:], strict=False):
        if result is not True:
            return result if result is False else unknown_from(result)
        result = operators.compare(parser, type(op), left, right, parser.span(node))
    return result


def evaluate_if_reached(parser: Parser, node: ast.expr, reach: Reach) -> Argument:
    with parser.switched(origin=parser.lowered(reach)):
        return parser.argument(node)


def skip(parser: Parser, node: ast.expr) -> None:
    """Pass over an expression that is never evaluated, noting its names for the editor."""
    if parser.in_script and not parser.expanding:
        with parser.dead_code():
            parser.evaluate(node)


@python.handles(ast.BoolOp)
def _boolean(parser: Parser, node: ast.BoolOp) -> Value:
    for index, operand in enumerate(node.values[:-1], 1):
        value = parser.evaluate(operand)
        known = operators.truth(parser, value)
        if known is None:
            for rest in node.values[index:]:
                evaluate_if_reached(parser, rest, Reach.MAYBE)
            return unknown_from(value)
        if known == isinstance(node.op, ast.Or):
            return value
    return parser.evaluate(node.values[-1])


@python.handles(ast.IfExp)
def _conditional(parser: Parser, node: ast.IfExp) -> Value:
    return choose(parser, node, operators.truth(parser, parser.evaluate(node.test)))


def choose(parser: Parser, node: ast.IfExp, known: bool | None) -> Value:
    """Evaluate a conditional expression whose condition is a Python value."""
    if known is not None:
        skip(parser, node.orelse if known else node.body)
        return parser.evaluate(node.body if known else node.orelse)
    first, second = (evaluate_if_reached(parser, arm, Reach.MAYBE).value for arm in (node.body, node.orelse))
    parser.mark_escaped(first, second)
    return join(parser, first, second)


@python.handles(ast.NamedExpr)
def _walrus(parser: Parser, node: ast.NamedExpr) -> Value:
    value = parser.evaluate(node.value)
    assign(parser, node.target.id, value, parser.span(node.target))
    return value


@python.handles(ast.JoinedStr)
def _formatted(parser: Parser, node: ast.JoinedStr) -> Value:
    parts = [parser.evaluate(part) for part in node.values]
    return operators.bounded("".join, parts) if is_plain(parts) else UNKNOWN


@python.handles(ast.FormattedValue)
def _field(parser: Parser, node: ast.FormattedValue) -> Value:
    value = parser.evaluate(node.value)
    spec = parser.evaluate(node.format_spec) if node.format_spec else ""
    if not is_plain(value, spec) or node.conversion != -1 or operators.WIDE_FORMAT.search(str(spec)):
        return UNKNOWN
    return operators.bounded(format, value, spec)


@python.handles(ast.Lambda)
def _lambda(parser: Parser, node: ast.Lambda) -> Value:
    defaults = {name: parser.evaluate(default) for name, default in default_nodes(node.args).items()}
    return Function(node, parser.origin.fragment, parser.frame.closure, defaults)


_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
_Filter = Callable[[Parser, ast.expr], bool | None]


@python.handles(ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)
def _comprehension(parser: Parser, node: _Comprehension) -> Value:
    with parser.switched(token=PYTHON):
        return comprehend(parser, node)


def _holds(parser: Parser, test: ast.expr) -> bool | None:
    return operators.truth(parser, parser.evaluate(test))


def comprehend(parser: Parser, node: _Comprehension, holds: _Filter = _holds) -> Value:
    """Evaluate a comprehension, with its parts in the current dialect. `holds` decides each of its `if`s."""
    results: list[Value] = []
    with parser.inside(parser.new_frame(parser.frame)):
        complete = _generate(parser, node, node.generators, results, holds)
    if not complete or isinstance(node, ast.SetComp):
        parser.mark_escaped(*results)
        return UNKNOWN
    if isinstance(node, ast.DictComp):
        return _mapping(parser, list(zip(results[::2], results[1::2], strict=True)))
    return results


def _generate(
    parser: Parser, node: _Comprehension, loops: list[ast.comprehension], results: list[Value], holds: _Filter
) -> bool:
    """Add the comprehension's items, or its keys and values in turn. Return whether all are known."""
    if not loops:
        results.extend(
            map(parser.evaluate, (node.key, node.value) if isinstance(node, ast.DictComp) else [node.elt])
        )
        return len(results) <= LARGEST
    loop, source = loops[0], parser.argument(loops[0].iter)
    values = items(parser, source)
    if values is not None and not parser.spend(len(values), source.span):
        values = None
    complete = values is not None
    for value in [UNKNOWN] if values is None else values:
        unpack(
            parser, loop.target, Argument(value, source.span), lambda leaf, item: store(parser, leaf, item)
        )
        tests = []
        for test in loop.ifs:
            tests.append(holds(parser, test))
            if not tests[-1]:
                break
        complete &= None not in tests
        if False not in tests:
            with parser.switched(origin=parser.lowered(Reach.CERTAIN if complete else Reach.MAYBE)):
                complete &= _generate(parser, node, loops[1:], results, holds)
        if not complete:
            break
    return complete


def store(parser: Parser, target: ast.expr, value: Value) -> None:
    """Assign to a name or a field as Python does."""
    span = parser.span(target)
    if isinstance(target, ast.Name):
        if not parser.in_script:
            give_name(parser, value, target.id, span)
        assign(parser, target.id, value, span)
        parser.note(target, value, span)
    elif isinstance(target, ast.Attribute) and isinstance(owner := parser.evaluate(target.value), Instance):
        give_name(parser, value, target.attr, parser.span(attribute_piece(target)))
        parser.replay.will_mutate(owner)
        if target.attr in owner.fields and parser.origin.reach is not Reach.CERTAIN:
            value = join(parser, owner.fields[target.attr], value)
        # A container in a field can be changed in place from anywhere.
        owner.fields[target.attr] = UNKNOWN if isinstance(value, list | dict | set) else value
    else:
        parser.mark_escaped(value)
