"""Each kind of hazard that the simulator reports, beside the nearest kernel that is correct."""

import textwrap

import pytest

from ir_parser import analyze

HEADER = """\
from tvm.script import tirx as T
from tvm.script.tirx import tile as Tx
from tvm.tirx.lang.pipeline import MBarrier, Pipeline, PipelineState, TCGen05Bar, TMABar
from tvm.tirx.lang.smem_desc import SmemDescriptor
from tvm.tirx.lang.warp_role import WarpRole

LOAD = T.ptx["cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"]
STORE = T.ptx["cp.async.bulk.global.shared::cta.bulk_group"]
COPY = T.ptx["cp.async.ca.shared.global"]
MMA = T.ptx["tcgen05.mma.cta_group::1.kind::f16"]

@T.prim_func
def kernel(A: T.Buffer((256,), "float32"), I: T.Buffer((4,), "int32"), n: T.int32):
    T.device_entry()
    block = T.cta_id([2])
    warp = T.warp_id([4])
    lane = T.lane_id([32])
    pool = T.SMEMPool()
    S = pool.alloc((4, 32), "float32", align=128)
"""


def source(body):
    return HEADER + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n    pool.commit()\n"


def warnings(text):
    analysis = analyze(text, tvm_version="0.27")
    assert not analysis.failures
    return [item for item in analysis.diagnostics if item.severity in ("warning", "error")]


def line(text, place):
    return text.split("\n")[place.start.line].strip()


