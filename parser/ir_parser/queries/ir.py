"""The IR of a script, and the paths into it."""

from ir_parser.ir.expr import Buffer, TensorLoad, TensorRegion, Var
from ir_parser.ir.fields import kind_of
from ir_parser.ir.kinds import NameKind
from ir_parser.ir.node import Node
from ir_parser.ir.paths.object_path import mentions
from ir_parser.ir.relax import RelaxVar
from ir_parser.ir.relax_types import FuncType, TensorType
from ir_parser.ir.stmt import IRModule
