"""Each element of a pool's buffers and views has the address that TVM gives it."""

import random

import numpy as np
import pytest

from ir_parser import analyze
from ir_parser.checks.sync.program.expressions import offsets_in
from ir_parser.ir.node import walk
from ir_parser.ir.stmt import DeclBuffer
from oracles.tools import TOOLS

PROGRAM = """\
from tvm.script import tirx as T

@T.prim_func
def kernel():
    T.device_entry()
    pool = T.SMEMPool()
    first = pool.alloc((5,), "uint8")
    tested = {}
"""
_OPERAND = 'pool.alloc_tcgen05_mma_AB((3, 16, 128), "{}", {})'
BUFFERS = [
    'pool.alloc((4, 6), "float32", align=16)',
    'pool.alloc((4, 6), "float32", align=16).view("uint8")',
    'pool.alloc((4, 6), "float16", align=16).view(3, 8).view("uint32")',
    'pool.alloc((4, 6, 2), "int32", align=4).permute(2, 0, 1)',
    'pool.alloc((4, 6, 2), "int32", align=4).sub[2, 1:4]',
    'pool.alloc((4, 8), "int32", align=4, layout=T.TileLayout(T.S[(2, 2, 8):(40, 1, 2)]))',
    'pool.alloc((16, 64), "float16", align=1024, layout=T.ComposeLayout(3, 3, 3, '
    "T.TileLayout(T.S[(16, 64)])))",
    *(_OPERAND.format(dtype, mode) for dtype in ("float16", "uint8") for mode in ('"auto"', '"none"')),
    _OPERAND.format("float16", '"auto"') + ".sub[2]",
    _OPERAND.format("float16", '"auto"') + '.view("uint32")',
]
POSITIONS = random.Random(0).sample(range(10_000), 12)


def real_offsets(names):
    import math

    import tvm

    statement = names["kernel"].body
    while not isinstance(statement, tvm.tirx.DeclBuffer):
        statement = statement.seq[-1] if isinstance(statement, tvm.tirx.SeqStmt) else statement.body
    buffer = statement.buffer
    size, simplify = math.prod(map(int, buffer.shape)), tvm.sym.Analyzer().simplify
    places = (int(simplify(buffer.layout.apply(position % size)["m"])) for position in POSITIONS)
    return size, [
        (int(buffer.elem_offset) + place) * tvm.DataType(str(buffer.dtype)).bits // 8 for place in places
    ]


@pytest.mark.parametrize("expression", BUFFERS)
def test_offsets_agree(expression):
    source = PROGRAM.format(expression)
    verdict = TOOLS["tvm"].run(source, real_offsets)
    assert verdict.accepted, verdict.detail
    size, expected = verdict.detail
    (kernel,) = analyze(source, tvm_version="0.27").scripts
    buffer = [node.buffer for node in walk([kernel]) if isinstance(node, DeclBuffer)][-1]
    start = buffer.ty.elem_offset.value * buffer.ty.dtype.bits // 8
    assert (start + offsets_in(buffer)(np.array(POSITIONS) % size)).tolist() == list(expected)
