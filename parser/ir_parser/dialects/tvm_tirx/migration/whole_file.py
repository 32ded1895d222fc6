"""Rewrites a file in one fix, since no file can mix the two languages."""

from __future__ import annotations

import ast
import difflib
from collections.abc import Iterator

from ir_parser.catalog.model import Catalog
from ir_parser.catalog.releases.changes import MOVED_TO_S_TIR
from ir_parser.catalog.releases.profile import TVM, TVM_TIRX
from ir_parser.diagnostics.findings import Finding, PendingFix, Replacement
from ir_parser.dialects.migration.rules import CHANGED_MEANING, OLD_SPELLING
from ir_parser.dialects.tvm_tirx.migration import calls
from ir_parser.dialects.tvm_tirx.migration.draft import Draft, bound_name, names_in
from ir_parser.dialects.tvm_tirx.migration.launches import rewrite_launch, rewrite_threads
from ir_parser.dialects.tvm_tirx.migration.signatures import Header, rewrite_type_variables
from ir_parser.dialects.tvm_tirx.migration.statements import Body
from ir_parser.dialects.tvm_tirx.rules import OLDER_LANGUAGE
from ir_parser.ir.span import Extent, Origin, Span
from ir_parser.script import edits, syntax_facts
from ir_parser.script.incremental.units import findings_of
from ir_parser.script.run import Run
from ir_parser.script.signatures import parameter_nodes
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import Tree

_FUNCTIONS = ("T.prim_func", "T.jit")
_MACROS = ("T.inline", "T.macro")
_POSTPONEMENT = "from __future__ import annotations"


def findings(run: Run, target: Catalog) -> list[Finding]:
    """Return the offer to migrate a file that was analysed as TVM 0.27, and what that cannot keep."""
    tree, earlier = run.document.tree, [*findings_of(run.flattened)]
    is_older = any(item.fix and item.rule in (OLD_SPELLING, CHANGED_MEANING) for item in earlier)
    if is_older or tree.problems or not any(record.decorated for record, _ in run.flattened):
        return []
    try:
        draft = Draft(run, target)
    except (SyntaxError, ValueError, RecursionError):
        return []
    prefix = next((name for name in draft.paths if draft.builtin(ast.Name(name)) == "T"), None)
    imports = [node for node in draft.imports if _is_of_tvm(node)]
    if not imports:
        return []
    message, place = f"this file is written for TVM {draft.old.version}", _span(tree, imports[0])
    if prefix is None or (obstacle := _obstacle(draft)):
        reason = obstacle if prefix else "it does not import the namespace `tirx`"
        return [Finding(OLDER_LANGUAGE, f"{message}, and cannot be migrated, as {reason}", place)]
    _Rewriter(draft, prefix).run()
    fix = PendingFix(f"Migrate this file to {target.version}", (*_changes(tree, draft.result()),), True)
    doubts = (Finding(CHANGED_MEANING, text, _span(tree, node)) for node, text in draft.doubts)
    return [Finding(OLDER_LANGUAGE, f"{message}, and not yet for {target.version}", place, fix=fix), *doubts]


def _is_of_tvm(node: ast.Import | ast.ImportFrom) -> bool:
    return any(syntax_facts.imported_path(node, alias).partition(".")[0] == TVM for alias in node.names)


def _obstacle(draft: Draft) -> str | None:
    """Blocks and Relax are only on the main branch, which has had several spellings for them."""
    for node in (node for node in ast.walk(draft.module) if isinstance(node, ast.Attribute)):
        is_relax = "relax" in draft.paths.get(getattr(node.value, "id", ""), "").split(".")
        if is_relax or (draft.builtin(node.value) == "T" and node.attr in MOVED_TO_S_TIR):
            return f"no wheel of the next language has `{draft.text(node)}`"
    return None


def _between(tree: Tree, start: tuple[int, int], end: tuple[int, int]) -> Span:
    chunk = tree.chunk_at(start[0] - 1) or tree.chunks[-1]
    shift = (tree.shift(chunk) or 0) + 1
    return edits.between(Origin(chunk), (start[0] - shift, start[1]), (end[0] - shift, end[1]))


def _span(tree: Tree, node: Extent) -> Span:
    return _between(tree, edits.start(node), edits.end(node))


def _changes(tree: Tree, source: str) -> Iterator[Replacement]:
    old, new = tree.text.lines, Text(source).lines
    for tag, first, stop, *replacing in difflib.SequenceMatcher(None, old, new).get_opcodes():
        written = "".join(new[slice(*replacing)])
        if tag == "replace":
            # Short of the line's end, so that an edit stays within a notebook's cell.
            width = len(tree.text.line(stop - 1).encode("utf-8", "surrogatepass"))
            yield _between(tree, (first + 1, 0), (stop, width)), written.removesuffix("\n").removesuffix("\r")
        elif tag != "equal":
            yield _between(tree, (first + 1, 0), (stop + 1, 0)), written


