"""`ir-lsp locate`: from the object paths in TVM's messages to the source."""

import re
import sys
from pathlib import Path

from ir_lsp.cli.files import MLIR, absolute, display
from ir_lsp.cli.pytest_log import failed_tests
from ir_lsp.cli.reports.text import excerpt
from ir_lsp.cli.scripts import Misuse, ScriptReader, select
from ir_lsp.cli.terminal import complain, harmless, paint, tolerate_any_character
from ir_lsp.features.navigation.object_paths import from_root, matches, roots_for
from ir_parser import Analysis, Located, ObjectPath, Script
from ir_parser.queries.ir import mentions
from ir_parser.queries.syntax import COLOUR_CODE


def locate(file: Path, written: str | None, wanted: str | None, reader: ScriptReader) -> int:
    """Show where each path leads. Return 1 if one leads nowhere."""
    log = _read_input() if written in (None, "-") else None
    paths = _paths_in(written or "") if log is None else _paths_in_log(log)
    if file.suffix.lower() == MLIR:
        from ir_lsp.cli.commands.locate_mlir import locate_in_maps

        return locate_in_maps(absolute(file), paths, wanted)
    analysis = reader.analyze(file)
    scripts = select(file, analysis, wanted)
    tolerate_any_character()
    code = 0
    for path, test in _by_test(log or "", absolute(file)) or [(path, None) for path in paths]:
        own = _scripts_of(test, analysis, scripts) if test else []
        found = matches(own, path) or matches(scripts, path)
        if not found:
            complain("error", f"{path} {_why_not(scripts, path)}")
            code = 1
            continue
        print(paint(harmless(str(path)), "strong", sys.stdout) + (f" ({harmless(test)})" if test else ""))
        for script, located in found:
            print(f"{place(file, located)}: in {harmless(script.name)}")
            show(analysis, located)
        if len(found) > 1 and wanted is None:
            print(f"The path resolves in {len(found)} scripts; choose one with --script.")
        print()
    return code


def _by_test(log: str, file: Path) -> list[tuple[ObjectPath, str | None]]:
    """Return the paths in the failures of a file's own tests, each with the name of its test."""
    tests = [test for test in failed_tests(log) if test.is_in(file)]
    found = {(str(path), test.name): path for test in tests for path in _distinct(test.output)}
    return [(path, name) for (_, name), path in found.items()]


def _scripts_of(test: str, analysis: Analysis, scripts: list[Script]) -> list[Script]:
    """Return the scripts that a test defines, and the outer ones that it names."""
    source = _source_of(test.rpartition(".")[2], analysis.text.source)
    words = set(re.findall(r"\w+", source))
    return [script for script in scripts if script.name.startswith(f"{test}.") or script.name in words]


def _source_of(function: str, source: str) -> str:
    """Return the lines of each function with this name: those that are blank or indented further."""
    pattern = rf"^([ \t]*)(?:async )?def {re.escape(function)}\(.*(?:\n(?:\1[ \t)].*|\r?$))*"
    return "".join(found[0] for found in re.finditer(pattern, source, re.MULTILINE))


def place(file: Path, located: Located) -> str:
    line, column = located.range.start
    return f"{harmless(display(absolute(file)))}:{line + 1}:{column + 1}"


def show(analysis: Analysis, located: Located) -> None:
    print(excerpt(analysis.text.line(located.range.start.line), located.range, "note"))
    if not located.exact:
        remark = f"not exact: {located.reason}; this is {located.reached}"
        print(f"{paint('note', 'note', sys.stdout)}: {harmless(remark)}")


def _paths_in(argument: str) -> list[ObjectPath]:
    """Return the paths in an argument, which is either one path or a message that holds some."""
    if argument.strip().find("<root>") > 0 and (found := _distinct(argument)):
        return found
    try:
        return [ObjectPath.parse(argument.strip().removesuffix(":"))]
    except ValueError as error:
        raise Misuse(str(error)) from None


def _read_input() -> str:
    if sys.stdin is None or sys.stdin.isatty():
        raise Misuse("give a path, or pipe TVM's error or a pytest log to standard input")
    return COLOUR_CODE.sub("", sys.stdin.buffer.read().decode("utf-8", "replace"))


def _paths_in_log(text: str) -> list[ObjectPath]:
    if found := _distinct(text):
        return found
    if "<root>" in text:
        return _paths_in(text[text.index("<root>") :].splitlines()[0])
    raise Misuse("standard input holds no object path; one starts with `<root>`")


def _distinct(text: str) -> list[ObjectPath]:
    return [*{str(path): path for path, _, _ in mentions(text)}.values()]


def _why_not(scripts: list[Script], path: ObjectPath) -> str:
    roots = [root for script in scripts for root in roots_for(script, path)]
    if len(roots) == 1:
        try:
            roots[0].locate(from_root(roots[0], path))
        except LookupError as error:
            return f"does not resolve in {roots[0].name}: {error}"
    return f"resolves in none of the {len(roots)} scripts"
