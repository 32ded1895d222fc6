"""The rules of TIRx-lite."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule
from ir_parser.diagnostics.model import Severity

_KERNEL = """\
import tirx_kernels.tirx_lite as txl

@txl.kernel(warps=2, grid=1)
def kernel(a: txl.gptr[txl.f32, (64,)]):
    tx = txl.thread_id()
    x = txl.local_scalar(txl.f32, init=0.0)
"""
_STORE = "txl.ptx.st.global_.f32(a.ptr_to([tx]), x)"


def _kernel(*lines: str) -> str:
    return _KERNEL + "\n".join(f"    {line}" for line in lines)


PYTHON_CONTROL = Rule(
    "python-control",
    "In TIRx-lite, Python's `if`, `while`, `and`, `or`, `not` or `assert` is given a value of the kernel. "
    "Python runs while the kernel is traced, when such a value is not known yet.",
    _kernel("if tx < 16:", f"    {_STORE}"),
)
DIRECT_ACCESS = Rule(
    "direct-access",
    "TIRx-lite reads and writes global and shared memory only through PTX instructions, and writes a "
    "register only through those or `txl.assign`.",
    _kernel("a[tx] = x"),
)
KERNEL_CONTRACT = Rule(
    "kernel-contract",
    "A TIRx-lite kernel breaks a rule on its grid, its one pool, its warp roles, their registers, or the "
    "CUDA functions that it may call.",
    _kernel('with txl.specialize().role("load", warps=[0]):', f"    {_STORE}"),
)
TRACED_COMPARISON = Rule(
    "traced-comparison",
    "In TIRx-lite, Python's `if` is given `==` or `!=` on a value of the kernel. It asks only whether both "
    "sides are the same Python object, so every thread takes the same branch.",
    _kernel("if tx == 0:", f"    {_STORE}"),
    Severity.WARNING,
)
LOST_STORE = Rule(
    "lost-store",
    "In TIRx-lite, `=` or `+=` is used where `txl.assign` is needed. It gives a Python name a new meaning "
    "and stores nothing, so the kernel's own branch or loop has no say in it.",
    _kernel("with txl.serial(4) as i:", "    x += 1.0", _STORE),
    Severity.WARNING,
)
FALSE_SNAPSHOT = Rule(
    "false-snapshot",
    "In TIRx-lite, a second name for a register is read after the register has changed. `=` makes no copy, "
    "so the name gives the new value.",
    _kernel("before = x", "txl.assign(x, x + 1.0)", "txl.assign(x, x - before)", _STORE),
    Severity.WARNING,
)
NOT_TRACED = Rule(
    "not-traced",
    "A statement adds nothing to a TIRx-lite kernel: an instruction lacks its parentheses, a scope lacks its "
    "`with`, a result is dropped, or Python's `return`, `break` or `continue` stands under `txl.If`.",
    _kernel("txl.cuda.cta_sync", _STORE),
    Severity.WARNING,
)
ENDED_SCOPE = Rule(
    "ended-scope",
    "In TIRx-lite, the variable of a loop is used after the loop. Tracing accepts that, and compiling fails.",
    _kernel("with txl.serial(4) as i:", f"    {_STORE}", "txl.assign(x, i)", _STORE),
    Severity.WARNING,
)
ADDRESS_SPACE = Rule(
    "address-space",
    "In TIRx-lite, an instruction for shared memory is given an address in global memory. Tracing converts "
    "the address without a check.",
    _kernel("txl.ptx.ld.shared.f32(x, a.ptr_to([tx]))", _STORE),
    Severity.WARNING,
)
POOL_LIMIT = Rule(
    "pool-limit",
    "A TIRx-lite kernel cannot be launched, because its pool has more shared memory than a block may use on "
    "the kernel's `arch`.",
    _kernel("s = txl.smem_pool().alloc((2**20,), txl.f32)", "txl.ptx.st.shared.f32(s.ptr_to([tx]), x)"),
    Severity.WARNING,
)
