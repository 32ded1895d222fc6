"""`--format sarif`: SARIF 2.1.0, for code scanning."""

import json
import os
import re
from pathlib import Path
from urllib.parse import quote

from ir_lsp import __version__
from ir_lsp.cli.commands.explain import markdown, summary
from ir_lsp.cli.files import in_checkout
from ir_lsp.cli.results import Excerpt, FixExcerpt, Mistake, Results
from ir_parser.queries.documents import RULES, Rule, Severity

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning"}

_Json = dict[str, object]


def report(results: Results) -> None:
    codes = sorted({mistake.code for mistake in results.mistakes})
    driver = {"name": "ir-lsp", "version": __version__, "rules": [_rule(RULES[code]) for code in codes]}
    notifications = [
        {
            "level": "error",
            "message": _message(message),
            "locations": [{"physicalLocation": {"artifactLocation": _artifact(path)}}],
        }
        for path, message, _ in results.problems
    ]
    # GitHub drops all the results of a run that failed, so one unreadable file must not fail it.
    has_run = bool(results.files or not notifications)
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": has_run, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(mistake, codes.index(mistake.code)) for mistake in results.mistakes],
    }
    print(json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2))


def _rule(rule: Rule) -> _Json:
    return {
        "id": rule.code,
        "shortDescription": _message(summary(rule)),
        "fullDescription": _message(rule.explanation),
        "help": {**_message(rule.explanation), "markdown": _without_placeholders(markdown(rule))},
        "defaultConfiguration": {"level": _LEVELS.get(rule.severity, "note"), "enabled": rule.enabled},
    }


def _result(mistake: Mistake, rule_index: int) -> _Json:
    place = mistake.place
    cell = f"Cell {place.notebook.cell}, line {place.range.start.line + 1}: " if place.notebook else ""
    return {
        "ruleId": mistake.code,
        "ruleIndex": rule_index,
        "level": _LEVELS.get(mistake.severity, "note"),
        "message": _message(cell + mistake.message),
        "locations": [_location(place)],
        "relatedLocations": [
            {"id": number, **_location(at), "message": _message(note)}
            for number, (at, note) in enumerate(mistake.related)
        ],
        # A notebook's edits are of a cell's text, and not of the file's.
        "fixes": [_fix(place.path, mistake.fix)] if mistake.fix and not place.notebook else [],
    }


def _fix(path: Path, fix: FixExcerpt) -> _Json:
    edits = [
        {"deletedRegion": _region(place), "insertedContent": {"text": text}} for place, text in fix.edits
    ]
    change = {"artifactLocation": _artifact(path), "replacements": edits}
    return {"description": _message(fix.title), "artifactChanges": [change]}


def _location(place: Excerpt) -> _Json:
    return {"physicalLocation": {"artifactLocation": _artifact(place.path), "region": _region(place)}}


def _artifact(path: Path) -> _Json:
    relative = in_checkout(path)
    return {"uri": path.as_uri() if relative is None else quote(os.fsencode(relative))}


def _region(place: Excerpt) -> _Json:
    if place.notebook:
        return {"startLine": place.notebook.file_line + 1}
    start, end = place.range
    return {
        "startLine": start.line + 1,
        "startColumn": start.column + 1,
        "endLine": end.line + 1,
        "endColumn": end.column + 1,
    }


def _message(text: str) -> _Json:
    """Return a SARIF message. Brackets are escaped only if they form a link, as viewers show escapes."""
    return {"text": _without_placeholders(re.sub(r"[\\\[\]]", r"\\\g<0>", text) if "](" in text else text)}


def _without_placeholders(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
