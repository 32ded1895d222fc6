"""`ir-lsp locate`: from the object paths in TVM's messages to the source."""

import re
import sys
from pathlib import Path

from ir_lsp.cli.files import absolute, display
from ir_lsp.cli.reports.text import excerpt
from ir_lsp.cli.scripts import Misuse, ScriptReader, select
from ir_lsp.cli.source import MLIR
from ir_lsp.cli.terminal import complain, harmless, paint, tolerate_any_character
from ir_lsp.features.navigation.object_paths import matches, roots_for
from ir_parser import Analysis, Located, ObjectPath, Script
from ir_parser.queries.ir import mentions

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def locate(file: Path, written: str | None, wanted: str | None, reader: ScriptReader) -> int:
    """Show where each path leads. Return 1 if one leads nowhere."""
    paths = _paths_in_input() if written in (None, "-") else _paths_in(written or "")
    if file.suffix.lower() == MLIR:
        from ir_lsp.cli.commands.locate_mlir import locate_in_maps

        return locate_in_maps(absolute(file), paths, wanted)
    analysis = reader.analyze(file)
    scripts = select(file, analysis, wanted)
    tolerate_any_character()
    code = 0
    for path in paths:
        found = matches(scripts, path)
        if not found:
            complain("error", f"{path} {_why_not(scripts, path)}")
            code = 1
            continue
        print(paint(harmless(str(path)), "strong", sys.stdout))
        for script, located in found:
            print(f"{place(file, located)}: in {harmless(script.name)}")
            show(analysis, located)
        if len(found) > 1 and wanted is None:
            print(f"The path resolves in {len(found)} scripts; choose one with --script.")
        print()
    return code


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


def _paths_in_input() -> list[ObjectPath]:
    if sys.stdin is None or sys.stdin.isatty():
        raise Misuse("give a path, or pipe TVM's error or a pytest log to standard input")
    text = _COLOUR.sub("", sys.stdin.buffer.read().decode("utf-8", "replace"))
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
            roots[0].locate(path)
        except LookupError as error:
            return f"does not resolve in {roots[0].name}: {error}"
    return f"resolves in none of the {len(roots)} scripts"
