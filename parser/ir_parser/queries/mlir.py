"""The affine maps and sets of an MLIR document."""

from ir_parser.mlir import paths
from ir_parser.mlir.aliases import Section, Value
from ir_parser.mlir.describe import characterise, examples
from ir_parser.mlir.document import MlirDocument
from ir_parser.mlir.folding import DIVISIONS
from ir_parser.mlir.nodes import AliasDefinition, Array, Map, Name, OtherAttribute, Reference, holds, moved
from ir_parser.mlir.parsing.reader import quoted
from ir_parser.mlir.parsing.tokens import IDENTIFIER, SUFFIX, end_of_code
from ir_parser.mlir.printing import spell
from ir_parser.mlir.values import parts, simplify
from ir_parser.workspace.mlir import MlirAnalysis, migrate
