"""Time a fresh analysis of generated files at one size and at four times that size.

    python tools/growth_benchmark.py [NAME...]

A ratio near 4 is linear. The times are CPU milliseconds, and include the deep tier.
"""

import argparse
import gc
import textwrap
import time

from ir_parser import analyze

TVM = """\
import tvm
from tvm import s_tir
from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T
"""
TILELANG = "import tilelang\nimport tilelang.language as T\n"
LITE = "import tirx_kernels.tirx_lite as txl\n"
NEXT = "from tvm_tirx.script import tirx as T\n"


def repeat(count, text, separator="\n"):
    """Join copies of a text, with `#` as each copy's number and `$` as the next number."""
    return separator.join(text.replace("#", str(k)).replace("$", str(k + 1)) for k in range(count))


def block(header, *body):
    return f"{header}\n" + textwrap.indent("\n".join(body), "    ") + "\n"


def kernel(*body, flags="", more=""):
    return block(f'@T.prim_func({flags})\ndef f(A: T.Buffer((64,), "int32"), n: T.int32{more}):', *body)


def tiles(*body):
    header = "@T.prim_func\ndef f(A: T.Tensor((64, 64), T.float32), B: T.Tensor((64, 64), T.float32)):"
    return block(header, block("with T.Kernel(1, threads=128):", *body))


def factory(name, *body):
    inner = block('@T.prim_func\ndef f(A: T.Buffer((rows,), "int32")):', *body)
    return block(f"def {name}(rows):", inner, "return f")


def tile_factory(name, *body):
    inner = block("@T.prim_func\ndef f(A: T.Tensor((rows,), T.float32)):", block("with T.Kernel(1):", *body))
    return block(f"def {name}(rows):", inner, "return f")


def graph(*body):
    return block('@R.function\ndef g(x0: R.Tensor((8,), "float32")):', *body)


def gpu(*body):
    return kernel("T.device_entry()", "T.cta_id([1])", "t = T.thread_id([64])", *body)


def stage(name):
    inner = block(f'with T.sblock("{name}"):', 'v = T.axis.remap("S", [i])', "A[v] = A[v] + 1")
    return block("for i in range(64):", inner)


