"""Variables that are never read, and assignments that make one by accident."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ir_parser.checks.effects.history import History
from ir_parser.checks.tir import rules
from ir_parser.diagnostics.findings import Finding
from ir_parser.ir.accesses import Referenced
from ir_parser.ir.expr import Buffer, Var
from ir_parser.ir.kinds import NameKind

_ASSIGNED = (NameKind.BINDING, NameKind.PARAMETER)
_ASSIGNMENT = re.compile(r"\s*(\w+)(\[.*\])?\s*(:|=(?!=))")
_COMMENT = re.compile(r"#[^\"']*$")
_WORD = re.compile(r"\w+")


def lost_assignments(history: History) -> Iterator[Finding]:
    for scalar, uses in history.buffers.items():
        hidden = scalar.hides
        if hidden is None or hidden.role.kind not in _ASSIGNED or scalar in history.function.escaped:
            continue
        first = next((access for access in uses.accesses if access.value), uses.accesses[0])
        outer = history.definitions.get(hidden)
        in_loop = len(first.scope.loops) > (len(outer.reader.scope.loops) if outer else 0)
        accumulates = in_loop and first.value and hidden in Referenced([first.value]).uses
        if (accumulates and outer) or scalar not in history.summary.uses:
            advice = "declare it without `T.let`" if outer else "copy it to a scalar first"
            message = (
                f"`{hidden.name}` cannot be changed, so this makes a new scalar that ends with its "
                f"{'iteration' if in_loop else 'branch'}; {advice}"
            )
            yield Finding(rules.LOST_ASSIGNMENT, message, scalar.span, ((hidden.span, "bound here"),))


def unused(history: History) -> Iterator[Finding]:
    summary, escaped = history.summary, history.function.escaped
    for subject in [subject for subject in history.definitions if subject not in summary.uses]:
        uses = history.buffers.get(subject) if isinstance(subject, Buffer) else None
        # What is stored through a view may be read through another.
        is_view = uses and history.definitions[subject].value
        if not (subject in escaped or is_view or getattr(subject, "hides", None)) and _is_only_assigned(
            subject
        ):
            verb = "read" if uses and uses.accesses[-1].span != subject.span else "used"
            yield Finding(rules.UNUSED_VARIABLE, f"`{subject.name}` is never {verb}", subject.span)


def _is_only_assigned(subject: Var | Buffer) -> bool:
    """Whether the text never reads a name. It may do so where the IR does not, as in a dead branch."""
    span, name = subject.span, subject.name
    if not name or name.startswith("_") or span.origin.call or span.text(len(name)) != name:
        return False
    for line in _lines_with(name, span.origin.fragment.source):
        target = _ASSIGNMENT.match(line)
        rest = line[target.end(1) :] if target and target[1] == name else line
        if name in _WORD.findall(_COMMENT.sub("", rest)):
            return False
    return True


def _lines_with(text: str, source: str) -> Iterator[str]:
    end = 0
    while (at := source.find(text, end)) >= 0:
        start = source.rfind("\n", 0, at) + 1
        end = source.find("\n", at) + 1 or len(source)
        yield from source[start:end].split("\r")
