"""The fixes on offer at a selection."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ir_lsp.features.assistance.inlay_hints import as_written
from ir_parser import Analysis, Position, Range
from ir_parser.queries.documents import RULES, Diagnostic, Edit, Fix, migrate, migration_edits, rules
from ir_parser.queries.packages import NEWEST, VERSIONS
from ir_parser.queries.syntax import Text, scan_line
from ir_parser.queries.values import guides

_LISTED_RULES = re.compile(r"ir-lsp:[ \t]*ignore\s*\[[^\]]*\w(?=[\s,]*\])")
_UNSILENCED = (rules.SYNTAX.code, rules.BAD_DIRECTIVE.code)


class CodeAction(NamedTuple):
    fix: Fix
    mended: Sequence[Diagnostic] = ()
    is_preferred: bool = False


def touching(diagnostics: Sequence[Diagnostic], selection: Range) -> list[Diagnostic]:
    return [
        item
        for item in diagnostics
        if item.range.start <= selection.end and selection.start <= item.range.end
    ]


def remedies(diagnostics: Sequence[Diagnostic]) -> list[CodeAction]:
    """Return each distinct fix of some diagnostics, with the diagnostics that it mends."""
    found: dict[Fix, list[Diagnostic]] = {}
    for diagnostic in diagnostics:
        if diagnostic.fix:
            found.setdefault(diagnostic.fix, []).append(diagnostic)
    return [CodeAction(fix, mended, is_preferred=True) for fix, mended in found.items()]


def migratable(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    return [item for item in diagnostics if item.fix and RULES[item.code].migration]


def line_migrations(analysis: Analysis, selected: Sequence[Diagnostic]) -> Iterator[CodeAction]:
    """Offer to migrate each line that has several old spellings."""
    for line in dict.fromkeys(item.range.start.line for item in migratable(selected)):
        mended = [item for item in migratable(analysis.diagnostics_so_far) if item.range.start.line == line]
        edits = migration_edits(mended)
        if all(item.fix and item.fix.edits != edits for item in mended):
            yield CodeAction(Fix("Migrate this line", edits), mended)


def is_outdated(analysis: Analysis) -> bool:
    """Whether a file has scripts, and is checked as an older TVM than `--fix` writes."""
    return bool(analysis.script_ranges) and analysis.profile in VERSIONS[: VERSIONS.index(NEWEST)]


def file_migration(old: Text, analyze: Callable[[Text], Analysis]) -> tuple[Edit, ...] | str:
    """Return what `ir-lsp check --fix` would change, or why it would change nothing."""
    migration = migrate(old, analyze)
    if migration.refusal:
        return migration.refusal
    new, edits = migration.analysis.text, []
    for tag, first, stop, *replacing in difflib.SequenceMatcher(None, old.lines, new.lines).get_opcodes():
        written = "".join(new.lines[slice(*replacing)])
        if tag == "replace":
            # Short of the line's end, so that an edit stays within a notebook's cell.
            lines = Range(Position(first, 0), Position(stop - 1, len(old.line(stop - 1))))
            edits.append(Edit(lines, written.removesuffix("\n").removesuffix("\r")))
        elif tag != "equal":
            edits.append(Edit(Range(Position(first, 0), Position(stop, 0)), written))
    return tuple(edits)


def written_types(analysis: Analysis, selection: Range) -> Iterator[CodeAction]:
    """Offer to write out the type of each name, or of each function's result, that is selected."""
    for defined in analysis.scopes.definitions(range(selection.start.line, selection.end.line + 1)):
        (line, start), (_, end) = defined.name
        is_selected = defined.name.start <= selection.end and selection.start <= defined.end
        name = analysis.text.line(line)[start:end]
        is_sole_target = re.match(rf"\s*{re.escape(name)}\s*=(?!=)", defined.definition.statement)
        if (
            is_selected
            and (defined.is_result or is_sole_target)
            and (found := analysis.scopes.at(defined.end))
        ):
            for guide in guides(defined.token):
                if source := guide.annotation(found[1], defined.definition):
                    edit = Edit(Range(defined.end, defined.end), as_written(defined, source))
                    what = f"the result type of `{name}`" if defined.is_result else f"the type of `{name}`"
                    yield CodeAction(Fix(f"Write out {what}", (edit,)))


def silencers(text: Text, selected: Sequence[Diagnostic], comment: str = "#") -> Iterator[CodeAction]:
    """Offer to ignore each rule on the line that breaks it."""
    groups: dict[tuple[int, str], list[Diagnostic]] = {}
    for diagnostic in selected:
        groups.setdefault((diagnostic.range.start.line, diagnostic.code), []).append(diagnostic)
    for (number, code), silenced in groups.items():
        line = text.line(number)
        if code in _UNSILENCED or line.endswith("\\") or scan_line(line).quote:
            continue
        listed = _LISTED_RULES.search(line)
        at = Position(number, listed.end() if listed else len(line.rstrip()))
        edit = Edit(Range(at, at), f", {code}" if listed else f"  {comment} ir-lsp: ignore[{code}]")
        yield CodeAction(Fix(f"Ignore `{code}` on this line", (edit,)), silenced)
