"""Finds reasons why a variable cannot be renamed safely, such as a use that cannot be followed."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from ir_lsp.features.navigation.index.imports import module_name, saved_text
from ir_lsp.features.navigation.project import Project, ProjectFile
from ir_lsp.features.navigation.references import with_aliases
from ir_lsp.features.navigation.resolution.variables import FileMention, Variable, variable
from ir_parser.queries.ir import Node
from ir_parser.queries.names import (
    Definition,
    FileRange,
    Function,
    MentionKind,
    holds_word,
    is_dimension,
    last_name,
    normal,
    spelt,
)

_PLAIN_DECORATORS = frozenset(
    ["staticmethod", "classmethod", "property", "cached_property", "cache", "lru_cache"]
)
_INSTALLED = frozenset(["site-packages", "dist-packages"])
_MOST_LISTED = 5


def where(document: ProjectFile, site: FileMention) -> str:
    return on_line(document, site.source.path, site.mention.start.line)


def on_line(document: ProjectFile, path: Path | None, line: int) -> str:
    if path and path != document.path:
        return f"on line {line + 1} of {path.name}"
    return f"on {document.tree.text.name_line(line)}"


def obstacles(project: Project, document: ProjectFile, own: Variable) -> Iterator[str]:
    yield from own.gaps
    if own.name.startswith("__"):
        yield "Python treats a name that starts with two underscores specially"
    for key in own.unplaced:
        line = key.position.line if key.position else 0
        yield f"its name is hidden in a string {on_line(document, key.path, line)}"
    for site in own.sites:
        yield from (
            f"{problem} {where(document, site)}" for problem in _of_site(project, document, own, site)
        )
    for site in (site for site in own.sites if site.mention.binds):
        scope = site.mention.scope
        if site.mention.form is MentionKind.PARAMETER and not any(
            isinstance(each, Node) for each in site.values
        ):
            yield from _of_parameter(project, document, own, site)
        elif scope.is_class and not site.links.is_module(scope):
            yield from _of_member(document, own)
        elif any(last_name(each) == "rewriter" for each in getattr(scope.node, "decorator_list", ())):
            yield "a rewriter finds its functions by their names"
        if site.mention.form is MentionKind.PARAMETER or scope.is_class:
            yield from _of_broken_lines(document, own)
        if site.source.path and scope.parent is None:
            yield from _of_export(document, own, module_name(site.source.path))
    is_extent = any(is_dimension(value) for site in own.sites for value in site.values)
    for other in own.others:
        if other.mention.form is MentionKind.STRING and _may_be_extent(own, other, is_extent):
            yield f"the string {where(document, other)} may mean it too"


def _of_site(project: Project, document: ProjectFile, own: Variable, site: FileMention) -> Iterator[str]:
    path, mention = site.source.path, site.mention
    if path and path != document.path and (project.excludes(path) or _INSTALLED.intersection(path.parts)):
        yield "it is also in an excluded or installed file,"
    if normal(spelt(site.source.tree.text, mention.range)) != own.name:
        yield "its place cannot be told"
    if mention.form is MentionKind.MODULE:
        yield "it is the module that is imported"
    if mention.form is MentionKind.IMPORT and mention in site.links.unresolved:
        yield "it comes from a module that was not found,"


def _may_be_extent(own: Variable, string: FileMention, is_extent: bool) -> bool:
    """Whether a string may name a dimension, as in a shape or in `tir_var_upper_bound`."""
    mention = string.mention
    if mention not in string.links.unresolved or not (is_extent or mention.signature):
        return False
    is_near = any(site.mention.binding_scope is mention.binding_scope for site in own.sites)
    is_item = isinstance(mention.parent, ast.Tuple | ast.List | ast.Dict)
    return is_near and (is_item or (is_extent and mention.signature is not None))


def _of_export(document: ProjectFile, own: Variable, module: str) -> Iterator[str]:
    """Yield the imports that cannot be followed, but that may work through a changed `sys.path`."""
    for other in _unresolved(own):
        match other.mention.nodes:
            case (ast.alias(), ast.ImportFrom(module=str(dotted)), *_) if dotted.rpartition(".")[2] == module:
                yield f"the import {where(document, other)} may mean it, but cannot be followed"
            case (ast.Attribute(value=owner), *_) if last_name(owner) == module:
                yield f"`{module}.{own.name}` {where(document, other)} may mean it, but cannot be followed"


def _of_broken_lines(document: ProjectFile, own: Variable) -> Iterator[str]:
    for other in _unresolved(own):
        if other.mention.form in (MentionKind.ATTRIBUTE, MentionKind.KEYWORD) and isinstance(
            other.mention.node, ast.Pass
        ):
            yield f"a syntax error hides what the `{own.name}` {where(document, other)} means"


def _of_member(document: ProjectFile, own: Variable) -> Iterator[str]:
    """Yield the mentions that may be the same member, since an attribute's owner is seldom known."""
    namesakes = [other for other in own.others if other.mention.binds and other.mention.scope.is_class]
    for other in (*_unresolved(own), *namesakes):
        if other.mention.form is not MentionKind.STRING or _is_whole(other, own.name):
            yield f"the `{own.name}` {where(document, other)} may be the same member"


