"""Variables that are never read, and assignments that make one by accident."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ir_parser.checks.bugs import rules
from ir_parser.checks.effects.history import History
from ir_parser.checks.effects.summary import Mentions
from ir_parser.ir.expr import Buffer, Var
from ir_parser.script.findings import Finding

_ASSIGNED = ("binding", "parameter")


def lost_assignments(history: History) -> Iterator[Finding]:
    for scalar, life in history.lives.items():
        hidden, first = scalar.hides, life.accesses[0]
        if hidden is None or hidden.role.kind not in _ASSIGNED or scalar in history.function.escaped:
            continue
        first = next((access for access in life.accesses if access.value), first)
        outer = history.definitions.get(hidden)
        in_loop = len(first.scope.loops) > (len(outer.reader.scope.loops) if outer else 0)
        accumulates = in_loop and first.value and hidden in Mentions([first.value]).uses
        if (accumulates and outer) or scalar not in history.summary.uses:
            advice = "declare it without `T.let`" if outer else "copy it to a scalar first"
            message = (
                f"`{hidden.name}` cannot be changed, so this makes a new scalar that ends with its "
                f"{'iteration' if in_loop else 'branch'}; {advice}"
            )
            yield Finding(rules.LOST_ASSIGNMENT, message, scalar.span, ((hidden.span, "bound here"),))


def unused(history: History) -> Iterator[Finding]:
    uses, escaped = history.summary.uses, history.function.escaped
    for subject in [subject for subject in history.definitions if subject not in uses]:
        if subject in escaped or getattr(subject, "hides", None) or not _is_only_assigned(subject):
            continue
        verb = "read" if subject in history.summary.stores and _is_stored_again(subject, history) else "used"
        yield Finding(rules.UNUSED_VARIABLE, f"`{subject.name}` is never {verb}", subject.span)


def _is_stored_again(subject: Var | Buffer, history: History) -> bool:
    life = history.lives.get(subject) if isinstance(subject, Buffer) else None
    return bool(life and life.accesses[-1].span != subject.span)


def _is_only_assigned(subject: Var | Buffer) -> bool:
    """The text may read a name that the IR does not: in an untaken branch, or for its shape."""
    span, name = subject.span, subject.name
    if not name or name.startswith("_") or span.origin.call or span.text(200) != name:
        return False
    source, at = span.origin.fragment.source, -1
    while (at := source.find(name, at + 1)) >= 0:
        before, rest = source[at - 1 : at], source[at + len(name) : at + len(name) + 200]
        if _WORD.match(before) or _WORD.match(rest):
            continue
        if (
            not _STORE.match(rest)
            or source[max(source.rfind("\n", 0, at), source.rfind("\r", 0, at)) + 1 : at].strip()
        ):
            return False
    return True


_WORD = re.compile(r"\w")
_STORE = re.compile(r"(\[.*\])?\s*(:|=(?!=))")
