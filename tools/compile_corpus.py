"""Compiles a sample of a checkout's scripts from their slices, and prints what came of each."""

import argparse
import contextlib
import random
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from ir_parser import Analysis
from ir_parser.queries.compiler import CompileOptions, Compilers, compile_subject, of_script
from ir_parser.queries.documents import Workspace
from ir_parser.queries.syntax import Text


def analyze(workspace: Workspace, path: Path) -> Analysis:
    return workspace.analyze(path, Text(path.read_text(encoding="utf-8")), path=path)


def scripts_in(workspace: Workspace, folder: Path) -> Iterator[tuple[Path, int]]:
    for path in sorted(folder.rglob("*.py")):
        yield from ((path, script.range.start.line) for script in analyze(workspace, path).find_scripts())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--python", help="the interpreter that has the compiler")
    parser.add_argument("--sample", type=int, help="compile this many scripts, drawn at random")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    workspace = Workspace([given.folder], expects_edits=False)
    scripts = list(scripts_in(workspace, given.folder))
    random.Random(given.seed).shuffle(scripts)
    verdicts, overheads = Counter[str](), []
    with contextlib.closing(Compilers()) as compilers:
        for path, line in scripts[: given.sample]:
            analysis = analyze(workspace, path)
            script = next(item for item in analysis.find_scripts() if item.range.start.line == line)
            start, options = time.monotonic(), CompileOptions(path, given.python, [given.folder])
            result = compile_subject(compilers, of_script(analysis, script, None), options)
            verdict = "compiled" if result.is_accepted else "no verdict" if result.problem else "rejected"
            if result.is_accepted and verdicts:
                overheads.append(time.monotonic() - start - result.outcome["compiler_seconds"])
            verdicts[verdict] += 1
            reason = "" if result.is_accepted else result.problem or result.diagnostics[0].message
            print(verdict, f"{path.relative_to(given.folder)}::{line + 1}", script.name, reason, flush=True)
    print(f"Of {len(scripts)} scripts:", dict(verdicts))
    if overheads:
        print(f"Seconds beyond the compiler's own: median {median(overheads):.2f}, most {max(overheads):.2f}")


if __name__ == "__main__":
    main()
