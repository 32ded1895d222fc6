"""Reading and binding names, and taking values apart into targets."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable
from dataclasses import replace
from types import BuiltinFunctionType

from ir_parser.catalog.model import Entry
from ir_parser.diagnostics.findings import Fault, LastLine, Suggestion, are, count
from ir_parser.ir.expr import Buffer, TensorLoad, Var
from ir_parser.ir.node import Node
from ir_parser.ir.span import Span
from ir_parser.script import rules, syntax_facts
from ir_parser.script.describe import noun
from ir_parser.script.frames import STAR, Binding, Frame
from ir_parser.script.incremental.units import Ended, Spelling
from ir_parser.script.parser import Parser
from ir_parser.script.values import (
    FAILED,
    SCALARS,
    UNKNOWN,
    Argument,
    Imported,
    Native,
    Unknown,
    Value,
    length,
    same,
)
from ir_parser.syntax.tree import HOLE

_BUILTINS = frozenset(dir(builtins))
_FUNCTIONS = {name for name, value in vars(builtins).items() if isinstance(value, BuiltinFunctionType)}
# The classes that are used as functions. Others may stand for a dtype or be part of an annotation.
_FUNCTIONS |= {"filter", "map", "range", "reversed", "slice", "zip"}


def entry_value(parser: Parser, entry: Entry) -> Value:
    """Return what a catalog entry evaluates to."""
    return parser.language.value(entry) if entry.constant is None else entry.constant


def resolve(parser: Parser, name: str) -> Binding | None:
    """Find a name, following an import to its source."""
    binding = parser.unit.lookup(parser.frame, name)
    if binding is None:
        return _unbound(parser, name)
    if isinstance(binding.value, Imported):
        return parser.unit.lookup(parser.frame, binding.value) or Binding(name, UNKNOWN, binding.span)
    return binding


def _unbound(parser: Parser, name: str) -> Binding | None:
    stars = parser.unit.lookup(parser.frame, STAR)
    sources = stars.value if stars else ()
    unsure = name.startswith("__")
    for source in reversed(sources if isinstance(sources, tuple) else (UNKNOWN,)):
        if isinstance(source, Entry):
            if name in source.exports and name in source.members:
                return Binding(name, entry_value(parser, source.members[name]))
            unsure |= name in source.exports or not source.closed
        elif isinstance(source, Imported) and parser.unit.lookup(parser.frame, source):
            member = Imported(source.importer, source.level, source.module, name)
            if found := parser.unit.lookup(parser.frame, member):
                return found
        else:
            unsure = True
    if name in _BUILTINS and not name.startswith("__"):
        return Binding(name, Native(name, is_function=name in _FUNCTIONS and not unsure))
    return Binding(name, UNKNOWN) if unsure else None


def read(parser: Parser, node: ast.Name) -> Value:
    if node.id == HOLE:
        return FAILED
    binding = resolve(parser, node.id)
    if binding is None:
        if parser.in_script:
            _report_undefined(parser, node)
            return FAILED
        return UNKNOWN
    value = binding.value
    if value is UNKNOWN:
        value = parser.run.examples.of_name(parser, node.id)
    elif type(value) is Unknown and value.limit:
        parser.report_limit(value.limit, parser.span(node))
    parser.note(node, value, binding.span)
    return value


def _report_undefined(parser: Parser, node: ast.Name) -> None:
    name, span = node.id, parser.span(node)
    ended = _ended_scope(parser, node)
    if ended:
        frame, binding = ended
        assert frame.span and binding.span
        relation = "is local to" if frame.advice else "belongs to"
        message = (
            f"`{name}` {relation} the {frame.kind} that ended on line ",
            LastLine(frame.span),
            frame.advice,
        )
        bound_here = binding.span, f"`{name}` is bound here"
        parser.report(
            rules.UNDEFINED_NAME, message, span, bound_here, subject=(name, frame), fix=frame.fix(name)
        )
        parser.note(node, FAILED, binding.span)
    else:
        similar = parser.unit.lookup(parser.frame, Spelling(name))
        hint = parser.language.undefined_hints.get(name) or Suggestion(
            name, similar.name if similar else None
        )
        parser.report(rules.UNDEFINED_NAME, (f"`{name}` is not defined", hint), span, subject=name)


def _ended_scope(parser: Parser, node: ast.Name) -> tuple[Frame, Binding] | None:
    if not parser.unit.lookup(parser.frame, Ended(node.id)):
        return None
    parser.replay.forbid()
    for frame in reversed(parser.unit.record.frames):
        span = frame.span
        if span and span.origin.fragment is parser.origin.fragment and span.last_line < node.lineno:
            binding = frame.bindings.get(node.id)
            if binding and binding.span:
                return frame, binding
    return None


def assign(parser: Parser, name: str, value: Value, span: Span) -> None:
    """Bind a name by Python's rules."""
    if syntax_facts.is_volatile(name, value, syntax_facts.facts(parser.origin.fragment)) or span.damaged:
        value = UNKNOWN
    earlier = parser.frame.bindings.get(name)
    rebound = bool(earlier and (earlier.rebound or (earlier.certain and not same(earlier.value, value))))
    parser.frame.add(Binding(name, value, span, rebound=rebound))


