"""Analysing documents, and reading their diagnostics, rules and fixes."""

from ir_parser.diagnostics.findings import Rule, count, did_you_mean
from ir_parser.diagnostics.model import Diagnostic, Edit, Fix, Location, Severity
from ir_parser.files.words import file_stamp
from ir_parser.script import rules
from ir_parser.workspace import RULES, Analysis, Cancelled, Workspace
from ir_parser.workspace.analysis import Symbol
from ir_parser.workspace.base_analysis import BaseAnalysis
from ir_parser.workspace.embedding.colours import without_colours
from ir_parser.workspace.fixes import migration_edits
from ir_parser.workspace.index.name_index import DefinitionKind
from ir_parser.workspace.language import example_program
from ir_parser.workspace.migration import migrate
from ir_parser.workspace.options import DEFAULT_OPTIONS, AnalysisOptions, InstalledCatalogs
from ir_parser.workspace.sources import ImportResolver, Sources
from ir_parser.workspace.status.model import Coverage, ScriptStatus
