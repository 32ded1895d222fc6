"""Relax: a two-layer network with a symbolic batch size, and a kernel for its activation."""

from tvm.script import ir as I
from tvm.script import relax as R
from tvm.script import tirx as T


@I.ir_module
class Mlp:
    @T.prim_func(private=True, s_tir=True)
    def square(a: T.handle, b: T.handle):
        rows = T.int64()
        A = T.match_buffer(a, (rows, 128), "float32")
        B = T.match_buffer(b, (rows, 128), "float32")
        for i, j in T.grid(rows, 128):
            with T.sblock("square"):
                vi, vj = T.axis.remap("SS", [i, j])
                B[vi, vj] = A[vi, vj] * A[vi, vj]

    @R.function
    def main(
        x: R.Tensor(("batch", 784), "float32"),
        w1: R.Tensor((128, 784), "float32"),
        w2: R.Tensor((128, 10), "float32"),
    ):
        batch = T.int64()
        cls = Mlp
        with R.dataflow():
            hidden = R.matmul(x, R.permute_dims(w1))
            active = R.call_tir(cls.square, (hidden,), out_ty=R.Tensor((batch, 128), "float32"))
            scores = R.nn.softmax(R.matmul(active, w2))
            R.output(scores)
        return scores
