"""Turns the scope ids of a kernel into a launch configuration and the indices that it provides."""

from __future__ import annotations

import ast
from collections.abc import Set

from ir_parser.dialects.tvm_tirx.migration.calls import arguments_of
from ir_parser.dialects.tvm_tirx.migration.draft import Draft, names_in

_ALONG_AXES = {"T.cta_id": "block_idx", "T.thread_id": "thread_idx"}
_SINGLE = {
    "T.warp_id": "warp_id",
    "T.lane_id": "lane_id",
    "T.warpgroup_id": "warpgroup_id",
    "T.warp_id_in_wg": "warp_in_warpgroup",
    "T.thread_id_in_wg": "thread_in_warpgroup",
}
_THREADS_IN = {"T.warp_id": 32, "T.warpgroup_id": 128}
_OF_CLUSTERS = ("T.cluster_id", "T.cta_id_in_cluster", "T.cta_id_in_pair")


def rewrite_launch(draft: Draft, function: ast.FunctionDef, prefix: str, unready: Set[str]) -> None:
    """Rewrite a function's one kernel. The launch comes first, so it cannot read the names in `unready`."""
    calls = [(node, draft.builtin(node)) for node in ast.walk(function) if isinstance(node, ast.Call)]
    entries = [call for call, name in calls if name == "T.device_entry"]
    if len(entries) != 1 or any(name in _OF_CLUSTERS for _, name in calls):
        return
    ids = {call: name for call, name in calls if name in _ALONG_AXES or name in _SINGLE}
    extents: dict[str, list[str]] = {}
    for call, name in ids.items():
        given = arguments_of(draft, call)
        listed = getattr(given.get("extents"), "elts", None) if given and len(given) == 1 else None
        if not listed or any(used.id in unready for used in names_in(*listed)):
            return
        texts = [draft.text(item) if name in _ALONG_AXES else draft.operand(item) for item in listed]
        if len(texts) > (3 if name in _ALONG_AXES else 1) or extents.setdefault(name, texts) != texts:
            return
    block = extents.get("T.thread_id") or _counted(extents)
    if block is None:
        return
    grid, threads = (_shape(texts) for texts in (extents.get("T.cta_id", ["1"]), block))
    config = f"{prefix}.cuda.LaunchConfig(grid={grid}, block={threads})"
    draft.replace(entries[0], f"{prefix}.device_entry(launch={config})")
    for call, name in ids.items():
        along = [f'{prefix}.cuda.{_ALONG_AXES.get(name)}("{axis}")' for axis in "xyz"[: len(extents[name])]]
        draft.replace(call, _shape(along) if name in _ALONG_AXES else f"{prefix}.cuda.{_SINGLE[name]}()")


def rewrite_threads(draft: Draft, function: ast.FunctionDef, prefix: str) -> None:
    """Name each `T.env_thread` where it is launched, if every use of it comes after a launch."""
    for statement in ast.walk(function):
        match statement:
            case ast.Assign(
                targets=[ast.Name(id=name) as target], value=ast.Call(args=[tag], keywords=[]) as call
            ):
                if draft.builtin(call) == "T.env_thread" and isinstance(tag, ast.Constant):
                    uses = [use for use in names_in(function) if use.id == name and use is not target]
                    if _rewrite_thread(draft, uses, f"{prefix}.launch_thread({draft.text(tag)}"):
                        draft.remove(statement)


def _rewrite_thread(draft: Draft, uses: list[ast.Name], opening: str) -> bool:
    launches = {
        use: call
        for use in uses
        if isinstance(call := draft.parents[use], ast.Call)
        and draft.builtin(call) == "T.launch_thread"
        and len(call.args) == 2
        and call.args[0] is use
    }
    scopes = [_launch_scope(draft, call) for call in launches.values()]
    inside = [use for scope in scopes for use in names_in(*scope or ())]
    # A launch within another of the same thread would become a second variable.
    if not launches or None in scopes or any((use in launches) == (use in inside) for use in uses):
        return False
    for use, call in launches.items():
        text = f"{opening}, {draft.text(call.args[1])})"
        is_with = isinstance(draft.parents[call], ast.withitem)
        draft.replace(call, f"{text} as {use.id}" if is_with else f"{use.id} = {text}")
    return True


def _launch_scope(draft: Draft, call: ast.Call) -> list[ast.stmt] | None:
    """Return the statements that run under a `T.launch_thread` whose result gets no name."""
    parent = draft.parents[call]
    owner = draft.parents[parent]
    if isinstance(parent, ast.withitem) and isinstance(owner, ast.With):
        return None if parent.optional_vars else owner.body
    body: list[ast.stmt] = getattr(owner, "body", [])
    return body[body.index(parent) + 1 :] if isinstance(parent, ast.Expr) and parent in body else None


def _counted(extents: dict[str, list[str]]) -> list[str] | None:
    """Return the number of threads in a block that has only warps or warpgroups declared."""
    counts = ([f"{extents[name][0]} * {threads}"] for name, threads in _THREADS_IN.items() if name in extents)
    return next(counts, None)


def _shape(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"
