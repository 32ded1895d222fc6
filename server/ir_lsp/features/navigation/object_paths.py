"""Following object paths: for a request, from a comment or string, and as a search."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ir_parser import Analysis, Located, ObjectPath, Position, Script
from ir_parser.queries.ir import IRModule, mentions

_DEFAULT_NAME = "main"
"""A schedule gives this name to its function, and a module to one without a `global_symbol`."""
_BRIEF = 100
"""The most characters of a path that a hover shows."""


class Match(NamedTuple):
    script: Script
    located: Located


def _wrapped_name(script: Script, path: ObjectPath) -> str | None:
    """Return the name that a path gives to a bare function, in the module that TVM has wrapped round it."""
    if isinstance(script.root, IRModule) or len(path) < 3 or path.steps[1].key != "functions":
        return None
    key = path.steps[2].key
    return str(getattr(key, "name", key))


def _own_names(script: Script) -> tuple[object, ...]:
    return getattr(script.root, "name", None), getattr(script.root, "attrs", {}).get("global_symbol")


def from_root(script: Script, path: ObjectPath) -> ObjectPath:
    """Return a path without the steps through a module that TVM has wrapped round this function."""
    is_wrapped = (name := _wrapped_name(script, path)) and name in (*_own_names(script), _DEFAULT_NAME)
    return ObjectPath().extended(path.steps[3:]) if is_wrapped else path


def follow(script: Script, path: ObjectPath) -> Match | None:
    try:
        return Match(script, script.locate(from_root(script, path)))
    except LookupError:
        return None


def roots_for(script: Script, path: ObjectPath) -> tuple[Script, ...]:
    """Return the roots to try. A path that starts at a function may start at any in a module."""
    starts_at_function = len(path) > 1 and path.steps[1].key not in ("functions", "attrs", "global_infos")
    return script.functions if isinstance(script.root, IRModule) and starts_at_function else (script,)


def matches(scripts: Iterable[Script], path: ObjectPath) -> list[Match]:
    """Return the scripts in which a path resolves. Prefer those where its first step has a source."""
    found = [match for script in scripts for root in roots_for(script, path) if (match := follow(root, path))]
    found = [match for match in found if len(match.located.reached) > 1] or found
    # Any bare function may be a wrapper's `main`, so those that really have the name come first.
    named = [
        match for match in found if _wrapped_name(match.script, path) in (None, *_own_names(match.script))
    ]
    return named or found


def locate_path(analysis: Analysis, position: Position, path: ObjectPath) -> Located | None:
    """Follow a path from the script at a position."""
    script = analysis.script_at(position.line)
    if script is None:
        return None
    roots = roots_for(script, path)
    around = [root for root in roots if root.range.start.line <= position.line <= root.range.end.line]
    found = matches(around or roots, path)
    return found[0].located if len(found) == 1 else None


def mentioned_at(analysis: Analysis, position: Position) -> list[Match]:
    """Follow the path that is written under the cursor, in the nearest scripts where it resolves."""
    written = mentions(analysis.text.line(position.line))
    path = next((path for path, start, end in written if start <= position.column <= end), None)
    if path is None:
        return []
    own, scripts = analysis.script_at(position.line), analysis.find_scripts()
    host = analysis.top_level_lines(position.line)
    neighbours = [script for script in scripts if script.range.start.line in host]
    groups = ([own] if own else [], neighbours, scripts)
    return next(filter(None, (matches(group, path) for group in groups)), [])


def queried(query: str) -> ObjectPath | None:
    """Return the path in a search for symbols. Its `<root>` may be left out."""
    query = query.strip()
    found = mentions(f"<root>{query}" if query.startswith(".") else query)
    return found[0].path if found else None


def brief(path: ObjectPath) -> str:
    """Return a path whole, or its ends if it is long."""
    steps = [str(step) for step in path.steps]
    if sum(map(len, steps)) <= _BRIEF:
        return "".join(steps)
    head = steps[: 3 if steps[1] == ".functions" else 1]
    tail = steps[len(head) :]
    while len(tail) > 2 and (sum(map(len, head + tail)) > _BRIEF or tail[0].startswith("[")):
        del tail[0]
    return "".join((*head, "...", "".join(tail).removeprefix(".")))
