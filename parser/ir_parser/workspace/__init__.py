"""Documents, their imports and their caches: the entry point to the analysis."""

from ir_parser.script.incremental.units import Failure
from ir_parser.script.run import OutdatedAnalysis
from ir_parser.syntax.pauses import Cancelled
from ir_parser.workspace.analysis import Analysis
from ir_parser.workspace.documents import Workspace
from ir_parser.workspace.language import RULES
from ir_parser.workspace.options import AnalysisOptions

__all__ = ["RULES", "Analysis", "AnalysisOptions", "Cancelled", "Failure", "OutdatedAnalysis", "Workspace"]
