"""The second analysis that a hover falls back on, with example values. It has its own cache."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

from ir_parser.script.examples.hover_values import Example, FileExamples
from ir_parser.script.incremental.units import Record
from ir_parser.script.run import Run
from ir_parser.script.values import Value, same
from ir_parser.syntax.tree import Fragment


class Tried(NamedTuple):
    run: Run
    used: Mapping[str, Example]


class ExampleRuns:
    """Keeps the latest, since hovers come in groups and the next edit is likely in the same chunk."""

    def __init__(self) -> None:
        self._memo: dict[Hashable, Record] = {}
        self._stated: dict[str, Value] = {}
        self._latest: tuple[Run, Fragment, Tried] | None = None

    def of(self, run: Run, chunk: Fragment, stated: dict[str, Value]) -> Tried:
        if not same(stated, self._stated):
            self._memo, self._stated, self._latest = {}, stated, None
        if self._latest is None or self._latest[:2] != (run, chunk):
            examples = FileExamples(run.document.tree, stated)
            self._latest = run, chunk, Tried(run.again(examples, chunk, self._memo), examples.used)
        return self._latest[2]
