"""Example values for what a script's author leaves open, as hovers use them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from ir_parser.script.examples import call_sites
from ir_parser.script.examples.argument_sets import Sample, Samples
from ir_parser.script.parser import Examples, Parser
from ir_parser.script.values import UNKNOWN, Function, Value, is_plain
from ir_parser.syntax.tree import Tree

STATED = "`let` comment"


class Example(NamedTuple):
    value: Value
    source: str


def line_of(tree: Tree, function: Function) -> int | None:
    """Return the line of a function's `def`, unless it is in another file."""
    shift = tree.shift(function.fragment)
    return None if shift is None else function.node.lineno + shift


class FileExamples(Examples):
    """Takes examples from `let` comments, then parametrized tests, call sites and defaults.

    Code that asks for one is parsed again in every run, so that `used` is complete.
    """

    needs_checks = False

    def __init__(self, tree: Tree, stated: Mapping[str, Value]) -> None:
        self._tree = tree
        self._stated = stated
        self._samples: Samples | None = None
        self.used: dict[str, Example] = {}

    def _use(self, name: str, value: Value, source: str) -> Value:
        self.used.setdefault(name, Example(value, source))
        return value

    def of_name(self, parser: Parser, name: str) -> Value:
        if name not in self._stated:
            return UNKNOWN
        parser.forbid_reuse()
        return self._use(name, self._stated[name], STATED)

    def of_loop(self, parser: Parser, name: str, first: Value) -> Value:
        parser.forbid_reuse()
        is_example = is_plain(first) and name not in self._stated
        return self._use(name, first, "first iteration") if is_example else UNKNOWN

    def of_parameter(self, parser: Parser, function: Function, name: str) -> Value:
        parser.forbid_reuse()
        if name in self._stated:
            return self.of_name(parser, name)
        for sample in self._samples_of(parser, function):
            if name in sample:
                return self._use(name, sample[name].value, sample[name].source)
        default = function.defaults.get(name, UNKNOWN)
        return self._use(name, default, "default") if is_plain(default) else UNKNOWN

    def _samples_of(self, parser: Parser, function: Function) -> list[Sample]:
        tree, line = self._tree, line_of(self._tree, function)
        chunk = None if line is None else tree.chunk_at(line)
        self._samples = self._samples or Samples(parser.run, function.closure.file, tree)
        for node, place in call_sites.definitions(chunk) if chunk else ():
            if chunk and node.lineno + (tree.shift(chunk) or 0) == line:
                return self._samples.of(chunk, node, place)
        return []
