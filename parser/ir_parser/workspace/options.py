"""The options that decide how a document is analysed."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from ir_parser.catalog.model import Catalog
from ir_parser.diagnostics.model import Severity
from ir_parser.targets.model import Target

InstalledCatalogs = Callable[[str], Catalog | None]
"""Takes the name of a package, and returns the catalog of the user's own installation if there is one."""


@dataclass(frozen=True)
class AnalysisOptions:
    """Everything that an analysis depends on, other than the texts of the files."""

    tvm_version: str = "auto"
    """`auto` means the installed TVM, or else the release that the text is written for."""
    installed: InstalledCatalogs = lambda package: None
    shared_memory_limit: int | None = None
    """The bytes of shared memory that one kernel may use."""
    rules: Mapping[str, Severity | None] = field(default_factory=dict)
    """The severity that the user chose for a rule, by its code. None switches the rule off."""
    target: Target | None = None
    """What a script is compiled for, unless its own file says."""
    runs_checks: bool = True
    """Whether finished scripts are checked for mistakes. A search for a name needs only their parse."""


DEFAULT_OPTIONS = AnalysisOptions()
