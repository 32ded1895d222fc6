"""Sets of arguments that a file itself gives to a function: by a test's cases, a call, or its defaults."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ir_parser.ir.span import Origin
from ir_parser.script import syntax_facts
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.call_sites import Definition, Enclosure
from ir_parser.script.frames import Binding, Globals
from ir_parser.script.incremental.units import Record, Unit
from ir_parser.script.parser import Parser, RunContext
from ir_parser.script.signatures import default_nodes
from ir_parser.script.values import UNKNOWN, Value, is_plain
from ir_parser.syntax.tree import Fragment, Tree

_MOST_CALLS = 8
_DEEPEST = 12


class Given(NamedTuple):
    value: Value
    source: str = ""
    is_certain: bool = True
    """Whether the file does pass this value, rather than merely offer it."""


Sample = dict[str, Given]
"""Known values that belong together, by parameter."""


def _fullness(sample: Sample) -> int:
    return sum(given.value is not None for given in sample.values())


class Samples:
    def __init__(self, run: RunContext, file: Globals, tree: Tree) -> None:
        self._run = run
        self._file = file
        self._tree = tree
        self._unit = Unit(run, None, Record(None, None))
        self._found: dict[Definition, list[Sample]] = {}
        self._locals: dict[tuple[str, Enclosure], Given] = {}
        self._depth = 0

    def of(self, chunk: Fragment, function: Definition, place: Enclosure) -> list[Sample]:
        """Return a function's samples, the fullest of those that are passed first and the defaults last."""
        if function not in self._found:
            # A function that calls itself finds this.
            self._found[function] = []
            defaults = {
                name: Given(self._evaluate(chunk, node, place).value, "default", False)
                for name, node in default_nodes(function.args).items()
            }
            cases = self._first_case(chunk, function, place)
            passed = [defaults | cases] if cases else []
            passed += self._of_calls(chunk, function, place, defaults)
            *known, last = (
                {name: given for name, given in sample.items() if is_plain(given.value)}
                for sample in (*passed, defaults)
            )
            self._found[function] = [*sorted(known, key=_fullness, reverse=True), last]
        return self._found[function]

    def _of_calls(
        self, home: Fragment, function: Definition, place: Enclosure, defaults: Sample
    ) -> Iterator[Sample]:
        if place.scopes and call_sites.bindings(place.scopes[-1])[function.name] > 1:
            return
        calls = [
            (chunk, call, where)
            for chunk in ([home] if place.scopes else self._visible_in(home, function.name))
            for call, where in call_sites.calls(chunk)[function.name]
            if (call_sites.binder(function.name, where) or Enclosure()) == place
            and not any(isinstance(item, ast.Starred) for item in call.args)
        ]
        slots = [arg.arg for arg in (*function.args.posonlyargs, *function.args.args)]
        for chunk, call, where in calls[:_MOST_CALLS]:
            source = f"call on {self._tree.text.name_line(call.lineno + (self._tree.shift(chunk) or 0))}"
            written = dict(zip(slots, call.args, strict=False))
            written |= {item.arg: item.value for item in call.keywords if item.arg}
            passed = {name: self._evaluate(chunk, node, where) for name, node in written.items()}
            # A second decorator, such as a tuner's, may supply what the call leaves out.
            takes_defaults = len(function.decorator_list) < 2
            for spread in (
                self._evaluate(chunk, item.value, where) for item in call.keywords if not item.arg
            ):
                entries = spread.value if isinstance(spread.value, dict) else None
                passed |= {str(name): spread._replace(value=value) for name, value in (entries or {}).items()}
                takes_defaults &= entries is not None and spread.is_certain
            is_made = not where.is_conditional
            sample = {
                name: given._replace(is_certain=takes_defaults and is_made)
                for name, given in defaults.items()
            }
            for name, (value, _, is_certain) in passed.items():
                sample[name] = Given(value, source, is_certain and is_made)
            yield sample

    def _visible_in(self, home: Fragment, name: str) -> Iterator[Fragment]:
        """Yield the chunks from a definition up to the next of that name, and the functions above it."""
        if not any(calls[name] for calls in self._calls):
            return
        is_past = False
        for chunk in self._tree.chunks:
            if chunk is not home and getattr(chunk.body[0], "name", None) == name:
                return
            is_past |= chunk is home
            if is_past or isinstance(chunk.body[0], syntax_facts.DEFINITIONS):
                yield chunk

    @cached_property
    def _calls(self) -> list[call_sites.Calls]:
        return [call_sites.calls(chunk) for chunk in self._tree.chunks]

    def _first_case(self, chunk: Fragment, function: Definition, place: Enclosure) -> Sample:
        """Return the values in the first case of each `pytest.mark.parametrize`."""
        sample: Sample = {}
        for decorator in function.decorator_list:
            match decorator:
                case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names_node, cases, *_]):
                    names = self._evaluate(chunk, names_node, place).value
                    names = names.replace(",", " ").split() if isinstance(names, str) else names
                    if isinstance(names, list | tuple):
                        row = self._first_row(chunk, cases, place, len(names))
                        for name, value in zip(names, row, strict=False):
                            # A test may skip a case, or expect it to fail.
                            sample[str(name)] = Given(value, "parametrize", False)
        return sample

    def _first_row(self, chunk: Fragment, node: ast.expr, place: Enclosure, width: int) -> list[Value]:
        match node:
            case ast.List(elts=[ast.Call(func=ast.Attribute(attr="param"), args=values), *_]):
                return [self._evaluate(chunk, value, place).value for value in values]
        cases = self._evaluate(chunk, node, place).value
        case = cases[0] if isinstance(cases, list | tuple | range) and cases else UNKNOWN
        if width == 1:
            return [case]
        return list(case) if isinstance(case, list | tuple) and len(case) == width else []

    def _evaluate(self, chunk: Fragment, node: ast.expr, place: Enclosure) -> Given:
        parser, is_certain = self._parser(chunk, node, place)
        return Given(parser.evaluate(node), is_certain=is_certain)

    def _parser(self, chunk: Fragment, node: ast.expr, place: Enclosure) -> tuple[Parser, bool]:
        """Return a parser that knows the locals which `node` reads, and whether all of those are certain."""
        parser = Parser(self._run, self._unit, self._file, Origin(chunk))
        parser.frame = parser.new_frame(self._file)
        parser.frame.captured = is_certain = True
        for name in {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}:
            if owner := call_sites.binder(name, place):
                if (name, owner) not in self._locals:
                    self._locals[name, owner] = Given(UNKNOWN)
                    self._depth += 1
                    if self._depth <= _DEEPEST:
                        self._locals[name, owner] = self._local(chunk, name, owner)
                    self._depth -= 1
                parser.frame.add(Binding(name, self._locals[name, owner].value))
                is_certain &= self._locals[name, owner].is_certain
        return parser, is_certain

    def _local(self, chunk: Fragment, name: str, inside: Enclosure) -> Given:
        """Return the value of a function's name that is bound just once."""
        *outer, function = inside.scopes
        facts = syntax_facts.facts(chunk)
        if call_sites.bindings(function)[name] > 1 or name in facts.mutated | facts.redirected:
            return Given(UNKNOWN)
        for statement in function.body:
            if isinstance(statement, ast.Assign) and name in syntax_facts.assigned(statement.targets):
                parser, is_certain = self._parser(chunk, statement.value, inside)
                parser.execute([statement])
                return Given(parser.frame.bindings.get(name, Binding(name, UNKNOWN)).value, "", is_certain)
        assert isinstance(function, Definition)
        return next(iter(self.of(chunk, function, Enclosure(tuple(outer)))), {}).get(name, Given(UNKNOWN))