def _of_parameter(project: Project, document: ProjectFile, own: Variable, site: FileMention) -> Iterator[str]:
    links, scope = site.links, site.mention.scope
    function, in_module = scope.node, links.is_module(scope.parent or scope)
    is_dialects = in_module or links.is_script(scope) or scope.key in site.source.names.decorated
    if isinstance(function, Function) and function.name.startswith("test") and not is_dialects:
        yield f"pytest passes it to `{function.name}` by name"
    decorators: list[ast.expr] = getattr(function, "decorator_list", [])
    names = (last_name(each.func if isinstance(each, ast.Call) else each) for each in decorators)
    wrappers = [name for name in names if name not in _PLAIN_DECORATORS]
    if len(wrappers) > is_dialects:
        yield f"the decorator `{wrappers[0]}` may pass it by name"
    unsure = [other for other in _unresolved(own) if _may_be_keyword(own, other)]
    if unsure and _escapes(project, site):
        yield f"the `{own.name}` {where(document, unsure[0])} may be passed to it by name"


def _may_be_keyword(own: Variable, site: FileMention) -> bool:
    mention = site.mention
    if mention.form is MentionKind.STRING:
        return _is_whole(site, own.name) and not isinstance(mention.parent, ast.Call)
    return mention.form is MentionKind.KEYWORD


def _escapes(project: Project, parameter: FileMention) -> bool:
    """Whether the function may be called in ways that do not show their keywords."""
    scope = parameter.mention.scope
    if not (isinstance(scope.node, Function) and scope.key) or (scope.parent and scope.parent.is_class):
        return True
    function = variable(project, parameter.source, scope.node.name, scope.key)
    for site in with_aliases(project, function):
        match site.mention.nodes:
            case (node, ast.Call(func=callee, keywords=keywords), *_) if node is callee:
                if not all(each.arg for each in keywords):
                    return True
            case (ast.Name() | ast.Attribute(), *_):
                return True
    return False


def _unresolved(own: Variable) -> list[FileMention]:
    return [other for other in own.others if other.mention in other.links.unresolved]


def _is_whole(string: FileMention, name: str) -> bool:
    return isinstance(string.mention.node, ast.Constant) and string.mention.node.value == name


def leftovers(
    project: Project, document: ProjectFile, own: Variable, edited: Collection[FileRange]
) -> list[str]:
    """Return warnings about possible uses that rename leaves unchanged."""
    found = []
    # A compiled function is looked up by a string, and nothing says which module a string is meant for.
    defined = (site for site in own.sites if isinstance(site.mention.node, Definition))
    if any(site.mention.start in site.source.names.definitions for site in defined):
        strings = (
            other for other in _unresolved(own) if _is_whole(other, own.name) and other.location not in edited
        )
        if locations := _listed(where(document, each) for each in strings if not _is_block_name(each)):
            found.append(f'The string "{own.name}" was left as it is {locations}. It may name the function.')
    modules = {module_name(path) for path in own.exported_by}
    notebooks = (
        [path for path in project.files if path.suffix.lower() != ".py" and path != document.path]
        if modules
        else []
    )
    texts = ((path, saved_text(path).replace("\\n", " ")) for path in notebooks)
    users = (
        path
        for path, text in texts
        if holds_word(text, own.name) and any(holds_word(text, each) for each in modules)
    )
    if names := _listed(path.name for path in users):
        found.append(f"Other notebooks are not edited, and `{own.name}` may be used in {names}.")
    return found


def _is_block_name(string: FileMention) -> bool:
    return any(isinstance(node, ast.withitem) for node in string.mention.nodes)


def _listed(items: Iterable[str]) -> str:
    return ", ".join(list(dict.fromkeys(items))[:_MOST_LISTED])