def give_name(parser: Parser, value: Value, name: str, span: Span) -> None:
    """Name a variable after the target that it is assigned to, unless it has a name."""
    variable = value.source if isinstance(value, TensorLoad) else value
    if isinstance(variable, Var | Buffer) and not variable.name:
        parser.replay.will_mutate(variable)
    if behaviour := parser.language.behaviour(value):
        behaviour.named(value, name, span)


def note_binding(parser: Parser, span: Span, value: Value, definition: Span | None) -> None:
    """Record a name where it is bound. The name of a local function lies in that function's own fragment."""
    if span.origin.fragment is parser.origin.fragment:
        parser.note(span.node, value, definition)
    else:
        with parser.switched(origin=replace(parser.origin, fragment=span.origin.fragment)):
            parser.note(span.node, value, definition)


def declare(parser: Parser, name: str, value: Value, span: Span, advice: str = "") -> None:
    """Bind a name that a script may bind only once in each frame, unless the value is the same."""
    frame = parser.frame
    earlier = frame.bindings.get(name)
    if earlier and same(earlier.value, value) and not isinstance(value, Unknown):
        parser.unit.lookup(frame, name)  # So that the step is known to depend on it.
        note_binding(parser, span, value, earlier.span)
        return
    if earlier and earlier.certain and frame.shadowable.get(name) is not earlier:
        if isinstance(earlier.value, Unknown) or isinstance(value, Unknown):
            value = UNKNOWN
        else:
            parser.replay.forbid()  # The message names the kind of the frame.
            first = [(earlier.span, f"`{name}` is first bound here")] if earlier.span else []
            message = f"`{name}` is already bound in this {frame.kind}, to {noun(parser, earlier.value)}"
            parser.report(rules.REDEFINITION, message + advice, span, *first, subject=span.node.lineno)
            value = join(parser, earlier.value, value)
    frame.add(Binding(name, value, span))
    note_binding(parser, span, value, span)


def is_local(parser: Parser, binding: Binding) -> bool:
    """Whether the binding was made by the script that is being parsed, rather than by its host."""
    frame: Frame | None = parser.frame
    while frame and frame.owner is parser.unit.owner:
        if frame.bindings.get(binding.name) is binding:
            return True
        frame = frame.parent
    return False


def join(parser: Parser, first: Value, second: Value) -> Value:
    """Return a value that can stand for either of two values."""
    if same(first, second):
        return first
    if type(first) is type(second) and (behaviour := parser.language.behaviour(first)):
        if isinstance(first, Node):
            parser.gap(first.span, "is one of several values, of which the file picks one when it runs")
        return behaviour.join(first, second)
    return UNKNOWN


def items(parser: Parser, source: Argument) -> list[Value] | None:
    """Return the items that iterating over a value gives, or None if they cannot be known."""
    value = source.value
    if isinstance(value, range | tuple | list | dict | str):
        return list(value) if parser.spend_on_items(length(value), source.span) else None
    behaviour = parser.language.behaviour(value)
    found = behaviour.items(value) if behaviour else None
    if found is NotImplemented or isinstance(value, SCALARS):
        message = f"`{source.span.text()}` is {noun(parser, value)}, not a sequence"
        raise Fault(rules.UNPACKING, message, source.span)
    return found if isinstance(found, list) else None


def check_duplicates(parser: Parser, target: ast.expr) -> bool:
    """Report each name that a script's target repeats, and return whether there is one."""
    seen: dict[str, ast.Name] = {}
    repeats = False
    for node in ast.walk(target):
        if not (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            continue
        if seen.setdefault(node.id, node) is not node:
            repeats = True
            advice = "; TVM needs a different name for each, even unused ones" if node.id == "_" else ""
            first = parser.span(seen[node.id]), "first named here"
            parser.report(
                rules.DUPLICATE_TARGET, f"`{node.id}` is named twice{advice}", parser.span(node), first
            )
    return repeats


def unpack(
    parser: Parser, target: ast.expr, source: Argument, bind: Callable[[ast.expr, Value], None]
) -> None:
    """Call `bind` for each leaf of a target. Where the values do not fit, each gets Unknown."""
    value = FAILED if parser.span(target).damaged else source.value
    if not isinstance(target, ast.Tuple | ast.List):
        bind(target, value)
        return
    values = None
    with parser.recovering(target):
        values = _fit(parser, target, Argument(value, source.span))
    unsure = value if isinstance(value, Unknown) else UNKNOWN
    if values is None:
        parser.mark_escaped(value)
    for element, item in zip(target.elts, values or [unsure] * len(target.elts), strict=True):
        leaf = element.value if isinstance(element, ast.Starred) else element
        unpack(parser, leaf, Argument(item, source.span), bind)


def _fit(parser: Parser, target: ast.Tuple | ast.List, source: Argument) -> list[Value] | None:
    stars = [index for index, element in enumerate(target.elts) if isinstance(element, ast.Starred)]
    wanted = len(target.elts) - len(stars)
    names = f"{count(wanted, 'name')} {are(wanted)} given"
    try:
        values = items(parser, source)
    except Fault:
        raise Fault(rules.UNPACKING, f"`{source.span.text()}` gives a single value but {names}") from None
    if values is None:
        return None
    if len(values) < wanted or (len(values) > wanted and not stars):
        raise Fault(
            rules.UNPACKING, f"`{source.span.text()}` gives {count(len(values), 'value')} but {names}"
        )
    if stars:
        start, end = stars[0], stars[0] + len(values) - wanted
        values = [*values[:start], values[start:end], *values[end:]]
    return values if len(values) == len(target.elts) else None
