"""The rules that the simulation of a kernel's synchronisation reports."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_KERNEL = """\
@T.prim_func
def f(A: T.Buffer((64,), "float32")):
    T.device_entry()
    T.cta_id([1])
    tx = T.thread_id([64])
"""
_TILE = 'S = T.alloc_buffer((64,), "float32", scope="shared")'
_BARRIER = 'ready = T.alloc_buffer((1,), "uint64", scope="shared")'
_ARRIVE = "T.ptx.mbarrier.arrive.shared.b64(ready.ptr_to([0]))"
_WAIT = "T.cuda.mbarrier_wait(ready.ptr_to([0]), 0)"


def _initialised(count: int) -> tuple[str, ...]:
    init = f"    T.ptx.mbarrier.init.shared.b64(ready.ptr_to([0]), T.uint32({count}))"
    return _BARRIER, "if tx == 0:", init, "T.cuda.cta_sync()"


def _warning(code: str, explanation: str, *lines: str) -> Rule:
    return Rule(code, explanation, _KERNEL + "\n".join(f"    {line}" for line in lines), Severity.WARNING)


DEADLOCK = _warning(
    "deadlock",
    "Every warp that has not ended waits at a barrier, and none of those barriers can complete.",
    *_initialised(128),
    _ARRIVE,
    _WAIT,
)
BARRIER_COUNT = _warning(
    "barrier-count",
    "A barrier gets more arrivals than its count, moves on before any warp has waited for it, or has a "
    "count or number that the hardware or its threads cannot meet.",
    *_initialised(1),
    _ARRIVE,
    _WAIT,
)
UNINITIALISED_BARRIER = _warning(
    "uninitialised-barrier",
    "A warp can use an mbarrier before its initialisation, or after other data was stored over it.",
    *_initialised(64)[:-1],
    _ARRIVE,
    _WAIT,
)
UNAWAITED_COPY = _warning(
    "unawaited-copy",
    "Memory is used while an asynchronous copy or matrix multiplication may still be writing or reading it, "
    "or a `cp.async` is never committed.",
    _TILE,
    'T.ptx["cp.async.ca.shared.global"](S.ptr_to([tx]), A.ptr_to([tx]), 4)',
    "A[tx] = S[tx]",
)
MISSING_FENCE = _warning(
    "missing-fence",
    "A bulk copy or matrix multiplication reads shared memory that ordinary stores wrote, with no "
    "`fence.proxy.async` between them.",
    _TILE,
    "S[tx] = 1.0",
    "T.cuda.cta_sync()",
    "if tx == 0:",
    '    T.ptx["cp.async.bulk.global.shared::cta.bulk_group"](A.ptr_to([0]), S.ptr_to([0]), T.uint32(256))',
)
MISALIGNED_ACCESS = _warning(
    "misaligned-access",
    "An instruction's address, or a bulk copy's size, is not the multiple that the instruction needs.",
    _TILE,
    'T.ptx["cp.async.ca.shared.global"](S.ptr_to([tx % 8]), A.ptr_to([0]), 16)',
)
