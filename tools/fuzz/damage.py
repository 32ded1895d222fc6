"""Damage real files as an author might: `python -m fuzz.damage SECONDS PATH...`.

After each truncation, deletion or other edit, the analysis must be sound and equal a fresh one.
"""

import argparse
import contextlib
import difflib
import gc
import itertools
import random
import re
import signal
import sys
import time
import traceback
from pathlib import Path
from unittest.mock import patch

from fuzz.targets import assert_sound
from ir_lsp.cli.files import MLIR
from ir_lsp.cli.source import SourceFile, Unreadable
from ir_lsp.files import source_files
from ir_parser import Analysis, Position
from ir_parser.ir.node import walk
from ir_parser.syntax import fragments
from ir_parser.syntax.text import Text
from ir_parser.workspace import Cancelled, Workspace
from ir_parser.workspace.base_analysis import BaseAnalysis
from ir_parser.workspace.mlir import MlirAnalysis
from support.generators.edits import versions

_SCRIPT = re.compile(r"@.*(?:prim_func|R\.function|\.jit|\.inline|\.macro)|affine")
_TOKEN = re.compile(r'\w+|"[^"\n]*"|\S')
_EDITS_PER_FILE = 10
_PATIENCE_SECONDS = 30
"""Of CPU time, for one edit."""


class Hang(BaseException):
    """Not an `Exception`, which the analysis would take for a failure of one function, and go on."""


def script_versions(source: str, rng: random.Random) -> list[str]:
    """Return a text, edits of it that are in one script, and the text again."""
    start = rng.choice(list(_SCRIPT.finditer(source))).start()
    around = range(start, start + rng.choice([500, 2000, 50_000]))
    return [*versions(source, rng, _EDITS_PER_FILE, around), source]


class Editor:
    def __init__(self, path: Path, root: Path) -> None:
        self._path = path
        self._workspace = Workspace([root])
        self._mlir: MlirAnalysis | None = None

    def analyze(self, text: Text, patience: int = sys.maxsize) -> BaseAnalysis:
        """Give up after `patience` checkpoints."""
        if self._path.suffix == MLIR:
            self._mlir = MlirAnalysis(text, previous=self._mlir)
            return self._mlir
        polls = itertools.count()
        return self._workspace.analyze(0, text, path=self._path, cancelled=lambda: next(polls) > patience)


def observed(checked: BaseAnalysis) -> list[object]:
    """Return the diagnostics, the shape of the IR, and a sample of the names' meanings."""
    assert_sound(checked)
    seen: list[object] = [*checked.diagnostics]
    if isinstance(checked, Analysis):
        seen += ((type(node), getattr(node, "name", None)) for node in walk(checked.scripts))
        lines = checked.text.lines
        for line in range(0, len(lines), len(lines) // 60 + 1):
            seen += (
                checked.symbol_at(Position(line, word.start())) for word in _TOKEN.finditer(lines[line][:60])
            )
    return seen


def try_file(path: Path, root: Path, source: str, rng: random.Random) -> bool:
    """Print the edits that led to a fault, if there is one. Return whether there is none."""
    editor, history = Editor(path, root), [source]
    try:
        for version in script_versions(source, rng):
            history.append(version)
            signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE_SECONDS)
            if rng.random() < 0.2:
                with contextlib.suppress(Cancelled):
                    editor.analyze(Text(version), patience=rng.randrange(12))
                continue
            kept = observed(editor.analyze(Text(version)))
            with patch.object(fragments, "LONG", sys.maxsize):
                fresh = observed(Editor(path, root).analyze(Text(version)))
            difference = next(((a, b) for a, b in itertools.zip_longest(kept, fresh) if a != b), None)
            assert not difference, f"kept: {difference[0]}\nfresh: {difference[1]}"
    except (Exception, Hang):
        print(f"\n=== {path}")
        for old, new in itertools.pairwise(history):
            edit = difflib.unified_diff(old.split("\n"), new.split("\n"), n=0, lineterm="")
            print(*itertools.islice(edit, 2, 8), "--", sep="\n")
        print(traceback.format_exc(limit=-8), flush=True)
        return False
    return True


def _hang(*_: object) -> None:
    raise Hang


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, help="of CPU time")
    parser.add_argument("paths", type=Path, nargs="+", help="files or folders")
    parser.add_argument(
        "--seed", type=int, default=0, help="a file's edits depend on this and its text alone"
    )
    parser.add_argument("--largest", type=int, default=sys.maxsize, help="pass over files of more characters")
    parser.add_argument("--long", type=int, help="the lines from which a function is analysed in steps")
    options = parser.parse_args()
    fragments.LONG = options.long or fragments.LONG
    signal.signal(signal.SIGVTALRM, _hang)
    gc.set_threshold(50_000)
    tops = [top.absolute() for top in options.paths]
    files = [
        (path, top) for top in tops for path in (source_files(top, (".py", MLIR)) if top.is_dir() else [top])
    ]
    random.Random(options.seed).shuffle(files)
    verdicts = []
    for path, root in itertools.takewhile(lambda _: time.process_time() < options.seconds, files):
        with contextlib.suppress(Unreadable):
            source = SourceFile.read(path).text.source
            if len(source) <= options.largest and _SCRIPT.search(source):
                verdicts.append(try_file(path, root, source, random.Random(options.seed + len(source))))
    print(f"{len(verdicts)} files with {_EDITS_PER_FILE} edits each, of which {verdicts.count(False)} failed")
    return not all(verdicts)


if __name__ == "__main__":
    sys.exit(main())
