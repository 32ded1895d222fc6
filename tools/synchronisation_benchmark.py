"""Time the deep tier, which holds the simulation, and the wait after a key in the same kernels.

    python tools/synchronisation_benchmark.py CASES/*.py
    python tools/synchronisation_benchmark.py fp16_bf16_gemm.py --let 'M=1024, N=1024, ...'

The times are CPU seconds. The first file also pays for importing the simulator.
"""

import argparse
import statistics
import time
from pathlib import Path

from ir_parser import Position, Range, Text
from ir_parser.workspace import Workspace

KEYS = 10
COLUMNS = ("parse", "deep", "key")


def seconds(action, *arguments):
    start = time.process_time()
    result = action(*arguments)
    return time.process_time() - start, result


def measure(path, stated):
    source = (f"# ir-lsp: let {stated}\n" if stated else "") + path.read_text(encoding="utf-8")
    workspace, text = Workspace(), Text(source)

    def parse(text):
        analysis = workspace.analyze(0, text, path=path)
        return analysis, analysis.diagnostics_so_far

    first, (analysis, _) = seconds(parse, text)
    deep, _ = seconds(analysis.run_deep_tier)
    # Spaces are typed at the end of the last statement of the first script, after the deep tier has run.
    line, keys = analysis.script_ranges[0].end.line, []
    for _ in range(KEYS):
        end = Position(line, len(text.line(line)))
        text = text.replace(Range(end, end), " ")
        keys.append(seconds(parse, text)[0])
    return first, deep, statistics.median(keys)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--let", help="the example values, as in a `let` comment")
    options = parser.parse_args()
    rows = [(path.name, measure(path, options.let)) for path in options.files]
    columns = [*zip(*(times for _, times in rows), strict=True)]
    rows += [("median", map(statistics.median, columns)), ("slowest", map(max, columns))] * (len(rows) > 1)
    print(" " * 44 + "".join(f"{name:>8}" for name in COLUMNS))
    for name, times in rows:
        print(f"{name:44}" + "".join(f"{each:8.3f}" for each in times))


if __name__ == "__main__":
    main()
