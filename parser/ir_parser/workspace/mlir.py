"""The result of analysing one version of an MLIR document. Only those who have one import this."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

from ir_parser.script.diagnostics import Diagnostic, Severity
from ir_parser.script.units import Failure
from ir_parser.syntax.text import Text


class MlirAnalysis:
    """What is known of the affine maps in one text. With `previous`, only what changed is read again."""

    failures: tuple[Failure, ...] = ()
    imports: Mapping[Path, Text] = MappingProxyType({})

    def __init__(
        self,
        text: Text,
        rules: Mapping[str, Severity | None] = MappingProxyType({}),
        previous: MlirAnalysis | None = None,
    ) -> None:
        self.text = text
        self.diagnostics: tuple[Diagnostic, ...] = ()
