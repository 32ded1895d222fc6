"""Seed slips into the kernels of tirx-kernels, and count those that ir-lsp reports.

Run it as `PYTHONPATH=tests python tools/score_tirx_lite.py`, with IR_LSP_TIRX_LITE_PYTHON naming an
interpreter that has the package and `packaging`. Real tracing of each module's first configuration is the
judge. If it accepts a slip that ir-lsp rejects, the slip may be in another kernel, so the others
are traced too.
"""

import argparse
import random
from collections import Counter
from itertools import islice
from pathlib import Path

from ir_parser import Severity, Text
from ir_parser.workspace import Workspace
from ir_parser.workspace.language import RULES
from oracles.adapters.tirx_lite import registered_modules, trace_module
from oracles.tools import TOOLS
from support.generators.slips import slips

_LONGEST = 1_700


def outcome(workspace, path, source, is_accepted):
    """Return what ir-lsp says of a text, in the words of the summary."""
    analysis = workspace.analyze(0, Text(source), path=path)
    found = [item for item in analysis.diagnostics_so_far if RULES[item.code].severity is Severity.ERROR]
    has_error = any(item.severity is Severity.ERROR for item in found)
    if is_accepted:
        return "accepted, with an error" if has_error else "accepted, with no error"
    return "rejected, and " + ("an error" if has_error else "a warning on a branch" if found else "missed")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=14, help="the number of slips in each module")
    parser.add_argument("--match", default="", help="take only the modules whose names have this text")
    parser.add_argument("--seed", default="0")
    options, tracer, counts = parser.parse_args(), TOOLS["tirx_lite"], Counter()
    modules = tracer.call(registered_modules)
    if not modules.accepted:
        parser.error(f"cannot list the package's kernels: {modules.detail}")
    for name, path in modules.detail:
        source, workspace = Path(path).read_text(encoding="utf-8"), Workspace()
        if options.match not in name:
            continue
        # Long modules take too long to trace, and many others need PyTorch.
        if source.count("\n") > _LONGEST or not tracer.call(trace_module, name, path, source).accepted:
            continue
        for edited in islice(slips(source, random.Random(name + options.seed), "kernel"), options.each):
            verdict = tracer.call(trace_module, name, path, edited)
            result = outcome(workspace, Path(path), edited, verdict.accepted)
            if result == "accepted, with an error":
                verdict = tracer.call(trace_module, name, path, edited, None)
                result = result if verdict.accepted else "rejected, and an error"
            counts[result] += 1
            if result not in ("accepted, with no error", "rejected, and an error"):
                pairs = enumerate(zip(source.split("\n"), edited.split("\n"), strict=True), 1)
                number, line = next((at, new) for at, (old, new) in pairs if old != new)
                print(
                    f"{name}:{number}: {result}: {line.strip()}  # {str(verdict.detail)[:100]!r}", flush=True
                )
    for result, count in sorted(counts.items()):
        print(f"{count:5} {result}")


if __name__ == "__main__":
    main()
