"""`ir-lsp diff`: the first structural difference between two scripts."""

import sys
from pathlib import Path
from typing import NamedTuple

from ir_lsp.cli.commands.locate import place, show
from ir_lsp.cli.scripts import Misuse, ScriptReader, listing, select
from ir_lsp.cli.terminal import harmless, paint, tolerate_any_character
from ir_lsp.features.navigation.object_paths import follow
from ir_parser import Analysis, ObjectPath, Script, Verdict, structural_diff

_EXIT_CODES = {Verdict.EQUAL: 0, Verdict.DIFFERENT: 1, Verdict.UNDECIDED: 3}


class _Side(NamedTuple):
    file: Path
    analysis: Analysis
    script: Script

    @property
    def symbol(self) -> object:
        return getattr(self.script.root, "attrs", {}).get("global_symbol")


def diff(left: str, right: str, reader: ScriptReader) -> int:
    sides = _side(left, reader), _side(right, reader)
    found = structural_diff(sides[0].script.root, sides[1].script.root, ignore_name=True)
    tolerate_any_character()
    if found.verdict is Verdict.EQUAL:
        apart = "" if sides[0].symbol == sides[1].symbol else ", apart from their `global_symbol`"
        print(harmless(f"{sides[0].script.name} and {sides[1].script.name} are structurally equal{apart}."))
        return 0
    style = "error" if found.verdict is Verdict.DIFFERENT else "warning"
    print(f"{paint(found.verdict.value, style, sys.stdout)}: {harmless(found.reason)}")
    for side, path in zip(sides, (found.left, found.right), strict=True):
        _show(side, path or ObjectPath())
    return _EXIT_CODES[found.verdict]


def _show(side: _Side, path: ObjectPath) -> None:
    prefixes = (path.prefix(length) for length in range(len(path), 0, -1))
    located = next(match for prefix in prefixes if (match := follow(side.script, prefix))).located
    print(f"\n{place(side.file, located)}: in {harmless(side.script.name)}")
    print(paint(harmless(str(path)), "strong", sys.stdout))
    show(side.analysis, located)


def _side(argument: str, reader: ScriptReader) -> _Side:
    name, _, wanted = argument.partition("::")
    file = Path(name)
    analysis = reader.analyze(file)
    scripts = select(file, analysis, wanted or None)
    if len(scripts) > 1:
        raise Misuse(f"{argument} may mean {listing(scripts)}; write {name}::NAME or {name}::LINE")
    return _Side(file, analysis, scripts[0])
