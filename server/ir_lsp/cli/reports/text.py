"""The default output: each diagnostic over its source line, then a summary."""

import sys

from ir_lsp.cli.results import Excerpt, Results, ScriptResult
from ir_lsp.cli.terminal import columns, harmless, paint, tolerate_any_character
from ir_parser.queries.basics import Coverage, Range, Severity, count

# Of a longer line, such as a generated one, this many characters are shown before, in and after the range.
_LONGEST_PART = 120

_NOUNS = {
    Severity.ERROR: "error",
    Severity.WARNING: "warning",
    Severity.INFORMATION: "information message",
    Severity.HINT: "hint",
}
_COVERAGE = {Coverage.CHECKED: "checked", Coverage.PARTLY: "partly checked", Coverage.UNREAD: "unread"}


def report(results: Results) -> None:
    tolerate_any_character()
    for mistake in results.mistakes:
        style = mistake.severity.value
        print(f"{_paint(f'{style}[{mistake.code}]', style)}: {_paint(harmless(mistake.message), 'strong')}")
        print(_snippet(mistake.place, style))
        for place, message in mistake.related:
            print(f"{_paint('note', 'note')}: {harmless(message)}")
            print(_snippet(place, "note"))
        if mistake.fix and mistake.fix.migrates:
            print(f"{_paint('fix', 'note')}: {harmless(mistake.fix.title)} (`--fix` applies it)")
        print()
    for script in results.scripts if results.is_verbose else ():
        if script.coverage is not Coverage.CHECKED:
            _print_status(script)
    if text := summary(results):
        print(text)


def _print_status(script: ScriptResult) -> None:
    name = f" `{script.name}`" if script.name else ""
    print(f"{harmless(str(script.place))}: {_paint(_COVERAGE[script.coverage], 'note')}{harmless(name)}")
    for place, message in script.reasons:
        print(harmless(f"  line {place.range.start.line + 1}: {message}"))
    if script.needs:
        values = ", ".join(f"{name}=..." for name in script.needs)
        print(harmless(f"  to check more, fill in `# ir-lsp: let {values}` and put it in the function"))
    print()


def summary(results: Results) -> str:
    severities = results.severities
    found = [count(n, noun) for severity, noun in _NOUNS.items() if (n := severities[severity])]
    is_all_read = not (results.coverage[Coverage.UNREAD] or results.problems)
    verdict = ", ".join(found) or ("no errors" if is_all_read else "nothing found in what was read")
    sentences = [f"Checked {count(results.files, 'file')}: {verdict}."]
    if results.compilations is not None:
        verdicts = (
            harmless(str(item["message"])) for item in results.compilations if item["accepted"] is not None
        )
        advice = ["`--show log` prints the compiler's full text."] * bool(severities[Severity.ERROR])
        return "\n".join((*verdicts, *advice))
    if results.migrated:
        sentences.insert(0, f"Migrated {count(len(results.migrated), 'file')}.")
    if results.problems:
        paths = count(len({problem.path for problem in results.problems}), "path")
        sentences.insert(0, f"Incomplete: {paths} could not be checked in full.")
    if results.hidden_hints:
        sentences.append(f"`--hints` shows {count(results.hidden_hints, 'hint')}.")
    return _script_counts(results) + " ".join(sentences)


def _script_counts(results: Results) -> str:
    """Return the line that says how much was checked. MLIR files have no scripts, and need none."""
    coverage = results.coverage
    if not coverage:
        return "No script was found.\n" if results.python_files else ""
    counts = ", ".join(f"{coverage[each]:,} {words}" for each, words in _COVERAGE.items() if coverage[each])
    has_more = coverage[Coverage.PARTLY] and not results.is_verbose
    return f"Scripts: {counts}.{' `--verbose` says what was skipped.' if has_more else ''}\n"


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
