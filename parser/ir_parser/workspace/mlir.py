"""The result of analysing one version of an MLIR document. It is imported only for such a document."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from types import MappingProxyType

from ir_parser.diagnostics.model import Diagnostic, Severity
from ir_parser.mlir.document import MlirDocument
from ir_parser.script.incremental.units import Failure
from ir_parser.syntax.text import Text
from ir_parser.workspace.directives import Ignores
from ir_parser.workspace.fixes import apply, migration_edits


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
        self._severities = rules
        earlier = previous.document if previous else None
        self.document: MlirDocument = (
            earlier if earlier and earlier.text is text else MlirDocument(text, earlier)
        )

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Every mistake, in order of position."""
        return Ignores(self.text, self.document.directives).shown(self.document.problems, self._severities)


def migrate(text: Text, rules: Mapping[str, Severity | None]) -> MlirAnalysis:
    """Rewrite each map of the 2018 form that has an equal today, and analyse the result."""
    analysis = MlirAnalysis(text, rules)
    edits = migration_edits(analysis.diagnostics)
    return MlirAnalysis(apply(text, edits), rules, analysis) if edits else analysis
