"""`ir-lsp locate` in an MLIR file, whose maps and sets are the roots of paths."""

import sys
from pathlib import Path

from ir_lsp.cli.files import display
from ir_lsp.cli.reports.text import excerpt
from ir_lsp.cli.scripts import Misuse, read
from ir_lsp.cli.terminal import complain, harmless, paint, tolerate_any_character
from ir_lsp.features.mlir.object_paths import Root, root_at, roots
from ir_parser import ObjectPath, Position
from ir_parser.queries.mlir import MlirDocument


def locate_in_maps(file: Path, paths: list[ObjectPath], wanted: str | None) -> int:
    """Show where each path leads in each map that is wanted. Return 1 if one leads nowhere."""
    document = MlirDocument(read(file))
    chosen = _select(document, wanted)
    if not chosen:
        raise Misuse(f"{display(file)} has no map or set" + (f" `{wanted}`" if wanted else ""))
    tolerate_any_character()
    code = 0
    for path in paths:
        found, why_not = [], f"resolves in none of the {len(chosen)} maps and sets"
        for root in chosen:
            try:
                found.append((root.name, root.locate(path)))
            except LookupError as error:
                why_not = f"does not resolve in {root.name}: {error}" if len(chosen) == 1 else why_not
        if not found:
            complain("error", f"{path} {why_not}")
            code = 1
            continue
        print(paint(harmless(str(path)), "strong", sys.stdout))
        for name, extent in found:
            line, column = extent.start
            print(f"{harmless(display(file))}:{line + 1}:{column + 1}: in {name}")
            print(excerpt(document.text.line(line), extent, "note"))
        print()
    return code


def _select(document: MlirDocument, wanted: str | None) -> list[Root]:
    if wanted and wanted.isascii() and wanted.isdigit() and len(wanted) < 10:
        return [*filter(None, [root_at(document, Position(int(wanted) - 1, 0))])]
    return [root for root in roots(document) if wanted is None or root.name in (wanted, f"#{wanted}")]
