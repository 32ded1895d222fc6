"""Finds the arguments of builtins that the IR does not hold, which a comparison of scripts must allow for."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping

from ir_parser.diagnostics.model import Severity
from ir_parser.ir.omission import Omission
from ir_parser.script.parser import Parser
from ir_parser.script.state import ParseState
from ir_parser.script.values import Unknown

LostArguments = Callable[[str, Mapping[str, object]], Collection[str | None] | None]
RULES: list[LostArguments] = []
"""Each dialect adds a rule that names the arguments of a call which its IR drops, or None for all."""


class _Compacted(Omission):
    """An omission that `dropped` has already processed. A replayed statement yields these."""

    __slots__ = ()


def omissions_of(parser: Parser) -> tuple[Omission, ...]:
    """Return the parts of the function just parsed that its IR does not hold."""
    errors = [finding for finding in parser.unit.record.findings if finding.rule.severity is Severity.ERROR]
    problem = "has an error, so TVM builds no IR to compare"
    gaps = [Omission(finding.span, problem, is_mistake=True) for finding in errors[:1]]
    if fragment_damage := parser.origin.fragment.damaged:
        gaps.append(Omission(parser.line(min(fragment_damage)), "has a syntax error", is_mistake=True))
    return (*gaps, *dropped(parser.omissions))


def compact_omissions(parser: ParseState, escaped: int, omitted: int) -> None:
    """Reduce the omissions that a step recorded, so that each replay need not do it again."""
    parser.omissions[omitted:] = dropped(parser.omissions[omitted:])


def dropped(calls: Iterable[Omission]) -> list[Omission]:
    """Return the gaps, and for each call the arguments that no node holds."""
    kept: list[Omission] = []
    for call in calls:
        if type(call) is _Compacted:
            kept.append(call)
            continue
        arguments = None if call.arguments is None else _unheld(call.what, call.arguments)
        if arguments is not None or call.is_gap:
            kept.append(_Compacted(*call._replace(arguments=arguments)))
    return kept


def _unheld(builtin: str, arguments: Mapping[str, object]) -> Mapping[str, object] | None:
    """Find the arguments that no node holds. An Unknown one counts, as a default may have replaced it."""
    lost = next((names for rule in RULES if (names := rule(builtin, arguments)) is not None), None)
    if lost is None:
        return arguments
    found = {
        name: value
        for name, value in arguments.items()
        if (name in lost and value is not None) or (_is_unknown(value) and name != "name")
    }
    return found or None


def _is_unknown(value: object) -> bool:
    return any(isinstance(item, Unknown) for item in (value if isinstance(value, list) else (value,)))
