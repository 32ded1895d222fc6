"""What settings and reports are made of. It imports no analysis, so a run from the cache starts quickly."""

from ir_parser.catalog.model import NEWEST, SUCCESSORS, TVM, VERSIONS, Catalog
from ir_parser.diagnostics.model import Coverage, Severity
from ir_parser.diagnostics.plurals import count
from ir_parser.syntax.text import Position, Range
from ir_parser.targets.model import Target
