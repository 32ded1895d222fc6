"""Compiles a sample of a checkout's scripts from their slices, and prints what came of each."""

import argparse
import contextlib
import time
from collections import Counter
from pathlib import Path
from statistics import median

from ir_parser.queries.compiler import CompileOptions, Compilers, compile_subject, of_script
from ir_parser.queries.documents import Workspace
from ir_parser.queries.syntax import Text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--python", help="the interpreter that has the compiler")
    parser.add_argument("--every", type=int, default=1, help="compile each Nth script")
    parser.add_argument("--skip", type=int, default=0, help="start at this script")
    given = parser.parse_args()
    verdicts, overheads, seen = Counter[str](), [], -given.skip
    with contextlib.closing(Compilers()) as compilers:
        for path in sorted(given.folder.resolve().rglob("*.py")):
            text = Text(path.read_text(encoding="utf-8"))
            analysis = Workspace([given.folder], expects_edits=False).analyze(path, text, path=path)
            for script in analysis.find_scripts():
                seen += 1
                if seen <= 0 or (seen - 1) % given.every:
                    continue
                start, options = time.monotonic(), CompileOptions(path, given.python, seconds=60)
                result = compile_subject(compilers, of_script(analysis, script, None), options)
                verdict = "compiled" if result.is_accepted else "no verdict" if result.problem else "rejected"
                if result.is_accepted and verdicts:
                    overheads.append(time.monotonic() - start - result.outcome["compiler_seconds"])
                verdicts[verdict] += 1
                reason = "" if result.is_accepted else result.problem or result.diagnostics[0].message
                print(
                    verdict, f"{path.relative_to(given.folder.resolve())}::{script.name}", reason, flush=True
                )
    print(dict(verdicts))
    if overheads:
        print(f"Seconds beyond the compiler's own: median {median(overheads):.2f}, most {max(overheads):.2f}")


if __name__ == "__main__":
    main()
