"""Analyses a document once, with the workspace files that its scripts read."""

from __future__ import annotations

import sys
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, MutableMapping
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, Protocol

from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.span import Origin, Span, TextExtent
from ir_parser.script import syntax_facts
from ir_parser.script.frames import STAR, Binding, Frame, Globals
from ir_parser.script.incremental.units import (
    AddedMember,
    ExampleOf,
    Flattened,
    Question,
    Record,
    RecordUse,
    TargetOf,
    Unit,
    run_unit,
    search,
    spelling,
)
from ir_parser.script.parser import Examples, Language, Parser
from ir_parser.script.python import imports, statements  # noqa: F401 (they register Python's statements)
from ir_parser.script.python.added_members import is_added
from ir_parser.script.python.definitions import run_postponed
from ir_parser.script.values import UNKNOWN, Function, Imported, Macro, Module, Unknown, same
from ir_parser.syntax.pauses import Cancelled, pause
from ir_parser.syntax.tree import Fragment, Tree
from ir_parser.targets.compile_calls import choose_target

IMPORT_DEPTH = 40
IMPORT_BYTES = 4_000_000
_CYCLE = Unknown(limit="this value comes from imports that form a cycle, and is not worked out")
_TOO_DEEP = Unknown(
    limit=f"imports nest past the limit of {IMPORT_DEPTH} deep, so this value is not worked out"
)
_TOO_LARGE = Unknown(
    limit=f"this value comes from a file over the limit of {IMPORT_BYTES // 10**6} MB, which is not read"
)
_STACK_FRAMES = 10_000
"""Evaluation recurses on the syntax, and generated code chains thousands of operators."""


class OutdatedAnalysis(RuntimeError):
    """An analysis was used after its workspace had analysed the document again."""


class File(NamedTuple):
    globals: Globals
    tree: Tree
    is_too_large: bool = False


class Finder(Protocol):
    def find(self, module: Imported) -> File | None:
        """Return the workspace file of a module. A package with no `__init__.py` has an empty one."""

    def mentioning(self, word: str, near: Path) -> Iterator[File]:
        """Yield the other workspace files that may import a word from a module, nearest first."""

    def tests_of(self, module: Path) -> Iterator[File]:
        """Yield the test files whose names are like a module's, best first."""


@dataclass(frozen=True)
class _TopLevelEffects:
    """Holds the names and the definitions that a top-level statement leaves behind."""

    bindings: dict[str, Binding]
    postponed: list[Function | Macro]
    templates: list[Function]


