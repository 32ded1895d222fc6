"""What the trial calls of one builtin allow us to say about all its calls."""

from __future__ import annotations

from typing import Any, NamedTuple

from .samples import NONSENSE, ProbeArgument

# For these kinds a ValueError or an assertion may object to the value, where another would do.
_VALUE_KINDS = ("str", "number", "sequence", "buffer", "region", "pointer")


class ProbeCall(NamedTuple):
    arguments: dict[str, ProbeArgument]
    type: str | None = None
    """A dtype, "pointer" or "statement"."""
    op: str | None = None
    error: Any = None
    """The class of the exception."""
    message: str = ""
    suspect: str | None = None
    """The parameter in which alone a failed call differs from one that worked."""


def result_record(successes: list[ProbeCall]) -> dict[str, Any] | None:
    record = _type_record(successes)
    ops = {trial.op for trial in successes}
    return {**record, "op": ops.pop()} if record and len(ops) == 1 and None not in ops else record


def rejected_kinds(trials: list[ProbeCall]) -> dict[str, list[str]]:
    """For each parameter, the kinds of argument that never worked and were always refused for their type."""
    refused: set[tuple[str, str]] = set()
    excused: set[tuple[str, str]] = set()
    for trial in trials:
        if trial.error is None:
            excused.update((name, sample.kind) for name, sample in trial.arguments.items())
        elif trial.suspect and trial.suspect.isidentifier():
            kind = trial.arguments[trial.suspect].kind
            (refused if _blames_type(trial, kind) else excused).add((trial.suspect, kind))
    kinds: dict[str, list[str]] = {}
    for name, kind in sorted(refused - excused):
        kinds.setdefault(name, []).append(kind)
    return kinds


def _blames_type(failure: ProbeCall, kind: str) -> bool:
    if kind == "str" and NONSENSE in failure.message:
        return False  # The string was looked up, so some other string may be found.
    if issubclass(failure.error, (TypeError, AttributeError)):
        return True
    return kind not in _VALUE_KINDS and issubclass(failure.error, RuntimeError)


def _type_record(successes: list[ProbeCall]) -> dict[str, Any] | None:
    types = {trial.type for trial in successes}
    if types in ({"pointer"}, {"statement"}):
        return {"kind": types.pop()}
    if types == {"untyped"}:
        return {"kind": "named", "parameter": "ty"}
    if len(types) == 1:
        return None if None in types else {"kind": "fixed", "dtype": types.pop()}
    names = dict.fromkeys(name for trial in successes for name in trial.arguments if name.isidentifier())
    for name in names:
        given = [(trial.arguments[name], trial.type) for trial in successes if name in trial.arguments]
        if _follows([(_named_type(sample.value), got) for sample, got in given if sample.kind == "str"]):
            return {"kind": "named", "parameter": name}
        if _follows([(sample.type, got) for sample, got in given if sample.type]):
            return {"kind": "like", "parameter": name}
    return None if types & {None, "pointer", "statement", "untyped"} else {"kind": "expression"}


def _follows(pairs: list[tuple[str, str | None]]) -> bool:
    return len(set(pairs)) > 1 and all(given == got for given, got in pairs)


def _named_type(text: str) -> str:
    return "pointer" if text == "handle" else text
