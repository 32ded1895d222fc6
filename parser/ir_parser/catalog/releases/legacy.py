"""The catalog of the older spelling. No wheel of it can be asked, so it is the oldest catalog, opened up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ir_parser.catalog.releases import changes
from ir_parser.catalog.releases.profile import LEGACY

_BUFFER = ["dtype='float32'", "data=None", "strides=None", "elem_offset=None", "scope='global'"]
_PLACEMENT = ["align=0", "offset_factor=0", "buffer_type=''", "axis_separators=None"]
_SIGNATURES = {
    **{
        f"T.{name}": ["shape", *_BUFFER, *_PLACEMENT]
        for name in ("Buffer", "buffer", "alloc_buffer", "decl_buffer")
    },
    "T.allocate": ["extents", "dtype", "scope='global'", "condition=None", "annotations=None"],
    "T.allocate_const": ["data", "dtype", "extents", "annotations=None"],
    "T.realize": ["buffer_slice", "storage_scope", "condition=True"],
}


def legacy_data(oldest: Mapping[str, Any]) -> dict[str, Any]:
    """Return a catalog in which every namespace may have more members than are listed."""
    entries = {name: {**record, "closed": False} for name, record in oldest["entries"].items()}

    def add_member(owner: str, name: str, target: str) -> None:
        record = entries[owner]
        record["members"] = {**record["members"], name: target}
        record["exports"] = [*record.get("exports", ()), name]

    def resolve(path: str) -> str | None:
        name, *attributes = path.split(".")
        for attribute in attributes:
            name = entries.get(name, {}).get("members", {}).get(attribute)
        return name

    for name, signature in _SIGNATURES.items():
        entries[name] = {**entries.get(name, {}), "signature": signature}
        add_member("T", name.removeprefix("T."), name)
    for old, change in changes.NAMES.items():
        if not resolve(old) and (target := resolve(change.new or "")):
            entries[old] = entries[target]
            owner, _, name = old.partition(".")
            add_member(owner, name, old)
    for old, change in changes.MODULES.items():
        parent, _, name = old.rpartition(".")
        if (owner := resolve(parent) or "") and (target := resolve(change.new or "")):
            add_member(owner, name, target)
    # Scripts call it, where later ones annotate with it.
    entries["T.let"] = {"callable": True}
    return {"version": LEGACY, "roots": oldest["roots"], "fields": oldest["fields"], "entries": entries}