RING = """
    pipe = Pipeline(pool, 2, full="mbar", empty="mbar", init_full=32, init_empty=32)
    T.cuda.cta_sync()
    if warp == 1:
        get = PipelineState(2, 0)
        for i in range(6):
            pipe.full.wait(get.stage, get.phase)
            A[block * 32 + lane] = S[get.stage, 31 - lane]
            pipe.empty.arrive(get.stage)
            get.advance()
    with WarpRole(warp, 0):
        put = PipelineState(2, 1)
        for j in range(6):
            pipe.empty.wait(put.stage, put.phase)
            S[put.stage, lane] = 1.0
            pipe.full.arrive(put.stage)
            put.advance()
"""
BULK_LOAD = """
    landed = TMABar(pool, 1)
    landed.init(1)
    T.cuda.cta_sync()
    if warp == 0 and lane == 0:
        landed.arrive(0, 512)
        LOAD(S.ptr_to([0, 0]), A.ptr_to([0]), T.uint32(512), landed.ptr_to([0]))
    landed.wait(0, 0)
    T.evaluate(S[warp, lane])
"""
BULK_STORE = """
    for i in range(2):
        T.ptx.cp.async_.bulk.wait_group.read(0)
        T.cuda.cta_sync()
        S[warp, lane] = T.float32(i)
        T.ptx.fence.proxy.async_.shared__cta()
        T.ptx.bar.sync(1, 128)
        if warp == 0 and lane == 0:
            STORE(A.ptr_to([0]), S.ptr_to([0, 0]), T.uint32(512))
            T.ptx.cp.async_.bulk.commit_group()
"""
SMALL_COPIES = """
    if warp == 0:
        for i in range(2):
            COPY(S.ptr_to([i, lane]), A.ptr_to([lane]), 4)
            T.ptx.cp.async_.commit_group()
        T.ptx.cp.async_.wait_group(1)
        T.evaluate(S[0, lane])
        T.cuda.warp_sync()
        T.evaluate(S[0, 31 - lane])
"""
POLLING = """
    ready = MBarrier(pool, 1)
    ready.init(32)
    T.cuda.cta_sync()
    if warp == 3:
        ready.arrive(0)
    done: T.uint32 = 0
    while done == 0:
        T.ptx.mbarrier.try_wait.parity.shared.b64(done, ready.ptr_to([0]), T.uint32(0))
"""
ONE_WARP = """
    ready = MBarrier(pool, 1)
    ready.init(16)
    T.cuda.cta_sync()
    if warp == 0:
        if lane < 16:
            ready.wait(0, 0)
        if lane >= 16:
            ready.arrive(0)
"""
ONE_ARRIVAL = """
    ready = MBarrier(pool, 1)
    ready.init(1)
    T.cuda.cta_sync()
    if warp == 0:
        S[0, lane] = 1.0
        T.cuda.warp_sync()
        ready.arrive(0, pred=lane == 0)
    else:
        ready.wait(0, 0)
        T.evaluate(S[0, lane])
"""
CLUSTER = """
    rank = T.cta_id_in_cluster([2])
    ready = MBarrier(pool, 1)
    ready.init(128)
    T.cuda.cluster_sync()
    ready.arrive(0, remote=1 - rank)
    ready.wait(0, 0)
"""
NAMED = """
    if warp < 2:
        S[warp, lane] = 1.0
        T.ptx.bar.arrive(1, 128)
    else:
        T.ptx.bar.sync(1, 128)
        T.evaluate(S[warp - 2, lane])
"""
TENSOR_CORE = """
    done = TCGen05Bar(pool, 1)
    done.init(1)
    matrix = SmemDescriptor()
    matrix.init(S.ptr_to([0, 0]), 0, 64, 0)
    T.cuda.cta_sync()
    if warp == 1 and lane == 0:
        MMA(T.uint32(0), matrix.desc, matrix.add_16B_offset(8), T.uint32(0), 0, 0, 0, 0, False)
        done.arrive(0)
    done.wait(0, 0)
    S[warp, lane] = 0.0
"""
VIEWS = """
    other = pool.alloc((128,), "int32")
    S[warp, lane] = 1.0
    other.view(4, 32).sub[3 - warp][lane] = n
"""
POINTERS = """
    word: T.float32
    T.ptx.ld.global_.f32(word, A.ptr_to([block * 128 + warp * 32 + lane]))
    base: T.uint32 = T.cuda.cvta_generic_to_shared(S.ptr_to([warp, 0]))
    T.ptx.st.shared.f32(base + T.uint32(4 * lane), word)
    T.cuda.cta_sync()
    T.ptx.ld.shared.f32(word, S.ptr_to([3 - warp, lane]))
"""
TILES = """
    Tx.cta.copy(S[:, :], A.view(8, 32)[0:4, :])
    T.cuda.cta_sync()
    row = T.alloc_local((32,), "float32")
    Tx.copy(row[:], S[lane % 4, :])
"""
MESSAGE = """
    rounds = pool.alloc((1,), "int32")
    if warp == 0 and lane == 0:
        rounds[0] = 2
    T.cuda.cta_sync()
    for i in range(T.if_then_else(warp == 0, 2, rounds[0])):
        T.ptx.bar.sync(1, 128)
"""
DATA_DECIDES = """
    S[warp, lane] = 0.0
    if A[lane] > 0.0:
        S[warp, lane] = 1.0
    T.cuda.cta_sync()
    T.evaluate(S[3 - warp, lane])
"""
# One lane frees the stage for its warp, whose lanes have since passed a wait together.
ELECTED_RELEASE = """
    ready, free = MBarrier(pool, 1), MBarrier(pool, 1)
    ready.init(32)
    free.init(1)
    S[warp, lane] = 0.0
    T.cuda.cta_sync()
    if warp == 0:
        T.evaluate(S[1, lane])
        ready.wait(0, 0)
        free.arrive(0, pred=lane == 0)
    if warp == 1:
        ready.arrive(0)
        free.wait(0, 0)
        S[1, lane] = 1.0
"""
VOTES = """
    word = T.alloc_local((3,), "uint32")
    T.ptx.vote_sync.ballot.b32(word[0], lane < 3, T.uint32(0xFFFFFFFF))
    T.ptx.match.any.sync.b32(word[1], word[0] >> T.uint32(lane) & T.uint32(1), T.uint32(0xFFFFFFFF))
    T.ptx.bfind.u32(word[2], word[1])
    last: T.uint32 = T.cuda.__shfl_sync(T.uint32(0xFFFFFFFF), word[2], 0, 32)
    for i in range(T.if_then_else(warp == 0, 2, T.int32(last))):
        T.ptx.bar.sync(1, 128)
"""
PREFETCH = """
    COPY(S.ptr_to([warp, lane]), A.ptr_to([lane]), 4)
    T.ptx.cp.async_.commit_group()
    T.ptx.cp.async_.wait_group(0)
"""
HISTOGRAM = """
    S[warp, lane] = 0.0
    T.cuda.cta_sync()
    T.ptx.red.shared.add.f32(S.ptr_to([0, lane // 2]), 1.0)
    T.ptx.bar.sync(1, 128)
    T.evaluate(S[0, lane])
"""
# The kernel, what to replace in it, the replacement, the rule, and words of the message.
MISTAKES = [
    (RING, "init_full=32", "init_full=64", "deadlock", "`pipe.full[0]`, which has had 32 of its 64 arrivals"),
    (RING, "init_full=32", "init_full=16", "barrier-count", "makes 32 arrivals"),
    (RING, "PipelineState(2, 1)", "PipelineState(2, 0)", "deadlock", "no other warp can move"),
    (RING, "PipelineState(2, 0)", "PipelineState(3, 0)", "out-of-bounds", "`pipe.full[2]`"),
    (RING, "pipe.empty.arrive(get.stage)", "pass", "deadlock", "warp 0 waits here for phase 0"),
    (RING, "pipe.empty.wait(put.stage, put.phase)", "pass", "barrier-count", "before any warp has waited"),
    (RING, "pipe.full.wait(get.stage, get.phase)", "pass", "missing-barrier", "warp 1 reads `S[0, "),
    (RING, "for j in range(6)", "for j in range(5)", "deadlock", "phase 2 of `pipe.full[1]`"),
    (RING, "T.cuda.cta_sync()", "pass", "uninitialised-barrier", "before it is initialised"),
    (BULK_LOAD, "arrive(0, 512)", "arrive(0, 128)", "deadlock", "expects 128 bytes and has been sent 512"),
    (BULK_LOAD, "landed.wait(0, 0)", "pass", "unawaited-copy", "its phase of `landed[0]`"),
    (BULK_LOAD, "landed.init(1)", "pass", "uninitialised-barrier", "nothing has initialised"),
    (BULK_LOAD, "S.ptr_to([0, 0])", "S.ptr_to([1, 0])", "out-of-bounds", "bytes 128 to 639 of 512"),
    (BULK_LOAD, "A.ptr_to([0])", "A.ptr_to([1])", "misaligned-access", "a multiple of 16"),
    (BULK_STORE, "T.ptx.fence.proxy.async_.shared__cta()", "pass", "missing-fence", "ordinary stores"),
    (BULK_STORE, "read(0)", "read(1)", "unawaited-copy", "may still be reading"),
    (BULK_STORE, "T.ptx.cp.async_.bulk.commit_group()", "pass", "unawaited-copy", "never committed"),
    (SMALL_COPIES, "wait_group(1)", "wait_group(2)", "unawaited-copy", "no wait for its group"),
    (SMALL_COPIES, "T.cuda.warp_sync()", "pass", "unawaited-copy", "`S[0, "),
    (POLLING, "warp == 3", "warp == 3 and lane > 0", "deadlock", "31 of its 32 arrivals"),
    (ONE_WARP, "if lane >= 16", "T.cuda.warp_sync()\n        if lane >= 16", "deadlock", "0 of its 16"),
    (ONE_ARRIVAL, "T.cuda.warp_sync()", "pass", "missing-barrier", "warp 0 writes it"),
    (CLUSTER, "remote=1 - rank", "remote=0", "deadlock", "warps 0-3 of block 1"),
    (CLUSTER, "cluster_sync", "cta_sync", "uninitialised-barrier", "before it is initialised"),
    (NAMED, "arrive(1, 128)", "arrive(1, 96)", "barrier-count", "for 128 threads"),
    (NAMED, "128", "64", "barrier-count", "more use it at once"),
    (NAMED, "128", "256", "barrier-count", "the block has only 128"),
    (NAMED, "sync(1,", "sync(2,", "deadlock", "barrier 2, which has 64 of its 128 threads"),
    (TENSOR_CORE, "done.wait(0, 0)", "pass", "missing-barrier", "tensor core operation that reads `S`"),
    (VIEWS, "other = ", "pool.move_base_to(0)\n    other = ", "missing-barrier", "`S"),
    (POINTERS, "block * 128", "block * 129", "out-of-bounds", "`A[256]`"),
    (POINTERS, "4 * lane", "2 * lane", "misaligned-access", "a multiple of 4"),
    (POINTERS, "T.cuda.cta_sync()", "pass", "missing-barrier", "no barrier between"),
    (POINTERS, "ptr_to([warp, 0])", "ptr_to([0, 0])", "data-race", "both write"),
    (POINTERS, "T.ptx.st.shared", "if warp > 0: T.ptx.st.shared", "uninitialised-read", "nothing writes"),
    (TILES, "T.cuda.cta_sync()", "pass", "missing-barrier", "`S`"),
    (MESSAGE, "rounds[0] = 2", "rounds[0] = 3", "deadlock", "96 of its 128 threads"),
    (ELECTED_RELEASE, "ready.wait(0, 0)", "pass", "missing-barrier", "warp 0 reads it"),
    (PREFETCH, "T.ptx.cp.async_.commit_group()", "pass", "unawaited-copy", "without committing"),
    (HISTOGRAM, "T.cuda.cta_sync()", "pass", "missing-barrier", "no barrier between"),
    (HISTOGRAM, "T.ptx.bar.sync(1, 128)", "pass", "missing-barrier", "no barrier between"),
    (HISTOGRAM, "sync(1,", "sync(16,", "barrier-count", "from 0 to 15"),
    (BULK_LOAD, "init(1)", "init(0)", "barrier-count", "from 1 to 1,048,575"),
    (BULK_LOAD, "512", "504", "misaligned-access", "504 bytes"),
    (VOTES, "lane < 3", "lane < 4", "deadlock", "96 of its 128 threads"),
    (DATA_DECIDES, "T.cuda.cta_sync()", "T.cuda.warp_sync()", "missing-barrier", "no barrier between"),
]


