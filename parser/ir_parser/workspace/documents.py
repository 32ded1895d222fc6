"""Open documents, each with the cache that makes an edit cost what it changed."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ir_parser.diagnostics.model import Severity
from ir_parser.script.frames import Globals
from ir_parser.script.incremental.units import Record
from ir_parser.script.parser import Language
from ir_parser.script.run import File, Run
from ir_parser.syntax.excerpts import CodeBlock, excerpt
from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import Tree, parse
from ir_parser.workspace.analysis import Analysis
from ir_parser.workspace.deep.tier import DeepCache
from ir_parser.workspace.embedding.strings import ParseOptions, script_strings
from ir_parser.workspace.embedding.surroundings import Surroundings, lines_to_parse
from ir_parser.workspace.language import (
    WELL_FORMED_RULES,
    follow_host_code,
    language_for,
    migration_findings,
    printed,
)
from ir_parser.workspace.options import DEFAULT_OPTIONS, AnalysisOptions
from ir_parser.workspace.sources import ImportResolver, Sources

if TYPE_CHECKING:
    from ir_parser.workspace.mlir import MlirAnalysis


class _Finished(NamedTuple):
    analysis: Analysis
    rules: Mapping[str, Severity | None]
    search: ImportResolver
    version: str


@dataclass
class _Document:
    globals: Globals
    language: Language
    surroundings: Surroundings
    tree: Tree | None = None
    memo: dict[Hashable, Record] = field(default_factory=dict)
    host_memo: dict[Hashable, Record] = field(default_factory=dict)
    deep: DeepCache = field(default_factory=DeepCache)
    latest: _Finished | None = None
    strings: dict[ParseOptions, _Document] = field(default_factory=dict)
    """The scripts in its strings. Those that are parsed with the same options make one document."""


class Workspace:
    """Analyses documents incrementally. It and its analyses belong to one thread."""

    def __init__(self, roots: Sequence[Path] = (), *, expects_edits: bool = True) -> None:
        self._expects_edits = expects_edits
        self.roots = list(roots)
        """Where absolute imports are looked for, after the importing file's own package."""
        self.sources = Sources()
        self._documents: dict[Hashable, _Document] = {}
        self._mlir: dict[Hashable, MlirAnalysis] = {}

    def analyze(
        self,
        key: Hashable,
        text: Text | Tree,
        *,
        path: Path | None = None,
        options: AnalysisOptions = DEFAULT_OPTIONS,
        cancelled: Callable[[], bool] = lambda: False,
    ) -> Analysis:
        """Analyse a new version of the document `key`. Raise `Cancelled` once `cancelled()` is true.

        A document that is one of `sources` may be given, every time, as the tree that was parsed there.
        """
        old = document = self._documents.get(key)
        tree = document.tree if document else None
        if isinstance(text, Tree):
            tree = text
        elif tree is None or tree.text is not text:
            tree = parse(text, tree, lines_to_parse(text))
        setting = language_for(options, tree), Surroundings.of(tree)
        if not old or (old.language, old.surroundings) != setting or old.globals.path != path:
            if old and old.latest:
                old.latest.analysis.mark_outdated()
            deep = DeepCache(shown=old.deep.shown if old else None)
            document = self._documents[key] = _Document(Globals(path), *setting, deep=deep)
        assert document
        return self._analyze(document, tree, options, cancelled)

    def _analyze(
        self, document: _Document, tree: Tree, options: AnalysisOptions, cancelled: Callable[[], bool]
    ) -> Analysis:
        language, rules = document.language, options.rules
        latest, search = document.latest, ImportResolver(self.sources, self.roots)
        is_alike = latest and (latest.rules, latest.version) == (rules, options.tvm_version)
        if latest and is_alike and document.tree is tree and search.finds_as(latest.search):
            return latest.analysis
        if latest:
            latest.analysis.mark_outdated()
        document.tree, document.latest = tree, None
        run = Run(
            language,
            File(document.globals, tree),
            search,
            document.memo,
            cancelled,
            expects_edits=self._expects_edits,
            predefined=partial(document.surroundings.predefined, language.catalog),
        )
        run.execute()
        run.add(language.releases.file_findings(language.catalog, tree))
        run.add(migration_findings(options, run))
        strings = self._analyze_strings(document, run, options, cancelled)
        analysis = Analysis(run, rules, document.deep, strings, follow_host_code(run, document.host_memo))
        document.latest = _Finished(analysis, dict(rules), search, options.tvm_version)
        return analysis

    def _analyze_strings(
        self, host: _Document, run: Run, options: AnalysisOptions, cancelled: Callable[[], bool]
    ) -> list[Analysis]:
        """Analyse the scripts that a document passes as strings to TVM's parser."""
        blocks: dict[ParseOptions, list[CodeBlock]] = {}
        for string in script_strings(run):
            if string.block:
                blocks.setdefault(string.options, []).append(string.block)
        analyses = []
        for given, group in blocks.items():
            surroundings = Surroundings.GIVEN_NAMES if given.has_own_names else Surroundings.STRING
            document = host.strings.setdefault(given, _Document(Globals(None), host.language, surroundings))
            text, tree = excerpt(group), document.tree
            if tree is None or tree.lines != text.lines:
                tree = parse(text, tree)
            off = dict.fromkeys(
                () if given.checks_well_formed else (*WELL_FORMED_RULES, *printed.WELL_FORMED_RULES)
            )
            own_options = replace(options, rules={**options.rules, **off})
            analyses.append(self._analyze(document, tree, own_options, cancelled))
        return analyses

    def analyze_mlir(
        self, key: Hashable, text: Text, *, options: AnalysisOptions = DEFAULT_OPTIONS
    ) -> MlirAnalysis:
        """Analyse a new version of the MLIR document `key`. The work is short, and cannot be cancelled."""
        from ir_parser.workspace.mlir import MlirAnalysis

        self._mlir[key] = MlirAnalysis(text, options.rules, self._mlir.get(key))
        return self._mlir[key]

    def overlay(self, path: Path, text: Text | None) -> None:
        """Have importers see `text` in place of the file on disk, or the file again."""
        self.sources.overlay(path, text)

    def close(self, key: Hashable) -> None:
        self._documents.pop(key, None)
        self._mlir.pop(key, None)
