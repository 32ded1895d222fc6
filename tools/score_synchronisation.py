"""Count the kernels of a checkout that are simulated to their end, and the planted mistakes that are found.

    python tools/score_synchronisation.py TIRX_KERNELS/tirx_kernels --values tools/tirx_kernels.toml
    python tools/score_synchronisation.py TILELANG/examples --containing alloc_barrier

Each mistake changes one statement that is built with the example values. No tool confirms that it does harm,
so a harmless change counts as a miss.
"""

import argparse
import ast
import random
import re
import tomllib
from collections import Counter, defaultdict
from functools import partial
from itertools import chain
from pathlib import Path

from ir_parser import Text
from ir_parser.checks.sync import rules, simulation
from ir_parser.diagnostics.findings import Rule
from ir_parser.ir.node import walk
from ir_parser.workspace import Workspace

_CODES = {rule.code for rule in vars(rules).values() if isinstance(rule, Rule)}
_CODES |= {"missing-barrier", "data-race", "divergent-barrier", "out-of-bounds", "uninitialised-read"}
_WAIT = r"(?<!cluster\.)wait(_parity|_cta|_cluster)?$"
_ARRIVE = r"(?<!cluster\.)arrive(?!.*(expect|tx))|commit(?!_group)(?<!pool\.commit)"
_DROPPED = {
    "dropped wait": rf"{_WAIT}|wait_group",
    "dropped arrival": _ARRIVE,
    "dropped advance": r"\.advance$",
    "dropped sync": r"(cta|cluster|warpgroup)_sync$|bar(rier)?\.sync|sync_threads",
}
_OPPOSITES = {"full": "empty", "empty": "full", "ready": "free", "free": "ready"}


def changes_of_call(call, name):
    """Yield a kind of mistake, a node, and what to make of its text."""
    arguments = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg != "pred")]
    if name.endswith("PipelineState") and len(arguments) == 2:
        yield "depth", arguments[0], "({}) + 1"
        yield "phase", arguments[1], "({}) ^ 1"
    elif re.search(_WAIT, name) and len(arguments) >= 2:
        yield "phase", arguments[-1], "({}) ^ 1"
    elif re.search(r"(?i)(bar|full|empty).*[._]init", name) and arguments and "fence" not in name:
        yield "count", arguments[-1], "({}) * 2"
    elif name.endswith("alloc_barrier") and arguments and not isinstance(arguments[0], ast.Name):
        yield "count", arguments[0], "[2 * n for n in {}]" if "[" in ast.unparse(call) else "({}) * 2"
    elif "expect_tx" in name and len(arguments) >= 2:
        yield "bytes", arguments[-1], "({}) // 2"
    for keyword in call.keywords:
        if keyword.arg in ("init_full", "init_empty", "tx_count"):
            yield "bytes" if keyword.arg == "tx_count" else "count", keyword.value, "({}) * 2"
    if re.search(f"{_WAIT}|{_ARRIVE}", name):
        for node in ast.walk(call):
            word = getattr(node, "attr", None) or getattr(node, "id", "")
            if re.search(r"stage(_idx)?$", word):
                yield "stage", node, "({}) * 0"
            elif swapped := next((word.replace(a, b) for a, b in _OPPOSITES.items() if a in word), None):
                yield "barrier", node, ast.unparse(node).removesuffix(word) + swapped


