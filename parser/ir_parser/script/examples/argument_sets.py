"""Finds the arguments that a file gives to a function: in a test's cases, in calls, and as defaults."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import cached_property

from ir_parser.ir.span import Origin
from ir_parser.script import syntax_facts
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.call_sites import Definition, Enclosure
from ir_parser.script.examples.values import ExampleSet, ExampleValue
from ir_parser.script.frames import Binding
from ir_parser.script.incremental.units import Record, Unit
from ir_parser.script.parser import Parser
from ir_parser.script.python.names import resolve
from ir_parser.script.run import Run
from ir_parser.script.signatures import default_nodes
from ir_parser.script.values import UNKNOWN, Value, is_plain
from ir_parser.syntax.tree import Fragment

_MOST_CALLS = 8
_DEEPEST = 12


def _fullness(values: ExampleSet) -> int:
    return sum(example.value is not None for example in values.values())


class ExampleFinder:
    """Evaluates arguments on the finished top level. `stated_at` gives the `let` values for a line."""

    def __init__(self, run: Run, stated_at: Callable[[int], ExampleSet]) -> None:
        self._run = run.fork({})
        self._file, self._tree, _ = run.document
        self._stated_at = stated_at
        self._unit = Unit(self._run, None, Record(None, None))
        self._found: dict[Definition, list[ExampleSet]] = {}
        self._locals: dict[tuple[str, Enclosure], ExampleValue] = {}
        self._depth = 0

    def sets_of(self, chunk: Fragment, function: Definition, enclosure: Enclosure) -> list[ExampleSet]:
        """Return the sets that are passed to a function, fullest first, and then the set of its defaults."""
        if function not in self._found:
            self._found[function] = []  # A function that calls itself finds this.
            defaults = {
                name: ExampleValue(self._evaluate(chunk, node, enclosure).value, "default", False)
                for name, node in default_nodes(function.args).items()
            }
            cases = self._first_case(chunk, function, enclosure)
            passed = [defaults | cases] if cases else []
            passed += self._of_calls(chunk, function, enclosure, defaults)
            *known, last = (
                {name: example for name, example in values.items() if is_plain(example.value)}
                for values in (*passed, defaults)
            )
            self._found[function] = [*sorted(known, key=_fullness, reverse=True), last]
        return self._found[function]

    def _of_calls(
        self, home: Fragment, function: Definition, enclosure: Enclosure, defaults: ExampleSet
    ) -> Iterator[ExampleSet]:
        if enclosure.scopes and call_sites.bindings(enclosure.scopes[-1])[function.name] > 1:
            return
        calls = [
            (chunk, call, around)
            for chunk in ([home] if enclosure.scopes else self._visible_in(home, function.name))
            for call, around in call_sites.calls(chunk)[function.name]
            if (call_sites.owner_of(function.name, around) or Enclosure()) == enclosure
            and not any(isinstance(item, ast.Starred) for item in call.args)
        ]
        slots = [arg.arg for arg in (*function.args.posonlyargs, *function.args.args)]
        for chunk, call, around in calls[:_MOST_CALLS]:
            source = f"call on {self._tree.text.name_line(call.lineno + (self._tree.shift(chunk) or 0))}"
            written = dict(zip(slots, call.args, strict=False))
            written |= {item.arg: item.value for item in call.keywords if item.arg}
            passed = {name: self._evaluate(chunk, node, around) for name, node in written.items()}
            # A second decorator, such as a tuner's, may supply what the call leaves out.
            takes_defaults = len(function.decorator_list) < 2
            for spread in (
                self._evaluate(chunk, item.value, around) for item in call.keywords if not item.arg
            ):
                entries = spread.value if isinstance(spread.value, dict) else None
                passed |= {str(name): spread._replace(value=value) for name, value in (entries or {}).items()}
                takes_defaults &= entries is not None and spread.is_certain
            is_made = not around.is_conditional
            values = {
                name: example._replace(is_certain=takes_defaults and is_made)
                for name, example in defaults.items()
            }
            for name, (value, _, is_certain) in passed.items():
                values[name] = ExampleValue(value, source, is_certain and is_made)
            yield values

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

    def _first_case(self, chunk: Fragment, function: Definition, enclosure: Enclosure) -> ExampleSet:
        """Return the values in the first case of each `pytest.mark.parametrize`."""
        values: ExampleSet = {}
        for decorator in function.decorator_list:
            match decorator:
                case ast.Call(func=ast.Attribute(attr="parametrize"), args=[names_node, cases, *_]):
                    names = self._evaluate(chunk, names_node, enclosure).value
                    names = names.replace(",", " ").split() if isinstance(names, str) else names
                    if isinstance(names, list | tuple):
                        row = self._first_row(chunk, cases, enclosure, len(names))
                        for name, value in zip(names, row, strict=False):
                            # A test may skip a case, or expect it to fail.
                            values[str(name)] = ExampleValue(value, "parametrize", False)
        return values

    def _first_row(self, chunk: Fragment, node: ast.expr, enclosure: Enclosure, width: int) -> list[Value]:
        match node:
            case ast.List(elts=[ast.Call(func=ast.Attribute(attr="param"), args=row), *_]):
                return [self._evaluate(chunk, value, enclosure).value for value in row]
        cases = self._evaluate(chunk, node, enclosure).value
        case = cases[0] if isinstance(cases, list | tuple | range) and cases else UNKNOWN
        if width == 1:
            return [case]
        return list(case) if isinstance(case, list | tuple) and len(case) == width else []

    def _evaluate(self, chunk: Fragment, node: ast.expr, enclosure: Enclosure) -> ExampleValue:
        parser, is_certain = self._parser(chunk, node, enclosure)
        return ExampleValue(parser.evaluate(node), is_certain=is_certain)

    def _parser(self, chunk: Fragment, node: ast.expr, enclosure: Enclosure) -> tuple[Parser, bool]:
        """Return a parser that knows the locals which `node` reads, and whether all of those are certain."""
        parser = Parser(self._run, self._unit, self._file, Origin(chunk))
        parser.frame = parser.new_frame(self._file)
        parser.frame.captured = is_certain = True
        stated = self._stated_at(node.lineno + (self._tree.shift(chunk) or 0))
        for name in {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}:
            if owner := call_sites.owner_of(name, enclosure):
                if (name, owner) not in self._locals:
                    self._locals[name, owner] = ExampleValue(UNKNOWN)
                    self._depth += 1
                    if self._depth <= _DEEPEST:
                        self._locals[name, owner] = self._local(chunk, name, owner)
                    self._depth -= 1
                parser.frame.add(Binding(name, self._locals[name, owner].value))
                is_certain &= self._locals[name, owner].is_certain
            if name in stated and (found := resolve(parser, name)) and found.value is UNKNOWN:
                parser.frame.add(Binding(name, stated[name].value))
        return parser, is_certain

    def _local(self, chunk: Fragment, name: str, inside: Enclosure) -> ExampleValue:
        """Return the value of a function's name that is bound just once."""
        *outer, function = inside.scopes
        facts = syntax_facts.facts(chunk)
        if call_sites.bindings(function)[name] > 1 or name in facts.mutated | facts.redirected:
            return ExampleValue(UNKNOWN)
        for statement in function.body:
            if isinstance(statement, ast.Assign) and name in syntax_facts.assigned(statement.targets):
                parser, is_certain = self._parser(chunk, statement.value, inside)
                parser.execute([statement])
                binding = parser.frame.bindings.get(name)
                return ExampleValue(binding.value if binding else UNKNOWN, is_certain=is_certain)
        assert isinstance(function, Definition)
        sets = self.sets_of(chunk, function, Enclosure(tuple(outer)))
        return next(iter(sets), {}).get(name, ExampleValue(UNKNOWN))
