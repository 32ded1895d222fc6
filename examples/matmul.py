"""Schedulable TIR: a matrix product followed by ReLU."""

from tvm.script import tirx as T

M, N, K = 128, 64, 32


@T.macro
def relu(source, target, i, j):
    with T.sblock("relu"):
        vi, vj = T.axis.remap("SS", [i, j])
        target[vi, vj] = T.max(source[vi, vj], T.float32(0))


@T.prim_func(s_tir=True)
def matmul_relu(a: T.handle, b: T.handle, out: T.Buffer((M, N), "float32")):
    T.func_attr({"tirx.noalias": True})
    A = T.match_buffer(a, (M, K), "float16")
    B = T.match_buffer(b, (K, N), "float16")
    product = T.sblock_alloc_buffer((M, N), "float32")
    for i, j, k in T.grid(M, N, K):
        with T.sblock("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            T.reads(A[vi, vk], B[vk, vj])
            T.writes(product[vi, vj])
            with T.init():
                product[vi, vj] = T.float32(0)
            product[vi, vj] += T.Cast("float32", A[vi, vk]) * T.Cast("float32", B[vk, vj])
    for i, j in T.grid(M, N):
        relu(product, out, i, j)