# Each row has the smaller size, and a function that writes a file of any size.
FILES = {
    "errors in one line": (100, lambda n: TVM + kernel(f"T.call_packed('p', {repeat(n, 'A[#, 0]', ', ')})")),
    "warnings in one line": (100, lambda n: TVM + kernel(f"A[0] = {repeat(n, 'A[64 + #]', ' + ')}")),
    "errors in one statement": (100, lambda n: TVM + kernel("T.call_packed('p',", repeat(n, "u#,"), ")")),
    "undefined names": (200, lambda n: TVM + kernel(repeat(n, "value# = 1\nA[0] = valeu#"))),
    "syntax errors": (100, lambda n: TVM + kernel(repeat(n, "A[0] = (# +\nA[1] = 2"))),
    "elif with errors": (
        50,
        lambda n: TVM + kernel("if n < 0:\n    A[0] = 0", repeat(n, "elif n == #:\n    A[#, 0] = 1")),
    ),
    "elif with warnings": (
        20,
        lambda n: TVM + kernel("if n < 0:\n    A[0] = 0", repeat(n, "elif n == #:\n    A[64 + #] = 1")),
    ),
    "factories with calls": (50, lambda n: TVM + repeat(n, factory("make#", "A[9] = 1") + "make#(8)")),
    "tile factories with calls": (
        25,
        lambda n: TILELANG + repeat(n, tile_factory("make#", "A[0] = 1") + "make#(8)"),
    ),
    "calls of one factory": (200, lambda n: TVM + factory("make", "A[9] = 1") + repeat(n, "make($)")),
    "warnings in a factory": (
        100,
        lambda n: TVM + "# ir-lsp: let rows=8\n" + factory("make", repeat(n, "A[8 + #] = 1")),
    ),
    "warnings in a tile factory": (
        100,
        lambda n: TILELANG + tile_factory("make", repeat(n, "A[8 + #] = 1")) + "make(8)\n",
    ),
    "buffers": (
        100,
        lambda n: TVM + kernel(repeat(n, 'B# = T.alloc_buffer((4,), "int32")\nB#[0] = 1\nA[0] = B#[1]')),
    ),
    "stores to one buffer": (
        100,
        lambda n: TVM + kernel(f'B = T.alloc_buffer(({n},), "int32")', repeat(n, "B[#] = 1\nA[0] = B[#]")),
    ),
    "parameters": (100, lambda n: TVM + kernel("A[0] = n", more=repeat(n, ", B#: T.Buffer((4,))", ""))),
    "inline functions": (100, lambda n: TVM + kernel(repeat(n, "@T.inline\ndef h#():\n    A[0] = #\nh#()"))),
    "blocks": (50, lambda n: TVM + kernel(repeat(n, stage("b#")), flags="s_tir=True")),
    "schedule steps": (
        25,
        lambda n: (
            TVM
            + kernel(repeat(n, stage("b#")), flags="s_tir=True")
            + "sch = s_tir.Schedule(f)\n"
            + repeat(n, '(i,) = sch.get_loops(sch.get_sblock("b#"))\nsch.split(i, [None, 4])')
        ),
    ),
    "functions of a module": (
        50,
        lambda n: (
            TVM + block("@I.ir_module\nclass M:", repeat(n, kernel("A[0] = #").replace("def f", "def f#")))
        ),
    ),
    "bindings": (250, lambda n: TVM + graph(repeat(n, "x$ = R.add(x#, x0)"), f"return x{n}")),
    "unused bindings": (250, lambda n: TVM + graph(repeat(n, "x$ = R.exp(x0)"), "return x0")),
    "barriers": (
        50,
        lambda n: (
            TVM
            + gpu(
                'S = T.alloc_buffer((64,), "int32", scope="shared")',
                repeat(n, "S[t] = #\nT.cuda.cta_sync()\nA[t] = S[63 - t]\nT.cuda.cta_sync()"),
            )
        ),
    ),
    "races": (
        50,
        lambda n: (
            TVM
            + gpu(
                'S = T.alloc_buffer((64,), "int32", scope="shared")', repeat(n, "S[t] = #\nA[t] = S[63 - t]")
            )
        ),
    ),
    "tiles": (
        50,
        lambda n: (
            TILELANG
            + tiles(repeat(n, "f# = T.alloc_fragment((64, 64), T.float32)\nT.copy(A, f#)\nT.copy(f#, B)"))
        ),
    ),
    "uses of one tile": (
        50,
        lambda n: (
            TILELANG
            + tiles(
                "f = T.alloc_fragment((64, 64), T.float32)\nT.copy(A, f)",
                repeat(n, "for i, j in T.Parallel(64, 64):\n    f[i, j] += #\nT.copy(f, B)"),
            )
        ),
    ),
    "traced statements": (
        100,
        lambda n: (
            LITE
            + block(
                "@txl.kernel(warps=1, grid=1)\ndef f(n: txl.i32):",
                repeat(n, "x# = txl.local_scalar(txl.i32, init=n)\ny# = x# + 1\ntxl.assign(x#, y#)"),
            )
        ),
    ),
    "assignments in branches": (
        100,
        lambda n: NEXT + block("@T.function\ndef f(n: T.int32):", repeat(n, "k# = n\nif n < #:\n    k# = 1")),
    ),
}


def measure(source):
    """Return the CPU milliseconds of an analysis, and its number of diagnostics."""
    gc.collect()
    gc.disable()
    started = time.process_time()
    count = len(analyze(source).diagnostics)
    spent = 1000 * (time.process_time() - started)
    gc.enable()
    return spent, count


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="run the rows that contain this text")
    parser.add_argument("--scale", type=float, default=1, help="multiply each size by this")
    options = parser.parse_args()
    print("| File | Size | Diagnostics | ms | At four times the size | Ratio |\n|---|---|---|---|---|---|")
    for name, (size, write) in FILES.items():
        if not options.names or any(part in name for part in options.names):
            size = round(size * options.scale)
            measure(write(2))
            (small, count), (large, _) = measure(write(size)), measure(write(4 * size))
            print(
                f"| {name} | {size} | {count} | {small:.0f} | {large:.0f} | {large / small:.1f} |", flush=True
            )


if __name__ == "__main__":
    main()
