"""Scripts with many kinds of node, for the tests of paths."""

from support.suites import IMPORTS

KERNEL = (
    IMPORTS
    + """
@T.prim_func(s_tir=True)
def kernel(A: T.Buffer((16, 8), "float32"), h: T.handle, n: T.int32):
    T.func_attr({"tirx.noalias": True, "level": 2})
    B = T.match_buffer(h, (16,), "float32", align=128)
    C = T.sblock_alloc_buffer((16,), "float16", scope="shared")
    for i, k in T.grid(16, 8):
        with T.sblock("sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            T.reads(A[vi, vk])
            T.writes(B[vi])
            T.sblock_attr({"stage": 1})
            with T.init():
                B[vi] = 0.0
            B[vi] = B[vi] + A[vi, vk] * 2.0
    for j in T.serial(16, annotations={"unroll": 4}):
        with T.sblock("copy"):
            vj = T.axis.spatial(16, j)
            C[vj] = B[vj]
    for t in T.thread_binding(16, thread="threadIdx.x"):
        if t < n:
            B[t] = T.max(T.exp(B[t]), A[t, 0])
            B[t] = A[t // 2, t % 2] + T.Cast("float32", n * n)
        else:
            B[t] = T.if_then_else(n > 3, 1.5, B[t])
"""
)

THREADS = (
    IMPORTS
    + """
@T.inline
def clear(buffer, at):
    buffer[at] = 0

@T.prim_func
def threads(A: T.Buffer((64,), "int32"), limit: T.int32):
    assert limit > 0, "no work"
    T.device_entry()
    tx = T.thread_id([64])
    S = T.alloc_shared((64,), "int32")
    total = 0
    bound: T.let = limit * 2
    clear(S, tx)
    while total < bound:
        total = total + A[tx]
        T.cuda.cta_sync()
    with T.attr(0, "stage", 1):
        A[tx] = total - S[63 - tx]
"""
)

MODULE = (
    IMPORTS
    + """
@I.ir_module
class Module:
    I.module_attrs({"level": 3})

    @T.prim_func(s_tir=True, private=True)
    def double(X: T.Buffer((4, 2), "float32"), Y: T.Buffer((4, 2), "float32")):
        for i, j in T.grid(4, 2):
            with T.sblock("double"):
                vi, vj = T.axis.remap("SS", [i, j])
                Y[vi, vj] = X[vi, vj] + X[vi, vj]

    @R.function
    def main(x: R.Tensor((4, 8), "float32"), w: R.Tensor((8, 2), "float32"), flag: R.Tensor((), "bool")):
        cls = Module
        with R.dataflow():
            y: R.Tensor((4, 2), "float32") = R.matmul(x, w)
            z = R.add(R.nn.relu(y), y)
            d = R.call_tir(cls.double, (z,), out_ty=R.Tensor((4, 2), "float32"))
            s = R.sum(d, axis=[1], keepdims=True)
            R.output(s, d)
        if flag:
            r = R.multiply(s, R.const(2.0, "float32"))
        else:
            r = R.subtract(s, s)
        return (r, d)
"""
)

SYMBOLIC = (
    IMPORTS
    + """
@R.function
def symbolic(x: R.Tensor(("n", 4), "float32"), y: R.Tensor(ndim=2, dtype="float32")) -> R.Tensor(ndim=1):
    n = T.int64()
    m = T.int64()
    a = R.match_cast(y, R.Tensor((m, 4), "float32"))
    b = R.concat((x, a), axis=0)
    c = R.astype(R.reshape(b, ((n + m) * 4,)), "float16")
    return c
"""
)

ALL = [KERNEL, THREADS, MODULE, SYMBOLIC]


def covered(source, span):
    """Return the text of a range, up to the end of its first line."""
    (line, start), (last, end) = span
    return source.split("\n")[line][start : end if last == line else None]
