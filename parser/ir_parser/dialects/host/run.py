"""A second pass over a document, which follows the host code with the scripts' IR in hand."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from ir_parser.catalog.model import Catalog
from ir_parser.dialects.host import library, statements  # noqa: F401 (they register handlers)
from ir_parser.dialects.host.detection import module_names, uses_script
from ir_parser.dialects.host.parser import HostParser, dialect
from ir_parser.dialects.host.schedules import unknown_schedule
from ir_parser.dialects.host.summaries import summarise
from ir_parser.dialects.host.values import BODY, PLACE, ParameterValues, place_of
from ir_parser.dialects.migration import hooks
from ir_parser.ir.node import Node
from ir_parser.ir.span import Origin
from ir_parser.ir.stmt import IRModule
from ir_parser.script.frames import Binding, Frame, Globals
from ir_parser.script.incremental.units import Question, Record, RecordUse, Unit, run_unit
from ir_parser.script.parser import Language, Parser
from ir_parser.script.python.names import assign
from ir_parser.script.registry import Registry
from ir_parser.script.run import File, Run
from ir_parser.script.signatures import leading_name, parameter_nodes
from ir_parser.script.syntax_facts import dotted
from ir_parser.script.values import UNKNOWN, Function, Macro, Value

_MOST_RUNS = 3
"""A parametrised test is followed for this many of its cases."""
_NOT_RUN = ("skip", "xfail")


@lru_cache(maxsize=8)
def _language(catalog: Catalog) -> Language:
    return Registry(catalog, [dialect], hooks)


def run_host(scripts: Run, memo: dict[Hashable, Record]) -> Run:
    """Follow the host code of a document whose scripts have been analysed."""
    run = HostRun(scripts, memo)
    run.execute()
    scripts.files.update(run.files)
    return run


class HostRun(Run):
    def __init__(self, scripts: Run, memo: dict[Hashable, Record]) -> None:
        language = _language(scripts.language.catalog)
        super().__init__(language, scripts.document, scripts.finder, memo, scripts._cancelled)
        self._scripts = scripts
        self._places: dict[Globals, dict[str, Node]] = {}
        self._kept: dict[Hashable, Record] = {}

    def execute(self) -> None:
        super().execute()
        self.memo.update(self._kept)

    def _cache(self, key: Hashable) -> dict[Any, Any]:
        """Return a dictionary that lasts from one version of the document to the next, while it is used."""
        holder = self._kept[key] = self._kept.get(key) or self.memo.get(key) or Record(key, None, output={})
        assert isinstance(holder.output, dict)
        return holder.output

    def new_parser(self, unit: Unit, frame: Frame, origin: Origin) -> Parser:
        return HostParser(self, unit, frame, origin)

    def answer(self, frame: Frame, question: Question) -> Binding | None:
        if not (
            isinstance(question, str) and question.startswith((PLACE, BODY)) and isinstance(frame, Globals)
        ):
            return super().answer(frame, question)
        script, answers = self._scripts_of(frame).get(question.removeprefix(BODY)), self._cache(question)
        if script not in answers:
            answers.clear()
            value = summarise(frame, script) if script and not question.startswith(BODY) else script
            answers[script] = Binding(question, value)
        binding: Binding = answers[script]
        return binding

    def _scripts_of(self, file: Globals) -> dict[str, Node]:
        if file not in self._places:
            run = self._scripts if file is self.document.globals else self._analyse_imported(file)
            scripts = [each for record, _ in (run.flattened if run else ()) for each in record.scripts]
            members = [
                each
                for script in scripts
                if isinstance(script, IRModule)
                for each in script.functions.values()
            ]
            self._places[file] = {place_of(each.span): each for each in (*scripts, *members)}
        return self._places[file]

    def _analyse_imported(self, file: Globals) -> Run | None:
        """Analyse the scripts of another file, which the first pass leaves out."""
        if file not in self.files:
            return None
        source = File(file, self.files[file])
        run = Run(self._scripts.language, source, self.finder, self._cache(file), self._cancelled, False)
        run.execute()
        self.files.update(run.files)
        return run

    def _postponed(self, definitions: Iterable[Function | Macro]) -> Iterator[RecordUse]:
        modules = module_names(self.document.tree)
        for each in definitions:
            if isinstance(each, Function) and uses_script(each.fragment, modules):
                yield run_unit(
                    self, None, each.closure, each.fragment, each.name, partial(self._follow, each)
                )

    def _follow(self, function: Function, unit: Unit) -> None:
        """Follow a function that may never be called here, and then the functions that it defines."""
        origin = Origin(function.fragment)
        cases = _cases(HostParser(self, unit, Frame(function.closure, unit.owner), origin), function)
        for index, values in enumerate(cases):
            frame = Frame(function.closure, unit.owner)
            frame.captured = True
            parser = HostParser(self, unit, frame, origin)
            for node in parameter_nodes(function.node.args):
                value = unknown_schedule() if _is_schedule(parser, node) else values.get(node.arg, UNKNOWN)
                assign(parser, node.arg, value, parser.span(leading_name(node)))
            with suppress(RecursionError):
                parser.execute(function.body)
            for inner in parser.postponed if index == 0 else ():
                if isinstance(inner, Function) and inner.node not in parser.guarded_callees:
                    self._follow(inner, unit)


def _is_schedule(parser: Parser, parameter: ast.arg) -> bool:
    named = parameter.annotation and statements.library_callee(parser, parameter.annotation)
    return bool(named and named.is_tvm and named.last == "Schedule")


def _cases(parser: Parser, function: Function) -> list[dict[str, Value]]:
    """Return the arguments with which pytest calls a test, or else one case in which none is known."""
    if isinstance(function.node, ast.Lambda) or not function.name.startswith("test"):
        return [{}]
    columns: dict[str, list[Value]] = {}
    for node in parameter_nodes(function.node.args):
        fixture = parser.unit.lookup(parser.frame, node.arg)
        if fixture and isinstance(fixture.value, ParameterValues):
            columns[node.arg] = list(fixture.value.values)
    rows = [[{name: value} for value in values] for name, values in columns.items()]
    for decorator in function.node.decorator_list:
        mark = dotted(getattr(decorator, "func", decorator))[-2:]
        if mark[:1] == ["mark"] and mark[-1] in _NOT_RUN:
            return []
        if mark == ["mark", "parametrize"] and isinstance(decorator, ast.Call):
            # These take the place of a fixture of the same name, so they come last.
            rows.append(_parametrized(parser, decorator))
    rows = [row for row in rows if row]
    cases = range(min(max(map(len, rows), default=1), _MOST_RUNS))
    return [{name: value for row in rows for name, value in row[at % len(row)].items()} for at in cases]


def _parametrized(parser: Parser, mark: ast.Call) -> list[dict[str, Value]]:
    match [parser.evaluate(argument) for argument in mark.args]:
        case [str(written), cases]:
            names = written.replace(",", " ").split()
        case _:
            return []
    if not isinstance(cases, list | tuple) or any(each.arg == "indirect" for each in mark.keywords):
        return [dict.fromkeys(names, UNKNOWN)]
    rows = [[case] if len(names) == 1 else case for case in cases[:_MOST_RUNS]]
    whole = [
        row if isinstance(row, list | tuple) and len(row) == len(names) else [UNKNOWN] * len(names)
        for row in rows
    ]
    return [dict(zip(names, row, strict=True)) for row in whole]
