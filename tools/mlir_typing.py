"""Times a keystroke's diagnostics in 5,000 lines of MLIR, for ir-lsp and for MLIR's own server.

`PYTHONPATH=tests python tools/mlir_typing.py [FILE]`. Without a file, it makes two: one of many functions,
and one of a single function. Both servers run at once and take each key in turn.
"""

import statistics
import sys
import time
from pathlib import Path

from support.lsp_client import PUSH, Client, span

LINES = 5000
THEIRS = "import os; os.execvp('mlir-lsp-server-22', ['mlir-lsp-server-22', '--log=error'])"
TYPED = "#typed = affine_map<(d0, d1)[s0] -> (d0 * 16 + d1 floordiv 4, s0 mod 8)>"
TYPED_INSIDE = "%typed = affine.apply affine_map<(d0)[s0] -> (d0 * 16 + s0 floordiv 4)>(%n)[%n]"

_ALIASES = """\
#stop{n} = affine_map<(d0)[s0] -> (d0 * 16 + {n}, s0)>
#flat{n} = affine_map<(d0, d1) -> (d0 * {n} + d1 mod 8)>
"""
_HEAD = "func.func @f{n}(%a: memref<?x?xf32>, %b: memref<?xf32>, %n: index) {{\n"
_BODY = """\
  affine.for %i = 0 to %n {{
    affine.for %j = 0 to min #stop{n}(%i)[%n] {{
      %k = affine.apply #flat{n}(%i, %j)
      %v = affine.load %a[%i + {n}, %j floordiv 2] : memref<?x?xf32>
      %w = arith.mulf %v, %v : f32
      affine.store %w, %b[%k] : memref<?xf32>
    }}
  }}
  linalg.generic {{indexing_maps = [affine_map<(d0, d1) -> (d0, d1)>, affine_map<(d0, d1) -> (d0)>],
                  iterator_types = ["parallel", "reduction"]}}
      ins(%a : memref<?x?xf32>) outs(%b : memref<?xf32>) {{
  ^bb0(%x: f32, %y: f32):
    %s = arith.addf %x, %y : f32
    linalg.yield %s : f32
  }}
"""
_TAIL = "  return\n}}\n"


def repeated(template, like):
    return "".join(template.format(n=n) for n in range(1, LINES // like.count("\n") + 2))


def sources():
    function = _HEAD + _BODY + _TAIL
    yield "many functions", repeated(_ALIASES, _ALIASES + function) + repeated(function, _ALIASES + function)
    aliases, body = (repeated(part, _ALIASES + _BODY) for part in (_ALIASES, _BODY))
    yield "one function", aliases + _HEAD.format(n=0) + body + _TAIL.format()


def keystrokes(documents, lines, line, typed):
    """Return each server's waits, in milliseconds. MLIR's server takes only whole texts."""
    waits = [[], []]
    for column, key in enumerate(typed):
        lines[line] = lines[line][:column] + key + lines[line][column:]
        changes = {"range": span(line, column, column), "text": key}, {"text": "\n".join(lines)}
        for document, change, own in zip(documents, changes, waits, strict=True):
            started = time.perf_counter()
            document.change(change)
            document.pushed(version=document.version)
            own.append(1000 * (time.perf_counter() - started))
    return waits


def measure(name, source):
    lines = source.split("\n")
    middle = next(n for n in range(len(lines) // 2, len(lines)) if "affine.for" in lines[n])
    lines[middle:middle] = ["", ""]
    lines.insert(0, "")
    with Client() as ours, Client(THEIRS) as theirs:
        documents, opening = [], []
        for client in (ours, theirs):
            client.initialize(capabilities=PUSH)
            started = time.perf_counter()
            documents.append(client.open("file:///typing.mlir", "\n".join(lines), "mlir"))
            found = len(documents[-1].pushed()["diagnostics"])
            opening.append(f"{1000 * (time.perf_counter() - started):.0f} ms, {found} diagnostics")
        print(f"{name}, {len(lines):,} lines. Opening: ir-lsp {opening[0]}; mlir-lsp-server {opening[1]}")
        # MLIR's server reads no further than the first error, which a half-typed line is.
        scenes = {
            "with the file valid": (middle + 1, " " * 60),
            "a statement in the middle": (middle + 2, TYPED_INSIDE),
            "an alias on the first line": (0, TYPED),
        }
        for place, scene in scenes.items():
            figures = [
                f"p50 {statistics.median(waits):.1f}, p95 {statistics.quantiles(waits, n=20)[-1]:.1f} ms"
                for waits in keystrokes(documents, lines, *scene)
            ]
            print(f"  Typing {place}: ir-lsp {figures[0]}; mlir-lsp-server {figures[1]}")


if __name__ == "__main__":
    for case in [(name, Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:]] or sources():
        measure(*case)
