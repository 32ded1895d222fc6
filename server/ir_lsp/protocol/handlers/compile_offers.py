"""Offers the command to compile, as code lenses and as code actions. Offering it runs nothing."""

from collections.abc import Iterator

from lsprotocol import types as lsp

from ir_lsp.protocol.convert import View
from ir_lsp.protocol.methods import COMPILE_COMMAND
from ir_parser.queries.packages import PACKAGES
from ir_parser.queries.syntax import Range

KIND = lsp.CodeActionKind.Source

_TITLES = {None: "Compile", "ir": "Show IR", "source": "Show source"}
_FURTHER_TITLES = {
    "passes": "Show what a pass changed",
    "resources": "Show resources",
    "log": "Show the compiler's log",
}
_STEP_TITLES: dict[str | None, str] = {
    "ir": "Show the function after this step",
    "passes": "Show what this step changed",
}


def lenses(view: View) -> Iterator[lsp.CodeLens]:
    verdicts: dict[int, str] = {}
    if view.compilations:
        from ir_lsp.features.compiler.in_source import current

        for compilation, shift in current(view.analysis, view.compilations):
            word = "Compiled" if compilation.is_accepted else "Rejected"
            target = f" for {compilation.target}" if compilation.target else ""
            verdicts[compilation.subject.range.start.line + shift] = f"{word}{target}: show log"
    titles = _titles(view)
    for script in view.analysis.find_scripts():
        if view.shows(script.range):
            start, verdict = script.range.start, verdicts.get(script.range.start.line)
            place = view.range(Range(start, start))
            for show, title in titles.items():
                yield lsp.CodeLens(place, _command(view, title, place.start, show))
            if verdict:
                yield lsp.CodeLens(place, _command(view, verdict, place.start, "log"))


def actions(view: View, params: lsp.CodeActionParams, is_asked: bool) -> Iterator[lsp.CodeAction]:
    """Unless they are asked for by kind, a script's actions are offered only on its `def` line."""
    analysis, line = view.analysis, view.selection(params.range).start.line
    titles: dict[str | None, str] = {}
    if script := analysis.script_at(line):
        is_heading = analysis.text.line(line).lstrip().startswith(("def ", "class "))
        if is_asked or is_heading:
            name = script.name.rpartition(".")[2]
            titles = {show: f"{title}: `{name}`" for show, title in (_titles(view) | _FURTHER_TITLES).items()}
    elif analysis.scripts or "Schedule" in analysis.text.source:
        from ir_parser.queries.compiler import of_step

        titles = {**_STEP_TITLES} if of_step(analysis, line) else {}
    # VS Code keeps source actions out of its light bulb, where a step's should be.
    kind = KIND if script or is_asked else lsp.CodeActionKind.Empty
    for show, title in titles.items():
        yield lsp.CodeAction(title, kind, command=_command(view, title, params.range.start, show))


def _titles(view: View) -> dict[str | None, str]:
    return (
        _TITLES | {"layouts": "Show layouts"}
        if PACKAGES[view.analysis.names.language.package].infers_layouts
        else _TITLES
    )


def _command(view: View, title: str, position: lsp.Position, show: str | None) -> lsp.Command:
    argument = {"textDocument": {"uri": view.uri}, "position": position, **({"show": show} if show else {})}
    return lsp.Command(title=title, command=COMPILE_COMMAND, arguments=[argument])
