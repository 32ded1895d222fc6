"""Why a variable cannot be renamed, whatever the new name: some use of it may be out of sight."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path

from ir_lsp.features.navigation.links import last_name
from ir_lsp.features.navigation.mentions import normal
from ir_lsp.features.navigation.project import Project, Source
from ir_lsp.features.navigation.references import with_aliases
from ir_lsp.features.navigation.scopes import Form
from ir_lsp.features.navigation.syntax import Definition, Function, spelt
from ir_lsp.features.navigation.variables import Site, Variable, variable
from ir_parser.ir.node import Node
from ir_parser.workspace.meanings import is_dimension

_PLAIN_DECORATORS = frozenset(
    ["staticmethod", "classmethod", "property", "cached_property", "cache", "lru_cache"]
)
_INSTALLED = frozenset(["site-packages", "dist-packages"])
_MOST_LISTED = 5


def where(document: Source, site: Site) -> str:
    return on_line(document, site.source.path, site.mention.start.line)


def on_line(document: Source, path: Path | None, line: int) -> str:
    if path and path != document.path:
        return f"on line {line + 1} of {path.name}"
    return f"on {document.tree.text.name_line(line)}"


def obstacles(project: Project, document: Source, own: Variable) -> Iterator[str]:
    if not own.complete:
        yield "too many files may use it; `exclude` can narrow the search"
    if own.name.startswith("__"):
        yield "Python treats a name that starts with two underscores specially"
    for key in own.unplaced:
        line = key.position.line if key.position else 0
        yield f"its name is hidden in a string {on_line(document, key.path, line)}"
    for site in own.sites:
        yield from (
            f"{problem} {where(document, site)}" for problem in _of_site(project, document, own, site)
        )
    for site in own.sites:
        if site.mention.form is Form.PARAMETER and not any(isinstance(each, Node) for each in site.values):
            yield from _of_parameter(project, document, own, site)
        elif (
            site.mention.binds
            and site.mention.scope.is_class
            and not site.links.is_module(site.mention.scope)
        ):
            yield from _of_member(document, own)
    is_extent = any(is_dimension(value) for site in own.sites for value in site.values)
    for other in own.others:
        if other.mention.form is Form.STRING and _may_be_extent(own, other, is_extent):
            yield f"the string {where(document, other)} may mean it too"


def _of_site(project: Project, document: Source, own: Variable, site: Site) -> Iterator[str]:
    path, mention = site.source.path, site.mention
    if path and path != document.path and (project.excludes(path) or _INSTALLED.intersection(path.parts)):
        yield "it is also in an excluded or installed file,"
    if normal(spelt(site.source.tree.text, mention.range)) != own.name:
        yield "its place cannot be told"
    if mention.form is Form.MODULE:
        yield "it is the module that is imported"
    if mention.form is Form.IMPORT and mention in site.links.loose:
        yield "it comes from a module that was not found,"


def _may_be_extent(own: Variable, string: Site, is_extent: bool) -> bool:
    """Shapes and attributes such as `tir_var_upper_bound` name a dimension by a string."""
    mention = string.mention
    if mention not in string.links.loose or not (is_extent or mention.signature):
        return False
    is_near = any(site.mention.home is mention.home for site in own.sites)
    is_item = isinstance(mention.parent, ast.Tuple | ast.List | ast.Dict)
    return is_near and (is_item or (is_extent and mention.signature is not None))


def _of_member(document: Source, own: Variable) -> Iterator[str]:
    """Which object an attribute is read from, and which methods override each other, is seldom known."""
    for other in own.others:
        mention = other.mention
        is_unsure = mention.form is Form.ATTRIBUTE and mention in other.links.loose
        if is_unsure or (mention.binds and mention.scope.is_class):
            yield f"the `{own.name}` {where(document, other)} may be the same member"


def _of_parameter(project: Project, document: Source, own: Variable, site: Site) -> Iterator[str]:
    scope = site.mention.scope
    function, is_marked = (
        scope.node,
        scope.key in site.source.meanings.decorated or site.links.is_script(scope),
    )
    is_marked |= site.links.is_module(scope.parent or scope)
    if isinstance(function, Function) and function.name.startswith("test") and not is_marked:
        yield f"pytest passes it to `{function.name}` by name"
    decorators: list[ast.expr] = getattr(function, "decorator_list", [])
    paths = [each.func if isinstance(each, ast.Call) else each for each in decorators]
    wrappers = [path for path in paths if last_name(path) not in _PLAIN_DECORATORS]
    # The innermost decorator of a script is its dialect's.
    if wrappers[: -1 if is_marked else None]:
        yield f"the decorator `{last_name(wrappers[0])}` may pass it by name"
    unsure = [
        other for other in own.others if other.mention in other.links.loose and _may_be_keyword(own, other)
    ]
    if unsure and _escapes(project, site):
        yield f"the `{own.name}` {where(document, unsure[0])} may be passed to it by name"


def _may_be_keyword(own: Variable, site: Site) -> bool:
    mention = site.mention
    if mention.form is Form.STRING:
        return getattr(mention.node, "value", None) == own.name and not isinstance(mention.parent, ast.Call)
    return mention.form is Form.KEYWORD


def _escapes(project: Project, parameter: Site) -> bool:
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


def leftovers(document: Source, own: Variable) -> str | None:
    """A compiled function is looked up by a string, and nothing says which module a string is meant for."""
    defined = (site for site in own.sites if isinstance(site.mention.node, Definition))
    if not any(site.mention.start in site.source.meanings.definitions for site in defined):
        return None
    strings = [
        where(document, other)
        for other in own.others
        if other.mention in other.links.loose
        and getattr(other.mention.node, "value", None) == own.name
        and not any(isinstance(node, ast.withitem) for node in other.mention.nodes)
    ]
    listed = ", ".join(list(dict.fromkeys(strings))[:_MOST_LISTED])
    return (
        f'The string "{own.name}" was left as it is {listed}. It may name the function.' if strings else None
    )
