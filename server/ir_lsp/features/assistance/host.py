"""Completion in the host code that uses a script: the names in its strings, and the constants of a kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ir_parser import Analysis, Position, Range
from ir_parser.queries.syntax import Slot, read_cursor

_REST_OF_STRING = re.compile(r"[\w.]*")


class HostChoices(NamedTuple):
    range: Range
    labels: Sequence[str]
    noun: str = ""
    """What the strings name. It is empty for keywords."""


def host_choices(analysis: Analysis, position: Position) -> HostChoices | None:
    if not analysis.uses_scripts:
        return None
    strings, keywords = analysis.host.strings(position), analysis.host.keywords(position)
    if not (strings or keywords):
        return None
    cursor = read_cursor(analysis.text, position, analysis.top_level_lines(position.line).start)
    if cursor and cursor.quote and strings:
        rest = _REST_OF_STRING.match(analysis.text.line(position.line), position.column)
        end = Position(position.line, rest.end()) if rest else position
        return HostChoices(Range(cursor.start, end), strings.choices, strings.noun)
    is_keyword = cursor and cursor.slot is Slot.ARGUMENT and not cursor.quote and cursor.owner is None
    if cursor and is_keyword and cursor.brackets[-1].owner.endswith(".specialize"):
        return HostChoices(Range(cursor.start, position), [f"{name}=" for name in keywords])
    return None
