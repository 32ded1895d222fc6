"""The catalog of TVM's main branch, which no wheel shows.

The branch lies between the last release of TVM and `tvm_tirx`, and a file may be written for any state of it.
So this catalog has the names of both, and every namespace in it may have more.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ir_parser.catalog.releases.changes import DTYPE_FIRST, MOVED_TO_S_TIR
from ir_parser.catalog.releases.profile import MAIN, TVM

_Records = dict[str, dict[str, Any]]

_DIALECTS = {"tirx": "T", "s_tir": "Ts", "relax": "R", "ir": "I"}
_NEW_MODULES = {"tvm": ("s_tir", "tvm.s_tir"), "tvm.s_tir": ("script", "Ts"), "tvm.relax": ("script", "R")}
_ALIASES = {"sblock_alloc_tensor": "T.sblock_alloc_buffer", "match_tensor": "T.match_buffer"}
_WITH_OUTPUT_TYPES = (
    *("R.call_tir", "R.call_tir_with_grad", "R.call_tir_inplace", "R.call_dps_packed", "R.call_py_func"),
    *("R.dist.call_tir", "R.dist.call_tir_local_view"),
)


def main_branch_data(tvm: Mapping[str, Any], tirx: Mapping[str, Any]) -> dict[str, Any]:
    old: _Records = tvm["entries"]
    entries = {name: record | {"closed": False} for name, record in (old | tirx["entries"]).items()}
    for name in old.keys() & tirx["entries"].keys():
        if "members" in old[name]:
            _add_members(entries, name, old[name]["members"] | entries[name].get("members", {}))
    _split_off_s_tir(entries)
    entries["tvm.s_tir"] = {"exports": []}
    for owner, (name, target) in _NEW_MODULES.items():
        _add_members(entries, owner, {name: target})
    for owner in ("tvm.script", "tvm_tirx.script"):
        _add_members(entries, owner, _DIALECTS | {"ir_module": entries["I"]["members"]["ir_module"]})
    _allow_every_form(entries, old)
    fields = {owner: members | tirx["fields"].get(owner, {}) for owner, members in tvm["fields"].items()}
    roots = tvm["roots"] | tirx["roots"] | {"Ts": "Ts"}
    return {"package": TVM, "version": MAIN, "roots": roots, "fields": fields, "entries": entries}


def _add_members(entries: _Records, owner: str, members: Mapping[str, str]) -> None:
    record = entries[owner]
    record["members"] = {**record.get("members", {}), **members}
    if "exports" in record:
        record["exports"] = sorted({*record["exports"], *members})


def _split_off_s_tir(entries: _Records) -> None:
    """Make `Ts`, which has the names of `T` and those of blocks, and decorators of its own."""
    members = entries["T"]["members"]
    for name in ("T.prim_func", "Ts.prim_func", "Ts.function"):
        entries[name] = entries["T.function"]
    entries["Ts"] = {"exports": []}
    own = {name: f"Ts.{name}" for name in ("prim_func", "function")}
    _add_members(entries, "Ts", members | own | _ALIASES)
    entries["T"]["members"] = {name: target for name, target in members.items() if name not in MOVED_TO_S_TIR}


def _allow_every_form(entries: _Records, old: _Records) -> None:
    """Give each builtin whose parameters changed on the way a signature that takes both forms."""
    described = old["T.Buffer"]["signature"]
    entries["T.Tensor"] = {"signature": described}
    for name, before in (("T.alloc_tensor", "T.alloc_buffer"), ("T.decl_tensor", "T.decl_buffer")):
        entries[name] = {"signature": ["shape=None", *old[before]["signature"][1:], "ty_args=None"]}
    for name in DTYPE_FIRST:
        entries[name] = entries[name] | {"signature": ["*args", "ty=None", "dtype=None", "**kwargs"]}
    for name in _WITH_OUTPUT_TYPES:
        parts = [f"{part}=None" if part.isidentifier() else part for part in old[name]["signature"]]
        entries[name] = entries[name] | {"signature": [*parts, "ty_args=None"]}
