"""TIRx: a factory for a GPU kernel that sums each row through shared memory."""

from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx

THREADS = 128


def make_row_sum(rows, columns, dtype="float32"):
    @T.prim_func
    def row_sum(source: T.Buffer((rows, columns), dtype), sums: T.Buffer((rows,), dtype)):
        T.device_entry()
        row = T.cta_id([rows])
        thread = T.thread_id([THREADS])
        staged = T.alloc_shared((1, columns), dtype)
        partial = T.alloc_shared((THREADS,), dtype)

        @T.inline
        def fold(stride):
            if thread < stride:
                partial[thread] = partial[thread] + partial[thread + stride]
            T.cuda.cta_sync()

        Tx.cta.copy(staged[0:1, :], source[row : row + 1, :])
        T.cuda.cta_sync()
        total = T.cast(0, dtype)
        for step in T.serial(columns // THREADS):
            column: T.let = step * THREADS + thread
            total = total + staged[0, column]
        partial[thread] = total
        T.cuda.cta_sync()
        for level in T.unroll(7):
            fold(THREADS // 2 >> level)
        if thread == 0:
            sums[row] = partial[0]

    return row_sum


row_sum = make_row_sum(64, 1024)
