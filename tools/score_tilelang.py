"""Seed slips into TileLang kernels, have the real TileLang judge them, and count those that ir-lsp reports.

    PYTHONPATH=tests python tools/score_tilelang.py judge VERDICTS FOLDER... --python PYTHON
    PYTHONPATH=tests python tools/score_tilelang.py score VERDICTS
    PYTHONPATH=tests python tools/score_tilelang.py shapes FOLDER...

`judge` runs the folders' code, as `ir-lsp compile` does. It adds a line to VERDICTS for each verdict, and a
second run goes on where the first stopped. `score` needs no TileLang, and adds no `let` comment.
`shapes` counts the allocations that hover with a concrete shape.
"""

import argparse
import contextlib
import json
import random
import re
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import islice, zip_longest
from pathlib import Path

from ir_lsp.features.assistance.hover import hover
from ir_parser import Position, Severity, Text
from ir_parser.compiler.program.messages import NoVerdict
from ir_parser.queries.compiler import CompileOptions, Compilers, compile_subject, of_script
from ir_parser.targets.model import Target
from ir_parser.workspace import Workspace
from support.generators.tile_slips import tile_slips

_PROJECT_FILES = ("pyproject.toml", "setup.py", ".git")
_ALLOCATION = re.compile(r"\s+(\w+) = T\.alloc_(shared|fragment|local)\(")
_CONCRETE = re.compile(r"Buffer\(\([\d, ]*\)")
_STAND_INS = (
    (r"(acc|^g_|^b_|scale).*dtype", "float32"),
    (r"(seq|ind|idx|mask).*dtype", "int32"),
    (r"dtype", "bfloat16"),
    (r"^(is|use|has|with|store|output)_|causal|trans", False),
    (r"eps|scale$", 0.5),
    (r"stages|batch|heads?(_kv)?$|groups|split|^(B|H|Hg|HV)$", 2),
    (r"(?i:threads)|dim|^D?[KV]$", 128),
    (r"(?i:block)|chunk|tile|^B[A-Z]$", 64),
    (r"", 256),
)
"""By its name, what TileLang gets for a parameter with no example value. The checks never see these."""


class Judge(Compilers):
    """Runs one job for each verdict. The further jobs, which look for the statement at fault, are refused."""

    def verdict(self, subject, options):
        self._is_asked = False
        result = compile_subject(self, subject, options)
        if result.problem or result.is_accepted:
            return {"verdict": "none" if result.problem else "accepted", "reason": result.problem}
        return {"verdict": "rejected", "reason": result.diagnostics[0].message}

    def run(self, *arguments):
        if self._is_asked:
            raise NoVerdict
        self._is_asked = True
        return super().run(*arguments)


def read(verdicts):
    return [json.loads(line) for line in verdicts.read_text().splitlines()] if verdicts.exists() else []


def kernel_files(folder):
    return [path for path in sorted(folder.resolve().rglob("*.py")) if b"T.Kernel" in path.read_bytes()]


@cache
def workspace_of(root):
    return Workspace([root])


def analysed(path, text):
    """Analyse a text as an editor does that has the whole project open."""
    root = next(
        (up for up in path.parents if any((up / name).exists() for name in _PROJECT_FILES)), path.parent
    )
    return workspace_of(root).analyze(0, text, path=path)


def edited(source, line, text):
    lines = source.split("\n")
    return Text("\n".join([*lines[:line], text, *lines[line + 1 :]]))


def draw_kernel(path, source, options, rng):
    """Return one of a file's kernels, and its lines."""
    analysis = analysed(path, Text(source))
    for script in rng.sample(scripts := analysis.find_scripts(), len(scripts)):
        lines = range(script.range.start.line, script.range.end.line + 1)
        if len(lines) <= options.longest and any("T.alloc_" in analysis.text.line(line) for line in lines):
            return replace(of_script(analysis, script, None), target=Target.parse(options.target)), lines
    return None, None


def stand_in(name):
    return repr(next(value for pattern, value in _STAND_INS if re.search(pattern, name)))


