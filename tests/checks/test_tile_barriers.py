"""TileLang's explicit barriers: each kind of mistake, beside the nearest kernel that is correct."""

import textwrap
from functools import partial

import pytest

from ir_parser import analyze
from oracles.adapters.tilelang import judge
from oracles.tools import TOOLS

HEADER = """\
import tilelang.language as T

@T.prim_func
def kernel(A: T.Tensor((64, 512), "float16"), C: T.Tensor((64, 64), "float32")):
    with T.Kernel(1, threads=256):
        tx = T.get_thread_binding()
        S = T.alloc_shared((2, 64, 64), "float16")
        total = T.alloc_fragment((64, 64), "float32")
"""
RING = """
    full = T.alloc_barrier([128] * 2)
    empty = T.alloc_barrier([128, 128])
    with T.ws(0):
        T.clear(total)
    for k in range(8):
        with T.ws(1):
            T.barrier_wait(empty[k % 2], k // 2 % 2 ^ 1)
            T.tma_copy(A[:, k * 64 : k * 64 + 64], S[k % 2, :, :], barrier=full[k % 2])
            T.barrier_arrive(full[k % 2])
        with T.ws(0):
            T.mbarrier_wait_parity(parity=k // 2 % 2, mbarrier=full[k % 2])
            T.gemm(S[k % 2, :, :], S[k % 2, :, :], total)
            T.mbarrier_arrive(empty[k % 2])
    with T.ws(0):
        T.copy(total, C)
"""
# No barrier of the author's keeps the first warp from running ahead. The compiler adds one.
ONE_TEAM = """
    landed = T.alloc_barrier(1)
    T.clear(total)
    for k in range(8):
        T.tma_copy(A[:, k * 64 : k * 64 + 64], S[0, :, :], barrier=landed)
        if T.shuffle_elect(0):
            T.barrier_arrive(landed)
        T.barrier_wait(landed, k % 2)
        for i, j in T.Parallel(64, 64):
            total[i, j] += S[0, i, j]
    T.copy(total, C)
"""
# Here too the compiler's barriers, which are the whole block's, keep the producer from running ahead.
SHARED_LOOP = """
    full = T.alloc_barrier(128)
    for k in range(8):
        if tx >= 128:
            T.tma_copy(A[:, k * 64 : k * 64 + 64], S[0, :, :], barrier=full)
            T.barrier_arrive(full)
        if tx < 128:
            T.barrier_wait(full, k % 2)
            T.copy(S[0, :, :], C)
"""
OWN_LOOPS = """
    full, empty, unwatched = T.alloc_barrier(128), T.alloc_barrier(128), T.alloc_barrier(128)
    if tx >= 128:
        for k in range(8):
            T.barrier_wait(empty, k % 2 ^ 1)
            T.tma_copy(A[:, k * 64 : k * 64 + 64], S[0, :, :], barrier=full)
            T.barrier_arrive(full)
    else:
        for k in range(8):
            T.barrier_wait(full, k % 2)
            T.copy(S[0, :, :], C)
            T.barrier_arrive(empty)
            T.barrier_arrive(unwatched)
"""
TENSOR_CORES = """
    product = T.alloc_tmem((64, 64), "float32")
    done = T.alloc_barrier(1)
    T.copy(A[:, :64], S[0, :, :])
    T.sync_threads()
    if tx < 128:
        T.tcgen05_gemm(S[0, :, :], S[0, :, :], product, mbar=None, clear_accum=True)
        T.tcgen05_gemm(S[0, :, :], S[0, :, :], product, mbar=done)
    T.barrier_wait(done, 0)
    T.copy(product, total)
    T.copy(total, C)
"""
NUMBERED = """
    ready = T.alloc_barrier(128)
    if tx < 128:
        T.sync_threads()
        T.named_barrier_arrive(3, 256)
        T.sync_threads(101, 128)
        T.barrier_wait(ready[0], 0)
    else:
        T.sync_threads(3, 256)
        T.barrier_arrive(ready[0])
    T.fill(C, 0)
"""
# The kernel, what to replace in it, the replacement, the rule, and words of the message.
MISTAKES = [
    (RING, "[128] * 2", "[256] * 2", "deadlock", "`full[0]`, which has had 128 of its 256 arrivals"),
    (RING, "[128, 128]", "[32, 32]", "barrier-count", "`empty[0]`"),
    (RING, "% 2 ^ 1", "% 2", "deadlock", "no other warp can move"),
    (RING, "T.mbarrier_arrive(empty[k % 2])", "pass", "deadlock", "warps 4-7 wait here for phase 0"),
    (RING, "parity=k // 2 % 2", "parity=k // 2 % 2 ^ 1", "deadlock", "its parity is not the one asked for"),
    (RING, "mbarrier=full[k % 2]", "mbarrier=full[1 - k % 2]", "unawaited-copy", "phase 0 of `full[0]`"),
    (OWN_LOOPS, "T.barrier_wait(empty, k % 2 ^ 1)", "pass", "deadlock", "of `full[0]`"),
    (ONE_TEAM, "T.barrier_wait(landed, k % 2)", "pass", "unawaited-copy", "phase 0 of `landed[0]`"),
    (ONE_TEAM, "landed, k % 2", "landed, 0", "deadlock", "phase 2 of `landed[0]`"),
    (ONE_TEAM, "shuffle_elect(0)", "shuffle_elect(128)", "barrier-count", "`landed[0]`"),
    (SHARED_LOOP, "full, k % 2", "full, k % 2 ^ 1", "deadlock", "of `full[0]`"),
    (OWN_LOOPS, "T.copy(S[0, :, :], C)", "T.barrier_wait(empty, k % 2)", "deadlock", "no other warp"),
    (TENSOR_CORES, "alloc_barrier(1)", "alloc_barrier(128)", "deadlock", "1 of its 128 arrivals"),
    (NUMBERED, "sync_threads(3,", "sync_threads(4,", "deadlock", "no other warp can move"),
]
KERNELS = pytest.mark.parametrize("body", dict.fromkeys(row[0] for row in MISTAKES), ids=range(6))