@pytest.mark.parametrize("body", dict.fromkeys(row[0] for row in MISTAKES), ids=lambda body: body.split()[0])
def test_a_correct_kernel_is_simulated_to_its_end_in_silence(body):
    assert not warnings(source(body))
    (status,) = analyze(source(body), tvm_version="0.27").statuses
    assert not status.reasons


@pytest.mark.parametrize(
    ("body", "old", "new", "code", "words"), MISTAKES, ids=lambda text: text.strip()[:24]
)
def test_one_mistake_gives_one_warning(body, old, new, code, words):
    assert old in body
    (warning,) = warnings(source(body.replace(old, new)))
    assert (warning.code, words in warning.message) == (code, True), warning.message


def test_a_deadlock_shows_each_party_and_the_declarations():
    text = source(RING.replace("init_full=32", "init_full=64"))
    (warning,) = warnings(text)
    assert line(text, warning.range) == "pipe.full.wait(get.stage, get.phase)"
    story = {(line(text, note.location.range)[:16], note.message) for note in warning.related}
    assert story >= {
        ("pipe = Pipeline(", "`pipe.full[0]` is set to 64 arrivals here"),
        ("pipe.full.arrive", "warp 0 arrives here in phase 0 of `pipe.full[0]`"),
        ("get = PipelineSt", "`get.phase` starts at 0 here"),
    }


