"""Chooses the example values of a document's functions, and parses those functions again with them."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from ir_parser.ir.node import Node
from ir_parser.ir.stmt import PrimFunc
from ir_parser.script import syntax_facts
from ir_parser.script.examples import call_sites
from ir_parser.script.examples.argument_sets import ExampleFinder
from ir_parser.script.examples.call_sites import Definition, Enclosure
from ir_parser.script.examples.values import (
    CheckedExamples,
    ExampleSet,
    HoverExamples,
    SetsByFunction,
    lines_of,
)
from ir_parser.script.incremental.units import ExampleOf, Record, RecordUse
from ir_parser.script.parser import Examples
from ir_parser.script.run import Run
from ir_parser.script.signatures import default_nodes, parameter_nodes
from ir_parser.script.values import UNKNOWN, Function
from ir_parser.syntax.fragments import Fragment, per_fragment
from ir_parser.syntax.pauses import pause
from ir_parser.workspace.directives import Directives

MOST_SETS = 8
"""A factory is checked with at most this many sets of values, if its dialect asks for examples."""

MOST_SETS_UNASKED = 1

MOST_LINES = 1600
"""The runs of one factory parse about this many lines in all, so a long factory gets fewer sets."""
LONGEST_FACTORY = 500
"""Each set of values costs a whole parse, so a factory of more lines is checked only if a comment asks."""

ExampleCaches = dict[Hashable, dict[Hashable, Record]]
"""The cache of each run with example values. They last from one version of a document to the next."""


@dataclass(eq=False)
class ExampleRun:
    """A factory with one choice of values. It is parsed with them when a result is first asked for."""

    factory: Function | Fragment
    """A top-level statement counts as a factory if a `let` comment gives values to its scripts."""
    plain: RecordUse
    """The analysis of the factory without example values."""
    sets: SetsByFunction
    key: Hashable
    _runner: ExampleRunner = field(repr=False)

    def values_at(self, line: int) -> ExampleSet:
        """Return the values of the functions around a line. An inner function's name hides an outer one."""
        around = (values for lines, values in self.sets.items() if line in lines)
        return {name: example for values in around for name, example in values.items()}

    @cached_property
    def use(self) -> RecordUse:
        """The analysis of the factory with these values."""
        return self._runner.parse(self) if self.sets else self.plain

    @property
    def scripts(self) -> list[Node]:
        """The finished IR of each script that the factory builds with these values."""
        return [script for record, _ in self.use.flatten() for script in record.scripts]

    def missing_at(self, line: int) -> list[str]:
        """Return the parameters that have no value, and on which the function at a line may depend."""
        tree = self._runner.tree
        fragment = _fragment_of(self.factory)
        around = [inner for inner, _ in fragment.walk(0) if line in lines_of(tree, inner)]
        needed = call_sites.dependencies(fragment, around[-1].body if around else ())
        return [
            question.name
            for (_, question), answer in self.use.record.reads.items()
            if isinstance(question, ExampleOf) and question.function and answer is None
            if question.name in needed and question.function.current in around
        ]


