"""The TVM or TileLang of the user's interpreter, for a command that can go on without it."""

import sys
from functools import cache
from pathlib import Path

from ir_lsp.cli.files import absolute
from ir_lsp.cli.terminal import complain
from ir_parser.queries.basics import Catalog
from ir_parser.queries.installations import ExtractionError, Installation, load_installation


def installed_catalog(python: str | None, package: str) -> Catalog | None:
    installation = find_installation(python, package)
    return installation.catalog if installation else None


@cache
def find_installation(python: str | None, package: str) -> Installation | None:
    def name() -> str:
        from ir_parser.queries.packages import PACKAGES  # It imports the analysis.

        return PACKAGES[package].title

    def progress(step: str) -> None:
        if sys.stderr.isatty():
            complain("note", f"reading the installed {name()}, which is done once: {step}")

    if python and Path(python).name != python:
        python = str(absolute(Path(python)))
    try:
        installation = load_installation(python, package, progress=progress)
    except ExtractionError as error:
        complain("warning", f"cannot read the installed {name()}, so the embedded profiles are used: {error}")
        return None
    if installation is None and python:
        complain("warning", f"{python} has no {name()}, so the embedded profiles are used")
    return installation
