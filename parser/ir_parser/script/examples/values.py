"""Example values, and how the parser is given them in place of Unknown ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ir_parser.script.frames import Binding
from ir_parser.script.incremental.units import ExampleOf
from ir_parser.script.parser import Examples, Parser
from ir_parser.script.values import UNKNOWN, Function, Value, is_plain
from ir_parser.syntax.tree import Fragment, Tree


class ExampleValue(NamedTuple):
    value: Value
    source: str = ""
    """Where the value comes from, in the words of a message: "call on line 12"."""
    is_certain: bool = True
    """Whether the program surely uses this value. A default, for example, may never be used."""


ExampleSet = dict[str, ExampleValue]
"""Values that belong together, such as the arguments of one call, by name."""
SetsByFunction = Mapping[range, ExampleSet]
"""One set for each of some nested functions. A function is named by its lines, from its `def` on."""


def lines_of(tree: Tree, function: Fragment) -> range:
    """Return a function's lines from its `def` on, or none if it is in another file."""
    node, shift = function.body[0], tree.shift(function)
    return range(0) if shift is None else range(node.lineno + shift, (node.end_lineno or 0) + shift + 1)


class CheckedExamples(Examples):
    """Supplies the values of a run whose findings are reported. `stated` holds those of `let` comments."""

    are_judged = True

    def __init__(self, tree: Tree, sets: SetsByFunction, stated: ExampleSet) -> None:
        self._tree = tree
        self._sets = {lines.start: values for lines, values in sets.items()}
        self._stated = stated

    def _find(self, question: ExampleOf) -> ExampleValue | None:
        lines = question.function and lines_of(self._tree, question.function.current)
        return (self._sets.get(lines.start, self._stated) if lines else self._stated).get(question.name)

    def answer(self, question: ExampleOf) -> Binding | None:
        found = self._find(question)
        return found and Binding(question.name, found.value)

    def of_name(self, parser: Parser, name: str) -> Value:
        return self._ask(parser, ExampleOf(name))


class HoverExamples(CheckedExamples):
    """Supplies the same values for a hover. Nothing is reported from them, so it may also guess."""

    needs_checks = are_judged = False

    def __init__(
        self,
        tree: Tree,
        sets: SetsByFunction,
        stated: ExampleSet,
        guess: Callable[[str], ExampleValue | None],
    ) -> None:
        super().__init__(tree, sets, stated)
        self._guess = guess
        self.used: ExampleSet = {}

    def _use(self, parser: Parser, name: str, example: ExampleValue | None) -> Value:
        if example is None or not is_plain(example.value):
            return UNKNOWN
        parser.forbid_reuse()  # Code that is taken from the cache would add nothing to `used`.
        self.used.setdefault(name, example)
        return example.value

    def of_name(self, parser: Parser, name: str) -> Value:
        super().of_name(parser, name)
        return self._use(parser, name, self._stated.get(name))

    def of_loop(self, parser: Parser, name: str, first: Value) -> Value:
        parser.forbid_reuse()
        guess = None if name in self._stated else ExampleValue(first, "first iteration", False)
        return self._use(parser, name, guess)

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        parser.forbid_reuse()
        default = ExampleValue(function.defaults.get(name, UNKNOWN), "default", False)
        found = self._find(ExampleOf(name, function.fragment.lineage)) or default
        if found.value is UNKNOWN or (found.value is None and not found.is_certain):
            found = self._guess(name) or found
        return self._use(parser, name, found)
