"""The result of analysing one version of a document."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ir_parser.diagnostics.model import Diagnostic, Location, Severity
from ir_parser.ir.node import Node
from ir_parser.ir.paths.object_path import ObjectPath
from ir_parser.ir.span import Span
from ir_parser.script import rules
from ir_parser.script.describe import describe, remarked
from ir_parser.script.examples.values import ExampleSet, lines_of
from ir_parser.script.incremental.units import Failure, Flattened, Occurrence, findings_of, moved
from ir_parser.script.run import Run
from ir_parser.script.values import Description, Unknown
from ir_parser.syntax.pauses import cancellable
from ir_parser.syntax.text import Encoding, Position, Range, Text
from ir_parser.syntax.tree import Tree
from ir_parser.workspace.deep.follow_edits import follow_edits
from ir_parser.workspace.deep.tier import DeepCache, DeepResult, run_deep_tier
from ir_parser.workspace.directives import Directives
from ir_parser.workspace.examples import ExampleRun, ExampleRunner
from ir_parser.workspace.index.name_index import NameIndex, function_of
from ir_parser.workspace.language import index_host_code
from ir_parser.workspace.positions import locate, to_diagnostics
from ir_parser.workspace.scripts import PathIndex, Script, definition_at, placed
from ir_parser.workspace.status.model import ScriptStatus
from ir_parser.workspace.status.unread import has_broken_import, to_diagnostic, unread_scripts

if TYPE_CHECKING:
    from ir_parser.workspace.index.scope_index import ScopeIndex
    from ir_parser.workspace.language import HostIndex


class Symbol(NamedTuple):
    """A name in a script, and what it means there."""

    range: Range
    description: Description
    definition: Location | None
    call: Location | None
    """The call that gave the name its value, inside a macro."""
    examples: ExampleSet
    """The example values that the description rests on."""


class Analysis:
    """Holds what is known of one text.

    Once its workspace analyses the document again, any further analysis raises `OutdatedAnalysis`.
    """

    def __init__(
        self,
        run: Run,
        severities: Mapping[str, Severity | None],
        deep: DeepCache,
        embedded: Sequence[Analysis] = (),
        host: Run | None = None,
    ) -> None:
        self._embedded = embedded
        """The analyses of the scripts in strings. Their texts have them at the same positions."""
        self._run = run
        self._host = host
        self._deep_cache = deep
        self._deep: DeepResult | None = None
        self._severities = severities
        self._tree = run.document.tree

    def mark_outdated(self) -> None:
        self._run.is_outdated = True

    @property
    def _records(self) -> Flattened:
        self._run.require_current()
        return self._run.flattened

    @property
    def tree(self) -> Tree:
        return self._tree

    @property
    def text(self) -> Text:
        return self._tree.text

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Every mistake in the text's scripts, in order of position. This runs the deep tier if need be."""
        self.run_deep_tier()
        return self.diagnostics_so_far

    @property
    def diagnostics_so_far(self) -> tuple[Diagnostic, ...]:
        """The diagnostics that need no deep work. Until that is done, the earlier deep ones are included."""
        inner = [item for analysis in self._embedded for item in analysis.diagnostics_so_far]
        own = self._own_diagnostics()
        return tuple(sorted((*own, *inner), key=lambda item: item.range)) if inner else own

    def _own_diagnostics(self) -> tuple[Diagnostic, ...]:
        found = self._found
        if found is None:
            return ()
        if not self.is_complete and (shown := self._deep_cache.shown) and shown[1]:
            moved = list(follow_edits(shown[1], shown[0], self.text))
            self._deep_cache.shown = self.text, moved
            taken = {(item.code, item.range) for item in found}
            found = [*found, *(item for item in moved if (item.code, item.range) not in taken)]
        return self._directives.shown(found, self._severities)

    @property
    def is_complete(self) -> bool:
        """Whether the deep tier has run."""
        return self._deep is not None

    def run_deep_tier(self, cancelled: Callable[[], bool] = lambda: False) -> None:
        """Run the deep tier, unless it has run. Raise `Cancelled` once `cancelled()` is true."""
        if self.is_complete:
            return
        self._run.require_current()
        for analysis in self._embedded:
            analysis.run_deep_tier(cancelled)
        before = self._found or []
        # A runner that is paused or cancelled has half-filled caches, so nothing else may use it.
        examples = ExampleRunner(self._run, self._directives, self._deep_cache.examples)
        with cancellable(cancelled):
            deep = run_deep_tier(self._run, examples, self._deep_cache)
        self._examples = examples
        if any(record.findings for record, _ in deep.added):
            self._found = self._place(self._records + deep.added)
        known = set(before)
        self._deep_cache.shown = self.text, [item for item in self._found or () if item not in known]
        self._deep = deep

    @cached_property
    def statuses(self) -> list[ScriptStatus]:
        """Whether each script was checked in full, in order. This runs the deep tier if need be."""
        return self._statuses(finds_needs=True)

    @property
    def brief_statuses(self) -> list[ScriptStatus]:
        """The statuses, without those `needs` that take another parse to find. This is not public."""
        return self._statuses(finds_needs=False)

    def _statuses(self, *, finds_needs: bool) -> list[ScriptStatus]:
        from ir_parser.workspace.status.partly import read_scripts

        self.run_deep_tier()
        assert self._deep
        runner = self._examples if finds_needs else None
        read = read_scripts(self._run, runner, self._records + self._deep.added, self._deep.built)
        inner = (
            status for analysis in self._embedded for status in analysis._statuses(finds_needs=finds_needs)
        )
        return sorted((*read, *self._unread, *inner), key=lambda status: status.range)

    @cached_property
    def _unread(self) -> list[ScriptStatus]:
        return unread_scripts(self._run)

    def embedded_at(self, line: int) -> Analysis:
        """Return the analysis of the script that a string holds at a line, or else this analysis."""
        return next((analysis for analysis in self._embedded if analysis.script_at(line)), self)

    @cached_property
    def _found(self) -> list[Diagnostic] | None:
        """The diagnostics of the tiers that have run, before settings apply. None if nothing is ours."""
        has_old_host_code = any(record.key is None and record.findings for record, _ in self._records)
        return self._place(self._records) if self._has_script or self._host or has_old_host_code else None

    @cached_property
    def _has_script(self) -> bool:
        has_script = any(record.has_script for record, _ in self._records) or self._unread or self._embedded
        return bool(has_script or has_broken_import(self._run))

    def _place(self, records: Flattened) -> list[Diagnostic]:
        # The one fix for an unread script removes colour codes, each of which is a syntax error.
        syntax = () if any(status.fix for status in self._unread) else self._tree.problems
        # In host code alone, mistakes of syntax are left to Python's own tools.
        syntax = syntax if self._has_script else ()
        records = [*records, *(self._host.flattened if self._host else ())]
        problems = ((item, rules.LIMIT if item.is_limit else rules.SYNTAX) for item in syntax)
        return [
            *map(to_diagnostic, self._unread),
            *(Diagnostic(rule.code, rule.severity, item.message, item.range) for item, rule in problems),
            *to_diagnostics(
                self._run, findings_of(records), self._directives, lambda span: self._paths.of_span(span)
            ),
        ]

    def at_user_levels(self, found: Sequence[Diagnostic]) -> list[Diagnostic]:
        """Apply the `rules` setting and the `ignore` comments to diagnostics from elsewhere."""
        shown = self._directives.shown(found, self._severities)
        return [item for item in shown if item.code != rules.BAD_DIRECTIVE.code]

    @property
    def failures(self) -> tuple[Failure, ...]:
        """The internal errors so far. Each left one function without diagnostics."""
        records = (*self._run.records, *(record for record, _ in (self._deep.added if self._deep else ())))
        records += tuple(self._host.records if self._host else ())
        inner = (failure for analysis in self._embedded for failure in analysis.failures)
        return (*(record.failure for record in records if record.failure), *inner)

    @property
    def imports(self) -> Mapping[Path, Text]:
        """The other files that were read."""
        own = self._run.document.globals
        return {
            file.path: tree.text for file, tree in self._run.files.items() if file.path and file is not own
        }

    @property
    def scripts(self) -> list[Node]:
        """The IR of each module and free-standing function."""
        return [script for record, _ in self._records for script in record.scripts]

    def find_scripts(self, name: str | None = None) -> list[Script]:
        """Return every module and free-standing function, or those whose dotted name ends with `name`.

        A name that none of them has may pick a function of a module.
        """
        if name is None:
            return list(self._placed)
        members = [function for script in self._placed for function in script.functions]
        for group in (self._placed, members):
            exact = [script for script in group if script.name == name]
            if found := exact or [script for script in group if script.name.endswith(f".{name}")]:
                return found
        return []

    def script_at(self, line: int) -> Script | None:
        """Return the module or free-standing function at a line, which may be a decorator's."""
        return next(
            (item for item in self._placed if item.range.start.line <= line <= item.range.end.line), None
        )

    @property
    def script_ranges(self) -> list[Range]:
        """The parts of the text that are TVMScript, macros included, in order. None lies within another."""
        names = (span for record, _ in self._records for span in record.decorated)
        outermost: list[Range] = []
        for whole in sorted(found[1] for span in names if (found := definition_at(self._run, span))):
            if not outermost or outermost[-1].end <= whole.start:
                outermost.append(whole)
        return outermost

    @property
    def profile(self) -> str:
        """The name of the release whose rules were applied."""
        return self._run.language.release

    def top_level_lines(self, line: int) -> range:
        """Return the lines of the top-level statement that holds a line."""
        chunk = self._tree.chunk_at(line)
        first = chunk.first_lineno + (self._tree.shift(chunk) or 0) if chunk else 0
        return range(first, first + len(chunk.lines) if chunk else 0)

    def path_at(self, position: Position) -> ObjectPath | None:
        """Return the path of the smallest node that is written at a position in a script's function."""
        self._run.require_current()
        return self._paths.of_position(position)

    @cached_property
    def names(self) -> NameIndex:
        """What each name in the scripts refers to. This serves the editor's features, and is not public."""
        return NameIndex(self._run, self._records)

    @cached_property
    def scopes(self) -> ScopeIndex:
        """What is visible and defined at each position. This serves help with typing, and is not public."""
        from ir_parser.workspace.index.scope_index import ScopeIndex

        return ScopeIndex(self._run, [record for record, _ in self._records])

    @cached_property
    def host(self) -> HostIndex:
        """What is known of the Python that schedules, builds or calls the scripts."""
        return index_host_code(self._tree, self._host, self.scripts, partial(locate, self._run))

    @property
    def uses_scripts(self) -> bool:
        """Whether any host code was followed. If not, `host` knows only the names of blocks."""
        return self._host is not None

    @cached_property
    def _placed(self) -> list[Script]:
        return sorted(placed(self._run, self.scripts), key=lambda script: script.range)

    @cached_property
    def _paths(self) -> PathIndex:
        # A library's own nodes are not modelled, so a path would not be the one that it prints.
        return PathIndex(self._run, [] if self._run.language.libraries else self.scripts)

    @property
    def analysed(self) -> list[str]:
        """The functions and top-level statements that the cache could not supply."""
        return self._run.analysed + (self._host.analysed if self._host else [])

    @cached_property
    def _directives(self) -> Directives:
        return Directives(self._tree)

    def symbol_at(self, position: Position) -> Symbol | None:
        """Return the name at or just before a position in a script."""
        candidates = sorted(self._occurrences_at(position), key=_preference)
        place = locate(self._run, candidates[0].span) if candidates else None
        if place is None:
            return None
        best = candidates[0]
        definition = next(filter(None, map(_definition, candidates)), None)
        call = best.span.origin.call
        return Symbol(
            place.range,
            remarked(describe(self._run.language, best.value), best.remark),
            definition and locate(self._run, definition),
            call and locate(self._run, call),
            {},
        )

    def example_at(self, position: Position) -> Symbol | None:
        """Return the name at a position as it is with example values. This parses its statement again."""
        self._run.require_current()
        chunk = self._tree.chunk_at(position.line)
        if chunk is None:
            return None
        run, used = self._examples.for_hover(chunk, position.line)
        symbol = Analysis(run, {}, self._deep_cache).symbol_at(position) if used else None
        return symbol._replace(examples=used) if symbol else None

    def example_runs(self, line: int) -> list[ExampleRun]:
        """Return each choice of example values for the factory at a line, or none if it is in no factory."""
        runs = self._examples.runs_at(line)
        # The best run may take the branch that defines another script.
        if (
            runs[1:]
            and self.script_at(line)
            and not self._builds(runs[0], line)
            and self._builds(runs[1], line)
        ):
            runs[:2] = runs[1], runs[0]
        return runs

    def _builds(self, run: ExampleRun, line: int) -> bool:
        return any(line in lines_of(self._tree, script.span.origin.fragment) for script in run.scripts)

    def stated_values(self, line: int) -> dict[str, object]:
        """Return the values that `let` comments state for a line."""
        return {name: example.value for name, example in self._directives.examples_at(line).items()}

    def position_of(self, span: Span) -> Position | None:
        """Return where a span starts, if that is in this document."""
        location = locate(self._run, span)
        return location.range.start if location and location.path is None else None

    @cached_property
    def _examples(self) -> ExampleRunner:
        return ExampleRunner(self._run, self._directives, self._deep_cache.examples)

    def _occurrences_at(self, position: Position) -> Iterator[Occurrence]:
        column = self.text.units(position, Encoding.UTF8)
        self._run.require_current()
        chunk = self._tree.chunk_at(position.line)
        for fragment, _ in chunk.walk(0) if chunk else ():
            lineno = position.line - (self._tree.shift(fragment) or 0)
            if not fragment.line(lineno):
                continue
            for record, moves in self._records:
                for node, occurrence in record.occurrences.get(fragment, {}).items():
                    if node.lineno == lineno and node.col_offset <= column <= (node.end_col_offset or 0):
                        definition = occurrence.definition and moved(occurrence.definition, moves)
                        yield occurrence._replace(definition=definition)


def _preference(occurrence: Occurrence) -> tuple[bool, bool]:
    """Prefer what holds for every caller of a macro, unless that is nothing."""
    return isinstance(occurrence.value, Unknown), occurrence.span.origin.call is not None


def _definition(occurrence: Occurrence) -> Span | None:
    function = function_of(occurrence.value)
    return occurrence.definition or (function.span if function else None)
