"""Converts a file's result to JSON and back. `cattrs` takes longer to import than a run from the cache."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from ir_lsp.cli.results import Excerpt, FileResult, FixExcerpt, InNotebook, Mistake, PackageUse, ScriptResult
from ir_parser.queries.basics import Coverage, Position, Range, Severity

_path = lru_cache(maxsize=64)(Path)


def encode_result(result: FileResult) -> object:
    return _plain((result.mistakes, result.scripts, result.use))


def _plain(value: object) -> object:
    if isinstance(value, tuple | list):
        return [*map(_plain, value)]
    return str(value) if isinstance(value, Path) else value


def decode_result(data: Any) -> FileResult:
    mistakes, scripts, use = data
    return FileResult(
        [*map(_mistake, mistakes)], scripts=scripts and [*map(_script, scripts)], use=use and PackageUse(*use)
    )


def _mistake(data: Any) -> Mistake:
    code, severity, message, place, related, fix, object_path = data
    return Mistake(
        code, Severity(severity), message, _excerpt(place), _placed(related), fix and _fix(fix), object_path
    )


def _fix(data: Any) -> FixExcerpt:
    title, edits, migrates = data
    return FixExcerpt(title, _placed(edits), migrates)


def _script(data: Any) -> ScriptResult:
    name, coverage, place, reasons, needs = data
    return ScriptResult(name, Coverage(coverage), _excerpt(place), _placed(reasons), tuple(needs))


def _placed(data: Any) -> tuple[tuple[Excerpt, str], ...]:
    return tuple((_excerpt(place), text) for place, text in data)


def _excerpt(data: Any) -> Excerpt:
    path, (start, end), line, notebook = data
    span = Range(Position(*start), Position(*end))
    return Excerpt(_path(path), span, line, notebook and InNotebook(*notebook))