def source(body):
    return HEADER + textwrap.indent(textwrap.dedent(body).strip("\n"), " " * 8) + "\n"


def warnings(analysis):
    assert not analysis.failures
    return [item for item in analysis.diagnostics if item.severity in ("warning", "error")]


def stops(analysis):
    return [item.message for item in analysis.statuses[0].reasons if "synchronisation" in item.message]


@KERNELS
def test_a_correct_kernel_is_simulated_to_its_end_in_silence(body):
    analysis = analyze(source(body))
    assert not warnings(analysis)
    assert not stops(analysis)


@pytest.mark.long
@KERNELS
def test_tilelang_lowers_the_correct_kernel(body):
    arch = "sm_100a" if "tmem" in body else "sm_90a"
    assert TOOLS["tilelang"].run(source(body), partial(judge, arch=arch)).accepted


@pytest.mark.parametrize(
    ("body", "old", "new", "code", "words"), MISTAKES, ids=lambda text: text.strip()[:24]
)
def test_one_mistake_gives_one_warning(body, old, new, code, words):
    assert old in body
    (warning,) = warnings(analyze(source(body.replace(old, new))))
    assert (warning.code, words in warning.message) == (code, True), warning.message


def test_a_layout_from_unknown_code_does_not_stop_the_simulation():
    body = RING.replace(
        "T.clear(total)", "T.clear(total)\n    T.annotate_layout({S: elsewhere.swizzled(S)})", 1
    )
    (warning,) = warnings(analyze("import elsewhere\n" + source(body.replace("[128] * 2", "[256] * 2"))))
    assert warning.code == "deadlock"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("range(8)", "T.Pipelined(8, num_stages=2)", "rearranged by the compiler"),
        ("full = T.alloc_barrier", "full = T.alloc_cluster_barrier", "other blocks"),
        ("T.clear(total)", "elsewhere.release(empty[0])", "is given to code"),
        ("T.barrier_arrive(full[k % 2])", 'T.call_extern("int32", "signal")', "the effect of"),
    ],
)
def test_nothing_is_reported_from_beyond_what_is_not_known(old, new, words):
    faulty = RING.replace("T.mbarrier_arrive(empty[k % 2])", "pass")
    analysis = analyze("import elsewhere\n" + source(faulty.replace(old, new)))
    assert not [item for item in warnings(analysis) if item.code == "deadlock"]
    (stop,) = stops(analysis)
    assert words in stop
