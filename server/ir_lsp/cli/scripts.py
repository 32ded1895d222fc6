"""Reading a file and picking its scripts, for `locate` and `diff`."""

import functools
from pathlib import Path

from ir_lsp.cli.environment import installed_catalog
from ir_lsp.cli.files import IPYNB, absolute, display
from ir_lsp.cli.source import SourceFile, Unreadable
from ir_lsp.cli.terminal import complain
from ir_lsp.settings import Configuration
from ir_parser import Analysis, Script
from ir_parser.queries.documents import Workspace
from ir_parser.queries.syntax import Text

_MOST_LISTED = 20


class Misuse(Exception):
    """The command cannot do what it was asked. The message says why."""


def read(path: Path) -> Text:
    return read_source(path).text


def read_source(path: Path) -> SourceFile:
    if path.suffix.lower() == IPYNB:
        raise Misuse(f"{display(path)}: only `check` reads notebooks")
    try:
        return SourceFile.read(path)
    except Unreadable as error:
        raise Misuse(f"{display(path)}: {error}") from None


class ScriptReader:
    """Analyses files under the settings that `check` would use."""

    def __init__(self, tvm_version: str | None, python: str | None) -> None:
        self._configuration = Configuration(functools.partial(complain, "warning"))
        self._configuration.set_options({"tvmVersion": tvm_version})
        self._python = python

    def analyze(self, file: Path) -> Analysis:
        path = absolute(file)
        text = read(path)
        installed = functools.partial(installed_catalog, self._python)
        options = self._configuration.settings(path.parent).analysis_options(installed)
        # `diff` may name one file twice, and a shared workspace would outdate the first analysis.
        analysis = Workspace([Path.cwd()], expects_edits=False).analyze(
            path, text, path=path, options=options
        )
        for failure in analysis.failures:
            problem = f"{display(path)}: internal error; `{failure.function}` was not read"
            complain("warning", problem, failure.traceback)
        return analysis


def select(file: Path, analysis: Analysis, wanted: str | None) -> list[Script]:
    """Return the scripts that a name or a line number picks: at least one."""
    every, name = analysis.find_scripts(), display(absolute(file))
    if not every and analysis.statuses:
        raise Misuse(f"the scripts of {name} are unread or in strings; see `ir-lsp check --verbose`")
    if not every:
        raise Misuse(f"{name} has no TVMScript module or function")
    if wanted is None:
        return every
    if wanted.isascii() and wanted.isdigit() and len(wanted) < 10:
        found = [*filter(None, [analysis.script_at(int(wanted) - 1)])]
    else:
        dotted = wanted.replace("::", ".")
        found = analysis.find_scripts(dotted) or [item for item in every if f".{dotted}." in f".{item.name}"]
    if not found:
        raise Misuse(f"{name} has no script `{wanted}`; it has {listing(every)}")
    return found


def listing(scripts: list[Script]) -> str:
    shown = [f"{script.name} (line {script.range.start.line + 1})" for script in scripts[:_MOST_LISTED]]
    rest = len(scripts) - len(shown)
    return ", ".join(shown) + (f" and {rest} more" if rest else "")
