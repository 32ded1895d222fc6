"""The references to a name in a script."""

from __future__ import annotations

import ast

from ir_lsp.features.navigation.project import Project, ProjectFile
from ir_lsp.features.navigation.resolution.variables import (
    FileMention,
    Variable,
    distinct,
    mention_at,
    variable,
)
from ir_parser import Analysis, Position
from ir_parser.queries.names import Mention, MentionKind
from ir_parser.queries.packages import Entry
from ir_parser.queries.values import BuiltinMethod, Native


def variable_at(project: Project, source: ProjectFile, position: Position) -> Variable | None:
    """Return the variable under the cursor, or None for a builtin of TVM or Python."""
    found = mention_at(source, position)
    if found is None:
        return None
    name, mention = found
    values = source.values(name)
    seen = [values[mention.start]] if mention.start in values else values.values()
    if _is_imported(mention) and any(map(_is_builtin, seen)):
        return None
    own = variable(project, source, name, mention.start)
    is_name = mention.binds or mention.form is MentionKind.USE
    return own if is_name or len(own.sites) > 1 or own.sites[0].declares else None


def _is_builtin(value: object) -> bool:
    return isinstance(value, Entry | BuiltinMethod | Native)


def _is_imported(mention: Mention) -> bool:
    """Whether a name is bound only by imports, and not as in `sync = T.cuda.cta_sync`."""
    bindings = mention.scope.owner().bindings
    return mention.form is MentionKind.USE and all(isinstance(each.node, ast.alias) for each in bindings)


def with_aliases(project: Project, own: Variable) -> list[FileMention]:
    """Return a variable's mentions, and those of the names under which it is imported."""
    sites = list(own.sites)
    for site in sites:
        node = site.mention.node
        if site.mention.form is MentionKind.ALIASED and isinstance(node, ast.alias) and node.asname:
            bindings = (
                each for each in site.source.mentions(node.asname) if each.node is node and each.binds
            )
            known = {each.location for each in sites}
            for binding in bindings:
                found = variable(project, site.source, node.asname, binding.start).sites
                sites += [each for each in found if each.location not in known]
    return sites


def references(project: Project, analysis: Analysis, position: Position) -> list[FileMention]:
    source = project.add(analysis)
    found = variable_at(project, source, position)
    return distinct(project, source, with_aliases(project, found)) if found else []


def highlights(analysis: Analysis, position: Position) -> list[FileMention]:
    """Return the mentions in the document itself. No other file is read."""
    project = Project()
    found = variable_at(project, project.add(analysis), position)
    return found.sites if found else []
