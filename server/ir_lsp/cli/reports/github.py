"""`--format github`: workflow commands, which GitHub Actions shows as annotations on the changed lines."""

from pathlib import Path

from ir_lsp.cli.files import display, in_checkout
from ir_lsp.cli.reports.text import summary
from ir_lsp.cli.results import Excerpt, Results
from ir_lsp.cli.terminal import harmless, tolerate_any_character
from ir_parser.queries.basics import Severity

_COMMANDS = {Severity.ERROR: "error", Severity.WARNING: "warning"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def report(results: Results) -> None:
    tolerate_any_character()
    for mistake in results.mistakes:
        place = mistake.place
        # The log shows the message alone, so that names the place too.
        lines = [f"{place}: {mistake.message}", *(f"{at}: note: {note}" for at, note in mistake.related)]
        properties = {**_position(place), "title": f"ir-lsp ({mistake.code})"}
        _annotate(_COMMANDS.get(mistake.severity, "notice"), place.path, properties, lines)
    for path, message, _ in results.problems:
        _annotate("error", path, {"title": "ir-lsp"}, [f"{display(path)}: {message}"])
    print(summary(results))


def _position(place: Excerpt) -> dict[str, object]:
    start, end = place.range
    if place.notebook:
        return {"line": place.notebook.file_line + 1}
    # GitHub takes columns only within one line.
    columns = {"col": start.column + 1, "endColumn": end.column + 1} if start.line == end.line else {}
    return {"line": start.line + 1, "endLine": end.line + 1, **columns}


def _annotate(command: str, path: Path, properties: dict[str, object], lines: list[str]) -> None:
    named = {"file": in_checkout(path) or path, **properties}
    written = ",".join(
        f"{key}={harmless(str(value)).translate(_IN_PROPERTY)}" for key, value in named.items()
    )
    message = "\n".join(map(harmless, lines)).translate(_IN_MESSAGE)
    print(f"::{command} {written}::{message}")
