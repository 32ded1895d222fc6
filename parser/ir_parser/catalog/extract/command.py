"""The command line, and the layout of its output."""

from __future__ import annotations

import argparse
import json
import os
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from .introspection import lookup
from .names import NamespaceWalk
from .probe import add_behaviour, is_harmless_in_tvm
from .ptx import ptx_table
from .tilelang import tilelang_catalog
from .tirx_lite import PACKAGE as TIRX_KERNELS
from .tirx_lite import TirxLiteWalk
from .tvm_tirx import has_language, tirx_catalog


def main() -> int:
    parser = argparse.ArgumentParser(prog="extract", description="Print the catalog of the installed TVM.")
    parser.add_argument("--ptx", action="store_true", help="print the table behind T.ptx instead")
    parser.add_argument("--tilelang", action="store_true", help="print the catalog of TileLang instead")
    parser.add_argument("--package", default="tvm", help="tvm (default), tvm_tirx or tirx_kernels")
    parser.add_argument("--base", type=Path, metavar="FILE", help="leave out the entries that FILE has too")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    # Probing provokes many thousands of errors, and a native backtrace for each would take minutes.
    os.environ["TVM_TRACEBACK_LIMIT"] = "0"
    with redirect_stdout(sys.stderr):
        name = "tilelang" if options.tilelang else options.package
        package = lookup(name)
        if package is None:
            print(f"{sys.executable} cannot import {name}")
            return 1
        if options.tilelang:
            data = {"package": name, "version": package.__version__.partition("+")[0], **tilelang_catalog()}
        elif name == TIRX_KERNELS:
            data = TirxLiteWalk().run()
        else:
            version = package.__version__.partition("+")[0]
            version = ".".join(version.split(".")[:2]) if name == "tvm" else version
            data = {"version": version, **(ptx_table(name) if options.ptx else _catalog(name))}
    if options.base:
        data = _difference(data, json.loads(options.base.read_bytes()))
    sys.stdout.write(_one_entry_a_line(data))
    return 0


def _catalog(package: str) -> dict[str, Any]:
    if has_language(package):
        return {"package": package, **tirx_catalog(package)}
    walk = NamespaceWalk()
    data = walk.run()
    add_behaviour(walk.objects, data["entries"], is_harmless_in_tvm)
    return data


def _difference(data: dict[str, Any], base: dict[str, Any]) -> dict[str, Any]:
    """Keep the keys that differ, with null for one that is gone. No name leads to an entry that is."""
    entries = json.loads(json.dumps(data["entries"]))
    changed = {}
    for name, record in entries.items():
        known = base["entries"].get(name)
        if record != known:
            keys = sorted({*record, *(known or {})})
            changed[name] = {
                key: record.get(key) for key in keys if record.get(key) != (known or {}).get(key)
            }
    return {**data, "base": base["version"], "entries": changed}


def _one_entry_a_line(data: dict[str, Any]) -> str:
    sections = []
    for title, section in data.items():
        if isinstance(section, dict):
            lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in sorted(section.items()))
            text = "{\n" + ",\n".join(lines) + "\n}"
        else:
            text = json.dumps(section)
        sections.append(f"{json.dumps(title)}: {text}")
    return "{\n" + ",\n".join(sections) + "\n}\n"
