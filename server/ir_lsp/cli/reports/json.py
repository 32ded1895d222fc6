"""`--format json`. Scripts rely on this shape: add keys if need be, but never change or remove one."""

import json

from ir_lsp.cli.files import display
from ir_lsp.cli.results import Excerpt, FixExcerpt, Mistake, Results
from ir_parser.queries.basics import Coverage


def report(results: Results) -> None:
    whole = {
        "files": results.files,
        "scripts": {coverage.value: results.coverage[coverage] for coverage in Coverage},
        "diagnostics": [_diagnostic(mistake) for mistake in results.mistakes],
        "unchecked": [{"path": display(item.path), "message": item.message} for item in results.problems],
        "migrated": [display(path) for path in results.migrated],
    }
    if results.compilations is not None:
        whole["compilations"] = results.compilations
    print(json.dumps(whole, indent=2))


def _diagnostic(mistake: Mistake) -> dict[str, object]:
    return {
        **_place(mistake.place),
        "severity": mistake.severity.value,
        "code": mistake.code,
        "message": mistake.message,
        "related": [{**_place(place), "message": message} for place, message in mistake.related],
        "fix": _fix(mistake.fix) if mistake.fix else None,
        "objectPath": mistake.object_path,
    }


def _fix(fix: FixExcerpt) -> dict[str, object]:
    return {"title": fix.title, "edits": [{**_range(place), "text": text} for place, text in fix.edits]}


def _place(place: Excerpt) -> dict[str, object]:
    return {"path": display(place.path), **_range(place)}


def _range(place: Excerpt) -> dict[str, object]:
    start, end = ({"line": at.line + 1, "column": at.column + 1} for at in place.range)
    return {**({"cell": place.notebook.cell} if place.notebook else {}), "start": start, "end": end}