@pytest.mark.parametrize(
    ("old", "new", "needs"),
    [
        ("range(6)", "range(n)", ("n",)),
        ("range(6)", "range(I[0])", ("I",)),
        ("if warp == 1:", "if A[0] > 0.0:", ()),
        ("put.advance()", 'T.call_extern("int32", "advance")', ()),
        ("put.advance()", "elsewhere.advance(put.stage)", ()),
    ],
)
def test_nothing_is_reported_from_beyond_what_is_not_known(old, new, needs):
    text = "import elsewhere\n" + source(
        RING.replace("for j in range(6)", "for j in range(5)").replace(old, new)
    )
    assert not warnings(text)
    (status,) = analyze(text, tvm_version="0.27").statuses
    assert any("synchronisation" in reason.message for reason in status.reasons)
    assert tuple(status.needs) == needs


def test_an_unknown_call_after_a_branch_stops_the_warps_that_skip_the_branch():
    call = "if lane == 99:\n                S[0, 0] = 0.0\n            elsewhere.advance(put)"
    assert not warnings("import elsewhere\n" + source(RING.replace("put.advance()", call)))


@pytest.mark.parametrize(("extent", "comment"), [("n", "n={}"), ("I[0]", "I={}"), ("I[1]", "I=[0, {}]")])
def test_a_comment_gives_values_to_run_time_parameters(extent, comment):
    text = source(RING.replace("for i in range(6)", f"for i in range({extent})"))
    assert not warnings(f"# ir-lsp: let {comment.format(6)}\n{text}")
    assert [item.code for item in warnings(f"# ir-lsp: let {comment.format(7)}\n{text}")] == ["deadlock"]


