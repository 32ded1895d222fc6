"""Count the scripts of a checkout that get no error: `python tools/score_corpus.py FOLDER...`.

Give it code that is known to be valid, such as a project's kernels. Each error is then either a false one, or
in a script that is wrong on purpose. It exits with 1 if there are more such scripts than `--allow`.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ir_lsp.cli.source import SourceFile, Unreadable
from ir_lsp.files import source_files
from ir_parser import Severity, analyze


def outcomes(path: Path, tvm_version: str) -> Iterator[str]:
    """Yield the worst finding of each script in the file, and print the first error of each."""
    try:
        analysis = analyze(SourceFile.read(path).text.source, path=path, tvm_version=tvm_version)
    except Unreadable as error:
        print(f"{path}: {error}", file=sys.stderr)
        return
    for failure in analysis.failures:
        print(f"{path}: internal error in {failure.function}\n{failure.traceback}")
        yield "error"
    for script in analysis.find_scripts():
        first, last = script.range.start.line, script.range.end.line
        found = [item for item in analysis.diagnostics if first <= item.range.start.line <= last]
        if error := next((item for item in found if item.severity is Severity.ERROR), None):
            print(f"{path}:{error.range.start.line + 1}: {script.name}: [{error.code}] {error.message}")
            yield "error"
        else:
            yield "warning" if any(item.severity is Severity.WARNING for item in found) else "clean"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER")
    parser.add_argument("--tvm-version", default="auto", help="the tvmVersion setting")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="read only one file in N")
    parser.add_argument("--allow", type=int, default=0, metavar="N", help="scripts that may have an error")
    options = parser.parse_args(arguments)
    for folder in options.folders:
        if not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    files = sorted(path for folder in options.folders for path in source_files(folder.absolute(), (".py",)))
    counts = Counter(each for path in files[:: options.every] for each in outcomes(path, options.tvm_version))
    total, clean = counts.total(), counts["clean"]
    print(f"{total - counts['error']} of {total} scripts have no error, and {clean} no warning either.")
    return int(counts["error"] > options.allow or not total)


if __name__ == "__main__":
    sys.exit(main())
