"""The rules of Relax."""

from __future__ import annotations

from ir_parser.diagnostics.findings import Rule


def _function(*body: str) -> str:
    header = '@R.function\ndef f(x: R.Tensor((4, 8), "float32"), y: R.Tensor((3,), "int32")):'
    return "\n    ".join((header, *body))


OPERAND_SHAPE = Rule(
    "operand-shape",
    "An operator's operands have shapes or ranks that it cannot combine.",
    _function("return R.matmul(x, x)"),
)
OPERAND_DTYPE = Rule(
    "operand-dtype",
    "An operator's operands have dtypes that it does not take. Relax never promotes.",
    _function("return R.exp(y)"),
)
OPERAND_KIND = Rule(
    "operand-kind",
    "An operator is given a tuple, shape or Python value where it needs a tensor, or the reverse.",
    _function("return R.full((2,), 1.0)"),
)
OPERATOR_ATTRIBUTE = Rule(
    "operator-attribute",
    "An axis, layout or other setting of an operator is out of range or malformed.",
    _function("return R.sum(x, axis=2)"),
)
TYPE_MISMATCH = Rule(
    "type-mismatch",
    "A value contradicts its annotation, its `R.match_cast`, or the parameter that it is passed to.",
    _function('z: R.Tensor((4, 9), "float32") = R.add(x, x)', "return z"),
)
CALL_TIR = Rule(
    "call-tir",
    "`R.call_tir` or one of its relatives does not fit its callee, or has no fully shaped output type.",
    _function('return R.call_dps_packed("f", (x,), R.Tensor(ndim=2))'),
)
PURITY = Rule(
    "purity",
    "A call with side effects stands in a dataflow block or a pure function.",
    _function("R.print(x)", "return x"),
)
DATAFLOW = Rule(
    "dataflow",
    "A dataflow block ends with one `R.output` of its own variables, and holds no `if`.",
    _function("with R.dataflow():", "    R.output(x)", "return x"),
)
GRAPH_RESULT = Rule(
    "graph-result",
    "A Relax function or macro returns exactly once, both branches of an `if` end by binding one name, "
    "and no result is dropped.",
    _function("R.add(x, x)", "return x"),
)

OPERATOR_RULES = (OPERAND_SHAPE, OPERAND_DTYPE, OPERAND_KIND, OPERATOR_ATTRIBUTE)