def test_an_endless_kernel_is_left_at_the_budget(monkeypatch):
    monkeypatch.setattr("ir_parser.checks.sync.simulation.BUDGET", 50_000)
    text = source(RING.replace("range(6)", "range(1 << 30)"))
    assert not warnings(text)
    (status,) = analyze(text, tvm_version="0.27").statuses
    assert "longer than the simulation" in status.reasons[0].message


def test_stated_contents_are_read_through_views_of_other_widths():
    loads = """
    pair = T.alloc_local((1,), "uint64")
    T.ptx.ld.global_.u64(pair[0], I.view("uint64").ptr_to([1]))"""
    text = source(loads + RING.replace("for i in range(6)", 'for i in range(pair.view("int32")[1])'))
    assert not warnings(f"# ir-lsp: let I=[0, 0, 7, 6]\n{text}")
    assert [item.code for item in warnings(f"# ir-lsp: let I=[0, 0, 6, 7]\n{text}")] == ["deadlock"]


def test_a_tensor_map_parameter_needs_its_size_stated():
    copy = 'T.ptx["cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"]'
    body = BULK_LOAD.replace("LOAD", copy).replace("A.ptr_to([0]), T.uint32(512)", "T.address_of(tiles), 0")
    text = source(body).replace("n: T.int32", "tiles: T.TensorMap()")
    (status,) = analyze(text, tvm_version="0.27").statuses
    assert (status.reasons[0].message.partition(",")[0], status.needs) == (
        "byte totals are not checked",
        ("tiles",),
    )
    assert not warnings(f"# ir-lsp: let tiles=512\n{text}")
    assert "has been sent 256" in warnings(f"# ir-lsp: let tiles=256\n{text}")[0].message


def test_a_comment_stands_for_a_call_with_defaults_and_optional_parameters():
    parameters = "bias: T.Optional(T.handle), *, ROUNDS: T.constexpr, STAGES: T.constexpr = 2"
    body = RING.replace("pool, 2", "pool, STAGES").replace("j in range(6)", "j in range(ROUNDS)")
    body += "    if bias is not None:\n        pipe.full.wait(0, 1)\n"
    text = source(body).replace("@T.prim_func", "@T.jit").replace("n: T.int32", parameters)
    text += "def build(options):\n    return kernel.specialize(**options)\n"
    for stated, codes in (
        ("ROUNDS=6, bias=None", []),
        ("ROUNDS=5, bias=None", ["deadlock"]),
        ("ROUNDS=6, bias=True", ["deadlock"]),
    ):
        assert [item.code for item in warnings(f"# ir-lsp: let {stated}\n{text}")] == codes


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (POINTERS.replace("T.cuda.cta_sync()", "for i in range(n): T.cuda.cta_sync()"), "from here on"),
        (RING.replace("put.advance()", "put.advanse()"), "has a mistake"),
    ],
    ids=["pointers", "error"],
)
def test_a_kernel_that_is_not_simulated_is_partly_checked(body, words):
    (status,) = analyze(source(body), tvm_version="0.27").statuses
    assert any(words in reason.message for reason in status.reasons)
