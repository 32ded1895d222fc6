"""Giving cached findings their place in the current text, and reporting each mistake once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from ir_parser.diagnostics.findings import Finding, LastLine, Message, Note, NoteKind, PendingFix
from ir_parser.diagnostics.model import Diagnostic, Edit, Fix, Location, Related, Severity
from ir_parser.ir.paths.object_path import ObjectPath
from ir_parser.ir.span import Reach, Span
from ir_parser.script.run import Run
from ir_parser.script.skips import SKIPPED
from ir_parser.syntax.text import Encoding, Range
from ir_parser.workspace.directives import Directives
from ir_parser.workspace.fixes import migration_edits, respelling

_MOST_RELATED = 12


def locate(run: Run, span: Span) -> Location | None:
    """Return where a span now is, or None if its text is gone."""
    run.require_current()
    node = span.node
    for file, tree in run.files.items():
        shift = tree.shift(span.origin.fragment)
        if shift is not None:
            start = tree.text.position(node.lineno + shift, node.col_offset, Encoding.UTF8)
            end = tree.text.position(span.last_line + shift, node.end_col_offset or 0, Encoding.UTF8)
            return Location(Range(start, end), None if file is run.document.globals else file.path)
    return None


def _calls(span: Span) -> list[Span]:
    """Return the span and the calls that led to it, innermost first."""
    chain = [span]
    while call := chain[-1].origin.call:
        chain.append(call)
    return chain


def to_diagnostics(
    run: Run,
    findings: Iterable[Finding],
    directives: Directives,
    path_of: Callable[[Span], ObjectPath | None],
) -> list[Diagnostic]:
    """Give findings their positions. One in an expansion shows at the call, unless shown further in."""
    shown: dict[Hashable, Diagnostic] = {}
    whole_file: list[Hashable] = []
    mistakes = (finding for finding in findings if finding.rule is not SKIPPED)
    for finding in sorted(mistakes, key=lambda finding: len(_calls(finding.span))):
        chain = _calls(finding.span)
        locations = [locate(run, span) for span in chain]
        keys = [(finding.rule, locations[0], location) for location in locations]
        diagnostic = _diagnostic(run, finding, chain, locations[-1])
        key = next((key for key in keys if key in shown), keys[-1])
        if diagnostic and key not in shown:
            shown[key] = replace(diagnostic, object_path=path_of(finding.span))
            whole_file += [key] if diagnostic.fix and finding.fix and finding.fix.whole_file else []
        elif diagnostic and diagnostic.severity is Severity.ERROR is not shown[key].severity:
            # A call reaches what the body alone left in doubt.
            shown[key] = replace(shown[key], severity=Severity.ERROR, message=_text(run, finding.message))
    if whole_file:
        edits = migration_edits(item for item in shown.values() if not directives.ignores(item))
        for each in whole_file:
            if fix := shown[each].fix:
                shown[each] = replace(shown[each], fix=Fix(fix.title, edits, whole_file=True))
    return list(shown.values())


def _fix(run: Run, fix: PendingFix) -> Fix | None:
    edits = []
    for span, text in fix.replacements:
        where = locate(run, span)
        if where is None or where.path or span.damaged:
            return None
        is_crlf = run.document.tree.text.lines[0].endswith("\r\n")
        edits.append(Edit(where.range, text.replace("\n", "\r\n") if is_crlf else text))
    return Fix(fix.title, tuple(sorted(edits, key=lambda edit: edit.range)))


def _diagnostic(run: Run, finding: Finding, chain: list[Span], where: Location | None) -> Diagnostic | None:
    if where is None or where.path or chain[-1].damaged:
        return None
    message, severity = _text(run, finding.message), finding.rule.severity
    notes: list[Note] = [(span, f"in `{span.origin.callee}`") for span in chain[:-1]]
    if len(chain) > 1:
        message = f"in `{chain[-2].origin.callee}`: {message}"
    if finding.span.origin.reach is Reach.MAYBE and severity is Severity.ERROR:
        message, severity = f"{message} (an error if this branch is taken)", Severity.WARNING
    located = [
        (location, note)
        for span, note in (*notes, *finding.related)
        if (location := locate(run, span)) and location != where
    ]
    related = tuple(Related(location, str(note)) for location, note in located)
    fix = _fix(run, finding.fix) if finding.fix else None
    # A migration's fix is applied unseen, so it must be no guess.
    if fix is None and len(chain) == 1 and not finding.rule.migration and finding.suggestion:
        uses = (
            location.range for location, note in located if note is NoteKind.ALSO_USED and not location.path
        )
        fix = respelling(run.document.tree.text, finding.suggestion, where.range, *uses)
    rule, related = finding.rule, related[:_MOST_RELATED]
    return Diagnostic(rule.code, severity, message, where.range, related, fix, faded=rule.faded)


def _text(run: Run, message: Message) -> str:
    if isinstance(message, str):
        return message
    parts = []
    for part in message:
        if isinstance(part, LastLine):
            location = locate(run, part.span)
            parts.append(str(location.range.end.line + 1) if location else "?")
        else:
            parts.append(str(part))
    return "".join(parts)
