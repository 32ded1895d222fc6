"""Launching threads, and TIRx's scope ids."""

from __future__ import annotations

from ir_parser.affine.linear import constant_difference
from ir_parser.diagnostics.findings import Fault
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import builder_of, dialect, emit
from ir_parser.dialects.tir.builtins.control import AttrScope
from ir_parser.dialects.tir.builtins.loops import index_dtype
from ir_parser.dialects.tir.convert import reject, to_dtype, to_integer, to_list, to_number, to_string
from ir_parser.dialects.tir.handlers import access
from ir_parser.dialects.tir.values import TirScopeKind
from ir_parser.ir.expr import Expr, IntImm, Range, Role, Var
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.printer import show
from ir_parser.ir.stmt import DEVICE_ENTRY, IterVar, ScopeIdDef, ScopeIdDefStmt
from ir_parser.ir.types import BOOL, DType
from ir_parser.script.parser import BuiltinCall, Category
from ir_parser.script.values import UNKNOWN, Unknown, Value

_SCOPE_IDS = {
    "T.cluster_id": ("kernel", "cluster"),
    "T.cta_id": ("kernel", "cta"),
    "T.cta_id_in_cluster": ("cluster", "cta"),
    "T.cta_id_in_pair": ("cluster", "cta_pair"),
    "T.warpgroup_id": ("cta", "warpgroup"),
    "T.warp_id": ("cta", "warp"),
    "T.warp_id_in_wg": ("warpgroup", "warp"),
    "T.lane_id": ("warp", "thread"),
    "T.thread_id": ("cta", "thread"),
    "T.thread_id_in_wg": ("warpgroup", "thread"),
}


def _new_thread(call: BuiltinCall, tag: str | None, dtype: DType | None) -> IterVar:
    var = Var(call.span, dtype, role=Role(NameKind.THREAD_INDEX, detail=f"Thread: {tag or 'unknown'}"))
    thread = IterVar(call.span, None, var, "ThreadIndex", tag)
    if function := builder_of(call.parser).function:
        function.threads[var] = thread
    return thread


@dialect.builtin(
    Category.SPECIAL, {"T.env_thread": "Declares a thread index, for T.launch_thread to launch."}
)
def _env_thread(call: BuiltinCall) -> Value:
    tag = to_string(call.parser, call["thread_tag"], 'a thread such as "threadIdx.x"')
    return _new_thread(call, tag, to_dtype(call.parser, call["dtype"])).var


@dialect.builtin(Category.WITH, {"T.launch_thread": "Runs its body on a number of threads."}, concise=True)
def _launch(call: BuiltinCall) -> Value:
    parser, given = call.parser, call["thread"]
    extent = to_integer(parser, call["extent"], "the number of threads")
    thread = _declared_thread(call, given.value) if isinstance(given.value, Var) else None
    if isinstance(given.value, str):
        thread = _new_thread(call, given.value, extent.dtype)
    elif thread is None and not isinstance(given.value, Var):
        reject(parser, given, 'a thread such as "threadIdx.x", or a `T.env_thread`')
    if thread is None:
        return AttrScope(call.span, TirScopeKind.LAUNCH_THREAD, None, "thread_extent", extent, UNKNOWN)
    if thread.dom is None:
        parser.replay.will_mutate(thread)
        parser.replay.will_mutate(thread.var)
        thread.dom = Range(call.span, access.integer(0, call.span, extent), extent)
        thread.var.role = Role(thread.var.role.kind, thread.dom, thread.var.role.detail)
    elif constant_difference(thread.dom.extent, extent) and not builder_of(parser).undecided:
        message = f"`{given.span.text()}` was already launched with {show(thread.dom.extent)} threads"
        parser.report(
            rules.THREAD_BINDING, message, call["extent"].span, (thread.dom.span, "first launched here")
        )
    key = "virtual_thread" if thread.thread_tag == "vthread" else "thread_extent"
    return AttrScope(call.span, TirScopeKind.LAUNCH_THREAD, thread, key, extent, thread.var)


def _declared_thread(call: BuiltinCall, var: Var) -> IterVar | None:
    function = builder_of(call.parser).function
    if function is None or var not in function.threads:
        call.parser.mark_escaped(var)
        if function and var.ty:
            message = f"`{call['thread'].span.text()}` was not made by `T.env_thread`"
            call.parser.report(rules.THREAD_BINDING, message, call["thread"].span)
        return None
    return function.threads[var]


@dialect.builtin(Category.SPECIAL, {"T.device_entry": "Starts the code that runs on the device."})
def _device_entry(call: BuiltinCall) -> Value:
    AttrScope(call.span, TirScopeKind.DEVICE_ENTRY, None, DEVICE_ENTRY, IntImm(call.span, BOOL, 1)).enter(
        call.parser
    )
    return None


@dialect.builtin(
    Category.SPECIAL,
    {
        name: f"The index of this {unit.replace('_', ' in its ')} within its {outer}."
        for name, (outer, unit) in _SCOPE_IDS.items()
    },
)
def _scope_id(call: BuiltinCall) -> Value:
    parser, scope, given = call.parser, _SCOPE_IDS[call.entry.name], call.given("extents")
    extents: tuple[Expr, ...] | None = (access.integer(2, call.span),) if scope[1] == "cta_pair" else None
    if given:
        listed = to_list(parser, given, "a list of extents, such as `[128]`")
        if not listed:
            return UNKNOWN
        if scope[1] in ("warp", "warpgroup") and len(listed) > 1:
            raise Fault(
                rules.THREAD_BINDING, f"a {scope[1]} index has one dimension, not {len(listed)}", given.span
            )
        extents = tuple(to_number(parser, item, "an extent") for item in listed)
    preferred = call.given("preferred")
    if preferred and scope[0] != "cluster" and not isinstance(preferred.value, Unknown):
        parser.report(rules.THREAD_BINDING, "only `T.cta_id_in_cluster` takes `preferred`", preferred.span)
    dtype, detail = index_dtype(call), f"Numbers each {scope[1]} within its {scope[0]}"
    domains = [Range(call.span, access.integer(0, call.span), extent) for extent in extents or ()]
    ids = tuple(
        Var(call.span, dtype, role=Role(NameKind.SCOPE_ID, domain, detail)) for domain in domains or (None,)
    )
    emit(parser, ScopeIdDefStmt(call.span, ScopeIdDef(call.span, ids, extents, scope)))
    return ids[0] if len(ids) == 1 else ids
