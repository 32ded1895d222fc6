"""The default output: each diagnostic over its source line, then a summary."""

import sys

from ir_lsp.cli.results import Excerpt, Results
from ir_lsp.cli.terminal import columns, harmless, paint, tolerate_any_character
from ir_parser.queries.documents import RULES, Severity, count
from ir_parser.queries.syntax import Range

# Of a longer line, such as a generated one, this many characters are shown before, in and after the range.
_LONGEST_PART = 120

_NOUNS = {
    Severity.ERROR: "error",
    Severity.WARNING: "warning",
    Severity.INFORMATION: "information message",
    Severity.HINT: "hint",
}


def report(results: Results) -> None:
    tolerate_any_character()
    for mistake in results.mistakes:
        style = mistake.severity.value
        print(f"{_paint(f'{style}[{mistake.code}]', style)}: {_paint(harmless(mistake.message), 'strong')}")
        print(_snippet(mistake.place, style))
        for place, message in mistake.related:
            print(f"{_paint('note', 'note')}: {harmless(message)}")
            print(_snippet(place, "note"))
        if mistake.fix and RULES[mistake.code].migration:
            print(f"{_paint('fix', 'note')}: {harmless(mistake.fix.title)} (`--fix` applies it)")
        print()
    print(summary(results))


def summary(results: Results) -> str:
    severities = results.severities
    found = [count(n, noun) for severity, noun in _NOUNS.items() if (n := severities[severity])]
    sentences = [f"Checked {count(results.files, 'file')}: {', '.join(found) or 'no errors'}."]
    if results.migrated:
        sentences.insert(0, f"Migrated {count(len(results.migrated), 'file')}.")
    if results.problems:
        paths = count(len({problem.path for problem in results.problems}), "path")
        sentences.insert(0, f"Incomplete: {paths} could not be checked in full.")
    if results.hidden_hints:
        sentences.append(f"`--hints` shows {count(results.hidden_hints, 'hint')}.")
    return " ".join(sentences)


def report_after_diff(results: Results) -> None:
    """Print the summary of `--diff` to standard error, since standard output holds only the patch."""
    sys.stdout.flush()
    files, errors = count(len(results.migrated), "file"), count(results.severities[Severity.ERROR], "error")
    print(f"Would migrate {files}, and leave {errors}.", file=sys.stderr)


def _snippet(place: Excerpt, style: str) -> str:
    blank = " " * len(str(place.range.start.line + 1))
    return (
        f"{blank}{_paint('-->', 'margin')} {harmless(str(place))}\n{excerpt(place.line, place.range, style)}"
    )


def excerpt(line: str, span: Range, style: str) -> str:
    """Return the first line of a range, with carets under the range."""
    start, end = span
    stop = end.column if end.line == start.line else len(line)
    before, marked, after = line[: start.column], line[start.column : stop], line[stop:]
    if len(before) > _LONGEST_PART:
        before = "..." + before[-_LONGEST_PART:]
    marked, after = (p[:_LONGEST_PART] + "..." if len(p) > _LONGEST_PART else p for p in (marked, after))
    before, marked, after = map(harmless, (before, marked, after))

    number = str(start.line + 1)
    blank = " " * len(number)
    carets = " " * columns(before) + _paint("^" * max(columns(marked), 1), style)
    return "\n".join(
        (
            _paint(f"{blank} |", "margin"),
            f"{_paint(f'{number} |', 'margin')} {before}{marked}{after}".rstrip(),
            f"{_paint(f'{blank} |', 'margin')} {carets}",
        )
    )


def _paint(text: str, style: str) -> str:
    return paint(text, style, sys.stdout)
