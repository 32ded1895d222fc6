"""Time references, rename and workspace symbols in a large generated workspace.

    python tools/workspace_benchmark.py [--server "ir-lsp --stdio"]

One constant has 150 importers, of ten kernels each, among 19,990 files.
"""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmark import position, start, timed

SIZES = """\
from tvm.script import tirx as T

WIDTH = 64


@T.prim_func
def clear(A: T.Buffer((WIDTH,), "float32")):
    A[0] = 0.0
"""
IMPORTS = "from tvm.script import tirx as T\nfrom sizes import WIDTH\n"
KERNEL = """

@T.prim_func(s_tir=True)
def scale_{0}(A: T.Buffer((WIDTH, 8), "float32"), B: T.Buffer((WIDTH, 8), "float32")):
    for i, j in T.grid(WIDTH, 8):
        with T.sblock("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * 2.0
"""
PLAIN = (
    "import os\nfrom pathlib import Path\n"
    + "\n\ndef size(name):\n    return Path(name).stat().st_size\n" * 20
)


def generate(root, files, importers):
    (root / "sizes.py").write_text(SIZES)
    for number in range(files - 1):
        folder = root / f"package_{number // 400}" / f"part_{number // 20}"
        folder.mkdir(parents=True, exist_ok=True)
        is_importer = number % (files // importers) == 0 and number // (files // importers) < importers
        kernels = (KERNEL.format(f"{number}_{each}") for each in range(10))
        (folder / f"module_{number}.py").write_text(IMPORTS + "".join(kernels) if is_importer else PLAIN)


def cpu_seconds(server):
    return sum(server.process.cpu_times()[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--server", action="append", help="may be given several times")
    parser.add_argument("--files", type=int, default=19_990)
    parser.add_argument("--importers", type=int, default=150)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        generate(root, options.files, options.importers)
        for command in options.server or ["ir-lsp --stdio"]:
            with ExitStack() as stack:
                document = start(stack, command, root / "sizes.py", SIZES)
                server, at = document.server, {"textDocument": document.id, "position": position(6, 24)}
                references = "textDocument/references", {**at, "context": {"includeDeclaration": True}}
                symbols = "workspace/symbol", {"query": "scale_133_1"}
                rename = "textDocument/rename", {**at, "newName": "COLUMNS"}
                for method, params in (references, references, symbols, symbols, rename, rename):
                    before = cpu_seconds(server)
                    wait = timed(lambda: server.request(method, **params)) / 1000  # noqa: B023
                    cpu = cpu_seconds(server) - before
                    print(
                        f"{command}: {method}: {wait:.2f} s, {cpu:.2f} s of CPU, {server.megabytes():.0f} MB"
                    )


if __name__ == "__main__":
    main()