class ExampleRunner:
    """Makes every run with example values for one version of a document."""

    def __init__(self, run: Run, directives: Directives, caches: ExampleCaches) -> None:
        self.tree = run.document.tree
        self._run = run
        self.stated_at = directives.examples_at
        """Returns the values that `let` comments state for a line."""
        self._finder = ExampleFinder(run, self.stated_at)
        self._caches = caches
        self.has_comments = directives.states_examples
        self._latest_hover: tuple[tuple[Fragment, ExampleSet], Run, ExampleSet] | None = None

    def runs_at(self, line: int) -> list[ExampleRun]:
        """Return the runs of the factory at a line, best first. If it has no values, its one run has none."""
        for factory, plain in self._run.factories:
            if line in lines_of(self.tree, factory.fragment):
                return self._runs(factory, plain) or [ExampleRun(factory, plain, {}, None, self)]
        return [run for run in self._top_level_runs if run.values_at(line)]

    def runs_to_check(self) -> list[ExampleRun]:
        """Return the runs whose findings are reported, and drop the caches of all others."""
        runs = []
        for factory, plain in self._run.factories:
            pause()
            is_worth_it = self._run.language.tries_examples or _is_short_kernel_factory(factory, plain)
            if is_worth_it or self.has_comments:
                runs += self._runs(factory, plain, only_stated=not is_worth_it)
        runs += self._top_level_runs
        for key in self._caches.keys() - {HoverExamples, *(each.key for each in runs)}:
            del self._caches[key]
        return runs

    @cached_property
    def _top_level_runs(self) -> list[ExampleRun]:
        """The runs of the scripts outside any factory that read a name of a `let` comment."""
        runs = []
        for chunk, plain in zip(self.tree.chunks, self._run.uses, strict=False) if self.has_comments else ():
            lines = lines_of(self.tree, chunk)
            stated = self.stated_at(lines.start)
            is_template = any(use is plain for _, use in self._run.factories)
            if stated and not is_template and not stated.keys().isdisjoint(_unknown_in_scripts(plain)):
                runs.append(ExampleRun(chunk, plain, {lines: stated}, (chunk.lineage, None), self))
        return runs

    def _runs(self, factory: Function, plain: RecordUse, only_stated: bool = False) -> list[ExampleRun]:
        within = lines_of(self.tree, factory.fragment)
        chunk = self.tree.chunk_at(within.start) if within else None
        choices: dict[range, list[ExampleSet]] = {}
        most = min(MOST_SETS, MOST_LINES // len(factory.fragment.lines) + 1)
        most = most if self._run.language.tries_examples else MOST_SETS_UNASKED
        for lines, node, enclosure in self._functions(chunk) if chunk else ():
            if chunk and lines.start in within:
                stated = self.stated_at(lines.start)
                is_open = (stated or not only_stated) and (
                    self._run.language.tries_examples or _takes_values(node)
                )
                *passed, defaults = self._finder.sets_of(chunk, node, enclosure) if is_open else [{}]
                # A comment that names every required parameter stands for a call, which takes the defaults.
                if stated and _required(node) <= stated.keys() and _takes_values(node):
                    passed = [defaults | values for values in passed]
                for values in passed or [defaults]:
                    if values := _for_checking(values | stated, node):
                        _add_if_new(choices.setdefault(lines, []), values, most)
        runs = []
        for index in range(max(map(len, choices.values()), default=0)):
            chosen = {lines: sets[min(index, len(sets) - 1)] for lines, sets in choices.items()}
            runs.append(ExampleRun(factory, plain, chosen, (factory.fragment.lineage, index), self))
        return runs

    def _functions(self, chunk: Fragment) -> Iterator[tuple[range, Definition, Enclosure]]:
        shift = self.tree.shift(chunk) or 0
        for node, enclosure in _scripts_and_factories(chunk):
            yield range(node.lineno + shift, (node.end_lineno or 0) + shift + 1), node, enclosure

    def parse(self, run: ExampleRun) -> RecordUse:
        stated = self.stated_at(lines_of(self.tree, _fragment_of(run.factory)).start)
        uses = self._again(run.key, CheckedExamples(self.tree, run.sets, stated), run.factory).uses
        return uses[0 if isinstance(run.factory, Function) else self.tree.chunks.index(run.factory)]

    @cached_property
    def _guesser(self) -> ExampleFinder:
        return ExampleFinder(self._run, self.stated_at, may_guess=True)

    def for_hover(self, chunk: Fragment, line: int) -> tuple[Run, ExampleSet]:
        """Parse a chunk with every value that can be found. Return the run and the values that it used."""
        stated = self.stated_at(line)
        # Hovers come in groups, so the latest run is kept.
        if self._latest_hover is None or self._latest_hover[0] != (chunk, stated):
            sets = {
                lines: dict(ChainMap(stated, *self._guesser.sets_of(chunk, node, enclosure)))
                for lines, node, enclosure in self._functions(chunk)
            }
            guess = self._guesser.guess if self._run.language.tries_examples else lambda name: None
            examples = HoverExamples(self.tree, sets, stated, guess)
            self._latest_hover = (chunk, stated), self._again(HoverExamples, examples, chunk), examples.used
        return self._latest_hover[1:]

    def _again(self, key: Hashable, examples: Examples, focus: Function | Fragment) -> Run:
        # A request may interrupt this run and ask for the same one, and the two must not share a cache.
        cache = self._caches.pop(key, {})
        try:
            return self._run.again(examples, focus, cache)
        finally:
            self._caches[key] = cache


def _fragment_of(factory: Function | Fragment) -> Fragment:
    return factory.fragment if isinstance(factory, Function) else factory


def _unknown_in_scripts(use: RecordUse) -> Iterator[str]:
    """Yield the names that a unit's scripts read, and whose values are Unknown."""
    for record, _ in use.flatten():
        for seen in record.occurrences.values() if isinstance(record.output, Node) else ():
            for node, (_, value, _, _) in seen.items():
                if isinstance(node, ast.Name) and value is UNKNOWN:
                    yield node.id


def _add_if_new(sets: list[ExampleSet], new: ExampleSet, most: int) -> None:
    def bare(values: ExampleSet) -> dict[str, object]:
        return {name: (example.value, example.is_certain) for name, example in values.items()}

    if len(sets) < most and bare(new) not in map(bare, sets):
        sets.append(new)


def _for_checking(values: ExampleSet, function: Definition) -> ExampleSet:
    # A default of None is often a place that a tuner fills.
    values = {name: item for name, item in values.items() if item.is_certain or item.value is not None}
    if values and sum(isinstance(node, ast.Return) for node in syntax_facts.statements(function.body)) > 1:
        # Some of the scripts that it builds may never be compiled.
        return {name: item._replace(is_certain=False) for name, item in values.items()}
    return values


@per_fragment
def _scripts_and_factories(chunk: Fragment) -> list[tuple[Definition, Enclosure]]:
    """Return the functions that may be scripts or hold some."""
    found = call_sites.definitions(chunk)
    return [each for each in found if each[0].decorator_list or _may_hold_scripts(each[0])]


def _may_hold_scripts(node: Definition) -> bool:
    """Whether it decorates an inner function, with `@` or by a call such as `kernel(warps=4)(inner)`."""
    if syntax_facts.has_decorated(node.body):
        return True
    inner = {each.name for each in syntax_facts.statements(node.body) if isinstance(each, ast.FunctionDef)}
    calls = (
        each for each in ast.walk(node) if isinstance(each, ast.Call) and isinstance(each.func, ast.Call)
    )
    return bool(inner) and any(getattr(arg, "id", None) in inner for call in calls for arg in call.args)


def _is_short_kernel_factory(function: Function, use: RecordUse) -> bool:
    return (
        len(function.fragment.lines) <= LONGEST_FACTORY
        and _has_parameters_for_values(function.fragment)
        and any(isinstance(record.output, PrimFunc) for record, _ in use.flatten())
    )


@per_fragment
def _has_parameters_for_values(factory: Fragment) -> bool:
    return any(_takes_values(node) for node, _ in _scripts_and_factories(factory))


def _required(node: Definition) -> set[str]:
    """Return the parameters that take a Python value and have no default."""
    parameters = parameter_nodes(node.args)
    constants = [arg for arg in parameters if _is_constant(arg)]
    return {arg.arg for arg in constants or parameters} - default_nodes(node.args).keys()


def _is_constant(parameter: ast.arg) -> bool:
    annotation = parameter.annotation
    return annotation is not None and syntax_facts.dotted(annotation)[-1:] == ["constexpr"]


def _takes_values(node: Definition) -> bool:
    """Whether a function's parameters are Python values on which a script may depend."""
    parameters = parameter_nodes(node.args)
    if any(map(_is_constant, parameters)):
        return True
    return bool(parameters) and _may_hold_scripts(node)
