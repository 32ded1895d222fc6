"""Fixtures with the cursor marked as `$0`."""

from ir_parser import analyze
from support.marked import unmarked
from support.suites import IMPORTS, wrap


def program(body, style="tirx"):
    """A style of None adds the imports alone."""
    return wrap(body, style) if style else IMPORTS + body


def at_cursor(body, style="tirx", **options):
    source, position, _ = unmarked(program(body, style))
    analysis = analyze(source, **options)
    assert analysis.failures == ()
    return analysis, position