class _Rewriter:
    def __init__(self, draft: Draft, prefix: str) -> None:
        self._draft, self._prefix = draft, prefix
        self._needs_postponement = False
        self._host_names = {*draft.paths, *self._names_outside_scripts(draft.module)}
        self._taken: dict[ast.AST, dict[str, str]] = {}

    def run(self) -> None:
        draft = self._draft
        self._visit(draft.module, None, frozenset())
        rewrite_type_variables(draft, self._prefix)
        _rewrite_imports(draft)
        if self._needs_postponement and draft.paths.get("annotations") != "__future__.annotations":
            draft.put_above(draft.module.body[ast.get_docstring(draft.module) is not None], _POSTPONEMENT)

    def _decorator(self, node: ast.AST) -> str | None:
        names = map(self._draft.builtin, node.decorator_list) if isinstance(node, ast.FunctionDef) else ()
        return next((name for name in names if name in (*_FUNCTIONS, *_MACROS)), None)

    def _names_outside_scripts(self, node: ast.AST) -> Iterator[str]:
        for child in ast.iter_child_nodes(node):
            if (
                name := getattr(child, "id", None)
                or getattr(child, "arg", None)
                or getattr(child, "name", None)
            ):
                yield name
            if self._decorator(child) is None:
                yield from self._names_outside_scripts(child)

    def _visit(self, node: ast.AST, body: Body | None, local: frozenset[str]) -> None:
        draft, header = self._draft, None
        if isinstance(node, ast.FunctionDef) and (decorator := self._decorator(node)):
            own = {*syntax_facts.assigned(node.body), *(item.arg for item in parameter_nodes(node.args))}
            if decorator in _FUNCTIONS:
                owner = parent if isinstance(parent := draft.parents[node], ast.ClassDef) else node
                taken = self._taken.setdefault(owner, dict.fromkeys(self._host_names, ""))
                header = Header(draft, node, self._prefix, taken)
                header.move_symbols()
                own = header.local
            local |= own
            body = Body(draft, node, self._prefix, local)
        for child in ast.iter_child_nodes(node):
            self._visit(child, body, local)
        if isinstance(node, ast.Attribute):
            calls.rename(draft, node)
        elif isinstance(node, ast.Call):
            calls.rewrite_call(draft, node)
        if body:
            body.rewrite(node)
        if header and isinstance(node, ast.FunctionDef):
            header.move_shapes()
            rewrite_threads(draft, node, self._prefix)
            rewrite_launch(draft, node, self._prefix, header.local & syntax_facts.assigned(node.body).keys())
            self._needs_postponement |= header.needs_postponement


def _rewrite_imports(draft: Draft) -> None:
    """Import from `tvm_tirx` what it has. Drop what it lacks if that is unused, and otherwise leave it."""
    for statement in filter(_is_of_tvm, draft.imports):
        by_module: dict[str, list[str]] = {}
        for alias in statement.names:
            path, name = syntax_facts.imported_path(statement, alias), bound_name(alias)
            new = TVM_TIRX + path.removeprefix(TVM)
            is_known = path.partition(".")[0] == TVM and (draft.new.module(new) or draft.new.find(new))
            if name == TVM:
                by_module.setdefault("", []).extend(_packages_used(draft, alias))
            elif is_known or draft.uses[name] or alias.name == "*":
                if not is_known and path.partition(".")[0] == TVM:
                    draft.doubt(
                        alias, f"`{path}` belongs to TVM 0.27, which cannot take the migrated scripts"
                    )
                module, _, last = (new if is_known else path).rpartition(".")
                if isinstance(statement, ast.Import):
                    module, last = "", new if is_known else path
                by_module.setdefault(module, []).append(
                    last + (f" as {alias.asname}" if alias.asname else "")
                )
        lines = [
            f"from {module} import {', '.join(names)}" if module else f"import {', '.join(names)}"
            for module, names in by_module.items()
            if names
        ]
        draft.replace(statement, "; ".join(lines)) if lines else draft.remove(statement)


def _packages_used(draft: Draft, alias: ast.alias) -> list[str]:
    """Rewrite each `tvm.script`, and return what must now be imported in place of `tvm`."""
    uses = [name for name in names_in(draft.module) if name.id == TVM]
    of_scripts = [name for name in uses if getattr(draft.parents[name], "attr", "") == "script"]
    for name in of_scripts:
        draft.replace(name, TVM_TIRX)
    others = [name for name in uses if name not in of_scripts]
    if others:
        draft.doubt(alias, "the host code uses TVM 0.27, which cannot take the migrated scripts")
    return [alias.name] * bool(others) + [f"{TVM_TIRX}.script"] * bool(of_scripts)
