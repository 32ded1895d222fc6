"""Damage real files as an author might: `python -m fuzz.damage SECONDS PATH...`.

After each truncation, deletion or other edit, the analysis must be sound and equal a fresh one.
"""

import argparse
import random
import re
import signal
import sys
import time
import traceback
from collections.abc import Iterator
from pathlib import Path

from fuzz.targets import assert_sound
from ir_lsp.cli.source import MLIR, Source, Unreadable
from ir_lsp.files import source_files
from ir_parser.syntax.text import Text
from ir_parser.workspace import Workspace
from ir_parser.workspace.checked import Checked
from ir_parser.workspace.mlir import MlirAnalysis

_HAS_WORK = re.compile(r"prim_func|R\.function|\.jit|affine")
_TOKEN = re.compile(r'\w+|"[^"\n]*"|\S')
_EDITS_PER_FILE = 8
_PATIENCE_SECONDS = 30
"""Of CPU time, for one edit."""


class Hang(BaseException):
    """Not an `Exception`, which the analysis would take for a failure of one function, and go on."""


def damaged(source: str, rng: random.Random) -> str:
    tokens = list(_TOKEN.finditer(source))
    if not tokens:
        return source
    index = rng.randrange(len(tokens))
    start, end = tokens[index].span()
    line_start, line_end = source.rfind("\n", 0, start) + 1, (source + "\n").index("\n", start) + 1
    near = rng.choice(tokens[max(index - 60, 0) : index + 60])[0]
    start, end, new = rng.choice(
        [
            (rng.randint(start, end), len(source), ""),
            (rng.randint(start, end), line_end - 1, ""),
            (start, end, ""),
            (start, start + rng.choice([1, 3, 30, 300]), ""),
            (line_start, line_end, ""),
            (line_start, line_start, source[line_start:line_end]),
            (line_start, line_start + 4, ""),
            (start, end, near),
            (start, end, rng.choice(["0", "-1", "1.5", "None", "()", '""', "2**70", "..."])),
        ]
    )
    return source[:start] + new + source[end:]


def versions(source: str, rng: random.Random) -> Iterator[str]:
    """Yield a text and edits of it, each made to the last one or in place of it."""
    current = source
    for _ in range(_EDITS_PER_FILE):
        yield current
        current = damaged(rng.choice([source, current]), rng)
    yield source


class Editor:
    def __init__(self, path: Path, root: Path) -> None:
        self._path = path
        self._workspace = Workspace([root])
        self._mlir: MlirAnalysis | None = None

    def analyze(self, text: Text) -> Checked:
        if self._path.suffix != MLIR:
            return self._workspace.analyze(self._path, text, path=self._path)
        self._mlir = MlirAnalysis(text, previous=self._mlir)
        return self._mlir


def try_file(path: Path, root: Path, source: str, seed: int) -> int:
    """Return how many versions passed. Raise at the first that does not."""
    editor, passed = Editor(path, root), 0
    for version in versions(source, random.Random(seed)):
        signal.setitimer(signal.ITIMER_VIRTUAL, _PATIENCE_SECONDS)
        kept = editor.analyze(Text(version))
        assert_sound(kept)
        if passed:
            fresh = Editor(path, root).analyze(Text(version))
            assert_sound(fresh)
            assert kept.diagnostics == fresh.diagnostics, (passed, {*kept.diagnostics} ^ {*fresh.diagnostics})
        passed += 1
    return passed


def _hang(*_: object) -> None:
    raise Hang


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float, help="of CPU time")
    parser.add_argument("paths", type=Path, nargs="+", help="files or folders")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    signal.signal(signal.SIGVTALRM, _hang)
    tops = [top.absolute() for top in options.paths]
    files = [
        (path, top) for top in tops for path in (source_files(top, (".py", MLIR)) if top.is_dir() else [top])
    ]
    random.Random(options.seed).shuffle(files)
    tried = passed = failed = 0
    for path, root in files:
        if time.process_time() > options.seconds:
            break
        try:
            source = Source.read(path).text.source
            if _HAS_WORK.search(source):
                tried += 1
                passed += try_file(path, root, source, options.seed + len(source))
        except Unreadable:
            continue
        except (Exception, Hang):
            failed += 1
            print(f"{path}, with --seed {options.seed}:\n{traceback.format_exc()}", flush=True)
    print(f"{tried} files, {passed} versions passed, {failed} files failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
