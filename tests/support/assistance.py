"""Fixtures with the cursor marked as `$0`."""

from ir_parser import Position, analyze
from support.suites import IMPORTS, wrap

CURSOR = "$0"


def program(body, style="tirx"):
    """A style of None adds the imports alone."""
    return wrap(body, style) if style else IMPORTS + body


def split(marked):
    """Return the source without its mark, and the mark's position."""
    before, after = marked.split(CURSOR)
    return before + after, Position(before.count("\n"), len(before.rpartition("\n")[2]))


def at_cursor(body, style="tirx", **options):
    source, position = split(program(body, style))
    analysis = analyze(source, **options)
    assert analysis.failures == ()
    return analysis, position
