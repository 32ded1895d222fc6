"""Extracts the catalog of a release of TVM or tvm_tirx into the source tree, and lists what changed.

    python tools/add_release.py PYTHON [--package tvm_tirx]

PYTHON is an interpreter that has the release. Its profile is then added by hand,
as docs/development/dialects.md says.
"""

from __future__ import annotations

import argparse
import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

import ir_parser.catalog
from ir_parser.catalog import model
from ir_parser.catalog.model import Catalog, Entry
from ir_parser.catalog.releases.profile import NEWEST_TIRX, TVM, TVM_TIRX

_CATALOG = Path(ir_parser.catalog.__file__).parent
_NAMESPACES = ("T", "Ts", "I", "R")


def main() -> None:
    parser = argparse.ArgumentParser(description="Add the catalog of a release, and list what changed.")
    parser.add_argument("python", help="an interpreter that has the release")
    parser.add_argument("--package", choices=[TVM, TVM_TIRX], default=TVM)
    parser.add_argument("--against", choices=model.VERSIONS, help="the release to compare with")
    options = parser.parse_args()
    before = model.load(options.against or (model.NEWEST if options.package == TVM else NEWEST_TIRX))

    def extract(*more: str) -> bytes:
        command = [options.python, str(_CATALOG / "extract"), "--package", options.package, *more]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout

    names, instructions = extract(), extract("--ptx")
    data = json.loads(names)
    release = data["version"] if options.package == TVM else f"tirx-{data['version']}"
    for kind, content in (("tvm", names), ("ptx", instructions)):
        (_CATALOG / "data" / f"{kind}-{release}.json").write_bytes(content)
    print(f"Wrote the catalog of {release}. Since {before.version}:")
    print("\n".join(differences(before, Catalog(data))) or "nothing changed")


def differences(before: Catalog, after: Catalog) -> Iterator[str]:
    """Yield a line for each name or method that came or went, and for each change of parameters or result."""
    old, new = _by_path(before), _by_path(after)
    for path in sorted(old.keys() | new.keys()):
        if path not in new or path not in old:
            owner = path.rpartition(".")[0]
            if not owner or (owner in old and owner in new):
                yield f"{'+' if path in new else '-'} {path}"
        elif str(old[path].signature) != str(new[path].signature):
            yield f"~ {path}{old[path].signature or ''} is now {path}{new[path].signature or ''}"
        elif old[path].result != new[path].result:
            yield f"~ {path} gave {old[path].result}, and now gives {new[path].result}"


def _by_path(catalog: Catalog) -> dict[str, Entry]:
    found = {name: entry for name in _NAMESPACES if (entry := catalog.find(name))}
    pending, expanded = list(found), set()
    for path in pending:
        if found[path] not in expanded:
            expanded.add(found[path])
            members = {f"{path}.{name}": member for name, member in found[path].members.items()}
            found |= members
            pending += members
    for kind in catalog.kinds:
        found |= {f"{kind}:{name}": field for name, field in catalog.fields(kind).items()}
    return found


if __name__ == "__main__":
    main()
