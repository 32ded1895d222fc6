"""What TIRx-lite refuses in a finished kernel, unless the kernel has `check_ir=False`."""

from __future__ import annotations

from collections.abc import Iterator

from ir_parser.diagnostics.findings import Finding
from ir_parser.dialects.tirx_lite import rules
from ir_parser.ir.accesses import evaluated, operands
from ir_parser.ir.expr import Buffer, Call, Opaque, StringImm, TensorLoad, Var
from ir_parser.ir.memo import per_statement
from ir_parser.ir.node import Node
from ir_parser.ir.outline import substatements
from ir_parser.ir.stmt import BufferStore, Stmt
from ir_parser.script.binder import Options
from ir_parser.script.parser import Parser
from ir_parser.script.values import is_plain


def check(parser: Parser, body: Stmt, options: Options) -> None:
    listed = options.get("allowed_func_calls", ())
    allowed = frozenset(listed) if isinstance(listed, tuple | list | set) and is_plain(listed) else None
    for finding in _breaches(body, allowed, options.get("min_blocks_per_sm") is None):
        parser.unit.report(finding)


def memory_space(buffer: Buffer) -> str | None:
    """Return "global" or "shared" for a buffer that only PTX instructions may reach."""
    space = (buffer.ty.storage_scope or "").partition(".")[0]
    return space if space in ("global", "shared") else None


def access_message(buffer: Buffer, is_store: bool) -> str:
    space, name = memory_space(buffer), buffer.name or "buffer"
    instruction = f"txl.ptx.{'st' if is_store else 'ld'}.{'global_' if space == 'global' else space}"
    verb = "written" if is_store else "read"
    return f"{space} memory is {verb} only by an instruction; give `{name}.ptr_to([...])` to `{instruction}`"


@per_statement
def _breaches(statement: Stmt, allowed: frozenset[str] | None, is_unpinned: bool) -> list[Finding]:
    found = [finding for node in computed(statement) if (finding := _breach(node, allowed, is_unpinned))]
    for part in substatements(statement):
        found += _breaches(part, allowed, is_unpinned)
    return found


def computed(statement: Stmt) -> Iterator[Node]:
    """Yield a statement and the expressions that it surely computes. To take an address reads nothing."""
    yield statement
    pending, seen = list(evaluated(statement)), set()
    while pending:
        node = pending.pop()
        if node in seen or isinstance(node, Opaque | Var | Buffer):
            continue
        seen.add(node)
        yield node
        if isinstance(node, Call) and node.op == "tirx.address_of" and isinstance(node.args[0], TensorLoad):
            pending += node.args[0].indices
        else:
            pending += operands(node)


def _breach(node: Node, allowed: frozenset[str] | None, is_unpinned: bool) -> Finding | None:
    match node:
        case TensorLoad(source=buffer) | BufferStore(buffer=buffer) if memory_space(buffer):
            return Finding(rules.DIRECT_ACCESS, access_message(buffer, isinstance(node, Stmt)), node.span)
        case Call(op="tirx.cuda.func_call", args=(StringImm(value=name), *_)):
            if allowed is not None and name not in allowed:
                message = f"`{name}` is not among the kernel's `allowed_func_calls`"
                return Finding(rules.KERNEL_CONTRACT, message, node.span)
        case Call(op=op) if is_unpinned and op.startswith("tirx.ptx.setmaxnreg"):
            return Finding(rules.KERNEL_CONTRACT, "`setmaxnreg` needs `min_blocks_per_sm=`", node.span)
    return None