def verdicts_on(path, judge, options):
    """Yield the verdict on one kernel of a file and, if TileLang accepts it, those on slips in it."""
    source, rng = path.read_text(encoding="utf-8"), random.Random(path.name + options.seed)
    subject, lines = draw_kernel(path, source, options, rng)
    if subject is None:
        yield {"verdict": "none", "reason": "it has no short kernel with a tile"}
        return
    job = CompileOptions(path, options.python, seconds=options.seconds)
    verdict = judge.verdict(subject, job)
    while missing := set(re.findall(r"(\w+)=\.\.\.", verdict["reason"] or "")) - subject.stated.keys():
        subject = replace(subject, stated={**subject.stated, **{name: stand_in(name) for name in missing}})
        verdict = judge.verdict(subject, job)
    yield {"stand_ins": subject.stated, **verdict}
    if verdict["verdict"] == "accepted":
        for kind, line, text in islice(tile_slips(source, lines, rng), options.each):
            verdict = judge.verdict(replace(subject, text=edited(source, line, text)), job)
            yield {"kind": kind, "line": line, "text": text, **verdict}


def judge(options):
    done, groups = {row["path"] for row in read(options.verdicts)}, []
    for folder in options.folders:
        paths = kernel_files(folder)
        groups.append(random.Random(options.seed).sample(paths, len(paths))[: options.files])
    with contextlib.closing(Judge()) as tilelang, options.verdicts.open("a") as output:
        # The folders take turns, so that a run may be stopped at any time.
        for path in (
            path for turn in zip_longest(*groups) for path in turn if path and str(path) not in done
        ):
            for row in verdicts_on(path, tilelang, options):
                print(json.dumps({"path": str(path), **row}), file=output, flush=True)


def findings(path, text):
    found = analysed(path, text).diagnostics
    return [item for item in found if item.severity in (Severity.ERROR, Severity.WARNING)]


def score(options):
    counts, before = Counter(), {}
    for row in read(options.verdicts):
        if "kind" not in row or row["verdict"] == "none":
            continue
        path = Path(row["path"])
        source = path.read_text(encoding="utf-8")
        if path not in before:
            before[path] = {(item.code, item.range.start.line) for item in findings(path, Text(source))}
        found = findings(path, edited(source, row["line"], row["text"]))
        new = [item for item in found if (item.code, item.range.start.line) not in before[path]]
        worst = min(new, key=lambda item: item.severity is not Severity.ERROR, default=None)
        result = row["verdict"], worst.severity.name.lower() if worst else "silent"
        counts[result] += 1
        if result in (("rejected", "silent"), ("accepted", "error")) or options.all:
            print(f"{path}:{row['line'] + 1}: {', '.join(result)}: {row['kind']}: {row['text'].strip()}")
            print(
                *(f"    {said[:300]}" for said in (row["reason"], worst and worst.message) if said), sep="\n"
            )
    for result, count in sorted(counts.items()):
        print(f"{count:5} {', '.join(result)}")


def shapes(options):
    for folder in options.folders:
        counts = Counter()
        for path in kernel_files(folder)[:: options.every]:
            analysis = analysed(path, Text(path.read_text(encoding="utf-8")))
            for line, text in enumerate(analysis.text.lines):
                if allocation := _ALLOCATION.match(text):
                    shown = hover(analysis, Position(line, allocation.start(1)))
                    said = shown.plain() if shown else ""
                    result = "guessed" if "same name on" in said else "concrete"
                    counts[result if _CONCRETE.search(said) else "open"] += 1
                    if options.all and not _CONCRETE.search(said):
                        print(f"{path}:{line + 1}: {said.partition(chr(10))[0]}")
        print(f"{folder}: {counts.total()} allocations: {dict(sorted(counts.items()))}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    judging, scoring = commands.add_parser("judge"), commands.add_parser("score")
    for command, run in ((judging, judge), (scoring, score)):
        command.add_argument("verdicts", type=Path)
        command.set_defaults(run=run)
    judging.add_argument("folders", type=Path, nargs="+")
    judging.add_argument("--python", help="the interpreter that has TileLang")
    judging.add_argument("--target", default="sm_90a")
    judging.add_argument("--files", type=int, help="the most files to draw from each folder")
    judging.add_argument("--each", type=int, default=8, help="the number of slips in each kernel")
    judging.add_argument("--longest", type=int, default=150, help="the most lines that a kernel may have")
    judging.add_argument("--seconds", type=float, default=120, help="the time limit of each verdict")
    judging.add_argument("--seed", default="0")
    scoring.add_argument("--all", action="store_true", help="list every slip, and not only the misses")
    hovering = commands.add_parser("shapes")
    hovering.add_argument("folders", type=Path, nargs="+")
    hovering.add_argument("--every", type=int, default=1, metavar="N", help="read only one file in N")
    hovering.add_argument(
        "--all", action="store_true", help="list the allocations that have no concrete shape"
    )
    hovering.set_defaults(run=shapes)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
