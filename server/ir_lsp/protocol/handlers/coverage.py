"""The code lens on a script that was only partly checked."""

from lsprotocol import types as lsp

from ir_lsp.protocol.convert import View


def coverage_lenses(view: View) -> list[lsp.CodeLens]:
    from ir_lsp.features.assistance.coverage import lens_title, partly_checked

    # A lens whose command is empty is shown as plain text.
    return [
        lsp.CodeLens(view.range(status.range), lsp.Command(lens_title(view.analysis, status), ""))
        for status in partly_checked(view.analysis)
        if view.shows(status.range)
    ]