class Run:
    def __init__(
        self,
        language: Language,
        document: File,
        finder: Finder,
        memo: dict[Hashable, Record],
        cancelled: Callable[[], bool] = lambda: False,
        expects_edits: bool = True,
        predefined: Callable[[str], Binding | None] = lambda name: None,
    ) -> None:
        self._predefined = predefined
        """Returns a name that is bound before the document starts, by whatever runs it."""
        self.expects_edits = expects_edits
        self.language = language
        self.document = document
        self.memo = memo
        self.examples = Examples()
        self.analysed: list[str] = []
        """These are the names of the units that were not found in the cache."""
        self.files: dict[Globals, Tree] = {}
        self.uses: list[RecordUse] = []
        """These are the outermost units of the document."""
        self.factories: list[tuple[Function, RecordUse]] = []
        """These functions of the document can be run with example values. Each has its plain analysis."""
        self.flattened: Flattened = []
        """This lists the document's units at every depth, each with the moves of definitions it read."""
        self.records: list[Record] = []
        """This lists every unit that was used, including those of imported files."""
        self.is_outdated = False
        """This becomes true when a later run takes over the syntax nodes and frames, and changes them."""
        self.finder = finder
        self._cancelled = cancelled
        self._wanted: set[Fragment] | None = None
        self._globals: MutableMapping[Globals, dict[str, Binding]] = {}
        self._loading: list[Globals] = []
        self._imported_uses: list[RecordUse] = []
        self._resolving: set[Imported] = set()
        self._resolved: MutableMapping[Imported, Binding | None] = {}
        self._targets: dict[TargetOf, Binding | None] = {}

    def execute(self) -> None:
        """Analyse the document."""
        self.complete(self._whole_file())

    def _whole_file(self) -> Iterator[RecordUse]:
        top_level: list[RecordUse] = []
        postponed = self._load(self.document, top_level)
        yield from top_level
        yield from self._postponed(postponed)

    def _postponed(self, definitions: Iterable[Function | Macro]) -> Iterator[RecordUse]:
        for definition in definitions:
            if use := run_postponed(self, None, definition):
                self.factories += [(definition, use)] if isinstance(definition, Function) else []
                yield use

    def complete(self, units: Iterator[RecordUse]) -> None:
        """Run the units that an iterator makes, and leave in the cache only what they used."""
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(max(limit, _STACK_FRAMES))
        try:
            self.uses = list(units)
        finally:
            sys.setrecursionlimit(limit)
        self.flattened = [item for use in self.uses for item in use.flatten()]
        imported = [item for use in self._imported_uses for item in use.flatten()]
        self.records = [record for record, _ in (*self.flattened, *imported)]
        self.memo.clear()
        self.memo.update((record.key, record) for record in self.records)

    def require_current(self) -> None:
        if self.is_outdated:
            raise OutdatedAnalysis("the document has been analysed again since; use the newer analysis")

    def add(self, findings: list[Finding]) -> None:
        """Add findings that no unit can hold, because they depend on the whole file."""
        self.flattened.append((Record(None, None, findings=findings), ()))

    def fork(self, memo: dict[Hashable, Record]) -> Run:
        """Return a run that starts from the top level as this one left it, with another cache."""
        run = copy(self)
        run.memo, run._cancelled = memo, lambda: False
        run.factories, run.analysed, run._imported_uses, run._loading = [], [], [], []
        # What the new run imports stays its own, since it may be cancelled half way.
        run._globals, run._resolved = ChainMap({}, self._globals), ChainMap({}, self._resolved)
        run._resolving = set()
        return run

    def again(self, examples: Examples, focus: Function | Fragment, memo: dict[Hashable, Record]) -> Run:
        """Analyse one factory with example values, or else the top level and the scripts of one chunk."""
        run = self.fork(memo)
        run.examples = examples
        if isinstance(focus, Function):
            run.complete(run._postponed([focus]))
        else:
            memo.pop((focus.lineage, self.document.globals), None)  # Another focus left its scripts out.
            run._wanted = {fragment for fragment, _ in focus.walk(0)}
            run.execute()
        return run

    def top_level_names(self, before: Fragment | None = None) -> dict[str, Binding]:
        """Return what the document's top level has bound before a chunk, or at its end."""
        names: dict[str, Binding] = {}
        for chunk, use in zip(self.document.tree.chunks, self.uses, strict=False):
            if chunk is before:
                break
            if isinstance(use.record.output, _TopLevelEffects):
                names |= use.record.output.bindings
        return names

    def checkpoint(self) -> None:
        pause()
        if self._cancelled():
            raise Cancelled

    def wants(self, fragment: Fragment) -> bool:
        if self._loading and self._loading[-1] is not self.document.globals:
            return False
        return self._wanted is None or fragment in self._wanted

    def load(self, file: File) -> None:
        """Run the top level of another file, unless it has run."""
        if file.globals not in self._globals:
            self._load(file, self._imported_uses)

    def _load(self, file: File, uses: list[RecordUse]) -> list[Function | Macro]:
        """Run a file's top level, and return the definitions that remain to be analysed."""
        self.files[file.globals] = file.tree
        names = self._globals[file.globals] = {}
        known = set(map(syntax_facts.facts, file.tree.chunks))
        facts = syntax_facts.Facts(
            frozenset().union(*(fact.mutated for fact in known)),
            frozenset().union(*(fact.globals for fact in known)),
        )
        postponed = []
        self._loading.append(file.globals)
        for chunk in file.tree.chunks:
            name = getattr(chunk.body[0], "name", "the top level")
            use = run_unit(
                self, None, file.globals, chunk, name, partial(self._run_chunk, file.globals, chunk)
            )
            uses.append(use)
            effects = use.record.output
            if not isinstance(effects, _TopLevelEffects):
                names[STAR] = Binding(STAR, UNKNOWN)
                continue
            postponed += effects.postponed
            if effects.templates and file is self.document:
                self.factories += [(template, use) for template in effects.templates]
            for binding in effects.bindings.values():
                names[binding.name] = _as_global(binding, names.get(binding.name), facts)
        self._loading.pop()
        return postponed

    def new_parser(self, unit: Unit, frame: Frame, origin: Origin) -> Parser:
        return Parser(self, unit, frame, origin)

    def _run_chunk(self, file: Globals, chunk: Fragment, unit: Unit) -> _TopLevelEffects:
        frame = unit.top_level = Frame(file, unit.owner).keyed_by_depth()
        frame.closure = file
        parser = self.new_parser(unit, frame, Origin(chunk))
        try:
            parser.execute(chunk.body)
        except RecursionError:
            parser.assume_any_name()
        return _TopLevelEffects(frame.bindings, parser.postponed, parser.templates)

    def names_in(self, frame: Frame) -> Mapping[str, Binding] | None:
        """Return what a file's top level has bound so far, or None for any other frame."""
        return self._globals.get(frame) if isinstance(frame, Globals) else None

    def answer(self, frame: Frame, question: Question) -> Binding | None:
        if isinstance(question, Imported):
            if question in self._resolving:
                return Binding(question.name or question.module, _CYCLE)
            return self._resolve(question)
        if isinstance(question, AddedMember):
            return (
                Binding(question.name, UNKNOWN)
                if is_added(question.name, self.document[:2], self._source)
                else None
            )
        if isinstance(question, ExampleOf):
            return self.examples.answer(question)
        if isinstance(question, TargetOf):
            return self._target_of(question)
        if not isinstance(frame, Globals):
            return search(frame, question, frame.owner, self)
        names = self._globals.get(frame, {})
        if not isinstance(question, str):
            return spelling(question, list(names))
        is_own = frame is self.document.globals
        return names.get(question) or (self._predefined(question) if is_own else None)

    def _target_of(self, question: TargetOf) -> Binding | None:
        if question not in self._targets:
            tree, fragment = self.document.tree, question.lineage.current
            target, shift = self.language.hardware.default_target, tree.shift(fragment)
            if shift is not None:
                target = choose_target(tree, fragment.body[0].lineno + shift, target)
            self._targets[question] = Binding("target", target) if target else None
        return self._targets[question]

    def _source(self, module: Imported) -> tuple[Globals, Tree] | None:
        file = self.finder.find(module)
        return file[:2] if file else None

    def _resolve(self, wanted: Imported) -> Binding | None:
        if wanted not in self._resolved:
            # An import that leads back to itself finds this.
            self._resolved[wanted] = None
            self._resolving.add(wanted)
            self._resolved[wanted] = self._find_member(wanted) if wanted.name else self._find_module(wanted)
            self._resolving.remove(wanted)
        return self._resolved[wanted]

    def _find_module(self, module: Imported) -> Binding | None:
        file = self.finder.find(module)
        if file is None:
            return None
        self.files.setdefault(file.globals, file.tree)
        top = Span(Origin(file.tree.chunks[0]), TextExtent(1, 0, 1, 0)) if file.tree.chunks else None
        return Binding(module.module, Module(module), top)

    def _find_member(self, wanted: Imported) -> Binding | None:
        assert wanted.name
        module = replace(wanted, name=None)
        file = self.finder.find(module)
        if file is None:
            return None
        if file.is_too_large:
            return Binding(wanted.name, _TOO_LARGE)
        if file.globals not in self._globals:
            if len(self._resolving) > IMPORT_DEPTH:
                return Binding(wanted.name, _TOO_DEEP)
            self._load(file, self._imported_uses)
        names = self._globals.get(file.globals, {})
        binding = names.get(wanted.name)
        if binding and not isinstance(binding.value, Imported):
            return binding
        candidates = [binding.value] if binding else _starred(names, wanted.name)
        candidates.append(replace(module, module=f"{module.module}.{wanted.name}".lstrip(".")))
        for candidate in candidates:
            if found := isinstance(candidate, Imported) and self._resolve(candidate):
                return found
        if binding and binding.value != wanted and binding.value in self._resolving:
            return Binding(wanted.name, _CYCLE, binding.span)
        if not binding and file.globals in self._loading:
            return Binding(wanted.name, _CYCLE)
        unsure = binding or STAR in names
        return Binding(wanted.name, UNKNOWN, binding.span if binding else None) if unsure else None


def _starred(names: dict[str, Binding], name: str) -> list[object]:
    sources = names[STAR].value if STAR in names else ()
    if not isinstance(sources, tuple):
        return []
    return [replace(source, name=name) for source in reversed(sources) if isinstance(source, Imported)]


def _as_global(binding: Binding, earlier: Binding | None, facts: syntax_facts.Facts) -> Binding:
    """Return a top-level binding as the rest of the file sees it."""
    if syntax_facts.is_volatile(binding.name, binding.value, facts):
        return replace(binding, value=UNKNOWN)
    if earlier and binding.name != STAR and (earlier.rebound or not same(earlier.value, binding.value)):
        return replace(binding, rebound=True)
    return binding