def changes(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            yield from changes_of_call(node, ast.unparse(node.func))
        elif isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
            is_wrapped = ast.unparse(call.func).endswith(".evaluate") and isinstance(call.args[0], ast.Call)
            name = ast.unparse((call.args[0] if is_wrapped else call).func)
            yield from ((kind, node, "pass") for kind, words in _DROPPED.items() if re.search(words, name))
        elif isinstance(node, ast.Assign | ast.AugAssign) and re.match(r"\S*phase.*\^", ast.unparse(node)):
            yield "dropped advance", node, "pass"


def changed(source, node, pattern):
    lines = source.encode().splitlines(keepends=True)
    before = b"".join(lines[: node.lineno - 1]) + lines[node.lineno - 1][: node.col_offset]
    after = lines[node.end_lineno - 1][node.end_col_offset :] + b"".join(lines[node.end_lineno :])
    return before.decode() + pattern.replace("{}", ast.unparse(node)) + after.decode()


def built_lines(analysis, function):
    """Return the lines of the calls and statements that have a part in a kernel's IR."""
    spans = {node.span for node in walk([function.body])}
    lines = set()
    for span in spans:
        while span:
            if position := analysis.position_of(span):
                lines.add(position.line + 1)
            span = span.origin.call
    return lines


class Scorer:
    def __init__(self, path, source):
        self.path, self.source, self.workspace, self.outcomes = path, source, Workspace(), {}

    def analyse(self, source):
        simulate = simulation.simulate
        simulation.simulate = partial(self._recorded, simulate)
        try:
            analysis = self.workspace.analyze(0, Text(source), path=self.path)
            analysis.run_deep_tier()
        finally:
            simulation.simulate = simulate
        return analysis

    def _recorded(self, simulate, function, values):
        outcome, key = simulate(function, values), function.span.origin.lineage
        if key not in self.outcomes or not self.outcomes[key][1].completed or outcome.completed:
            self.outcomes[key] = function, outcome
        return outcome

    def survey(self, counts):
        """Print how far each kernel is simulated, and return the lines of those that have mbarriers."""
        analysis, lines = self.analyse(self.source), set()
        for function, outcome in self.outcomes.values():
            stops = [finding.message for finding in outcome.findings if "from here on" in finding.message]
            if outcome.completed or stops:
                counts["stopped" if stops else "simulated to the end"] += 1
            if stops:
                print(f"{self.path.name}: {function.name}: {stops[0].partition(', as ')[2]}")
            elif outcome.completed and outcome.barriers:
                lines |= built_lines(analysis, function)
        for item in analysis.diagnostics:
            if item.code in _CODES:
                counts["warnings on unchanged kernels"] += 1
                print(f"{self.path.name}:{item.range.start.line + 1}: UNCHANGED: {item.message}")
                lines.clear()
        return lines

    def plant(self, lines, wanted, rng, results):
        by_kind = defaultdict(list)
        for kind, node, pattern in changes(ast.parse(self.source)):
            if lines.intersection(range(node.lineno, node.end_lineno + 1)):
                by_kind[kind].append((node, pattern))
        for kind in rng.sample(sorted(by_kind), min(wanted, len(by_kind))):
            node, pattern = rng.choice(by_kind[kind])
            found = self.analyse(changed(self.source, node, pattern)).diagnostics
            if any(item.severity == "error" for item in found):
                continue  # The other barrier does not exist, or takes other arguments.
            is_found = any(item.code in _CODES for item in found)
            results[kind].append(is_found)
            if not is_found:
                print(f"{self.path.name}:{node.lineno}: MISSED {kind}: {ast.unparse(node)[:90]}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--values", type=Path, help="a table of the `let` comment for each file")
    parser.add_argument("--containing", default="device_entry", help="read only the files with this word")
    parser.add_argument("--match", default="", help="read only the paths that match this pattern")
    parser.add_argument("--each", type=int, default=5, help="the number of mistakes in each file")
    parser.add_argument("--seed", default="0")
    options, counts, results = parser.parse_args(), Counter(), defaultdict(list)
    values = tomllib.loads(options.values.read_text(encoding="utf-8")) if options.values else {}
    for path in sorted(options.folder.rglob("*.py")):
        name, source = path.relative_to(options.folder).as_posix(), path.read_text(encoding="utf-8")
        if options.containing in source and re.search(options.match, name):
            if name in values:
                # The comment replaces the first line of the licence, so that the lines keep their numbers.
                source = f"# ir-lsp: let {' '.join(values[name].split())}\n{source.partition(chr(10))[2]}"
            scorer = Scorer(path, source)
            if lines := scorer.survey(counts):
                counts["files with planted mistakes"] += 1
                scorer.plant(lines, options.each, random.Random(name + options.seed), results)
    for label, count in counts.items():
        print(f"{count:9} {label}")
    for kind, found in (*sorted(results.items()), ("in all", [*chain(*results.values())])):
        print(f"{sum(found):3} / {len(found):3} {kind}")


if __name__ == "__main__":
    main()
