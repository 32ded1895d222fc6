"""Generated maps get the verdicts of the real `mlir-opt`, and keep their values when simplified.

`IR_LSP_MLIR_CASES` sets the number of cases in each test.
"""

import ast
import os
import random
import re

import numpy
import pytest

from ir_parser import Severity
from ir_parser.affine.evaluate import evaluate
from ir_parser.affine.polynomial import is_known
from ir_parser.mlir.printing import spell
from ir_parser.mlir.values import simplify, to_integer
from ir_parser.syntax.text import Text
from ir_parser.workspace.mlir import MlirAnalysis
from oracles import real_mlir
from support.effort import scaled
from support.generators import affine_maps

CASES = int(os.environ.get("IR_LSP_MLIR_CASES", scaled(150, 600)))
GRID = [-17, -8, -3, -1, 0, 1, 2, 5, 12]
_PYTHON = {"floordiv": "//", "ceildiv": "/", "mod": "%"}


def holder(attribute):
    return f'#m = {attribute}\n"test.holder"() {{m = #m}} : () -> ()'


def is_accepted(source):
    return all(item.severity is not Severity.ERROR for item in MlirAnalysis(Text(source)).diagnostics)


def disagreements(sources):
    verdicts = [text is not None for text in real_mlir.printed(sources)]
    print(f"{sum(verdicts)} accepted, {verdicts.count(False)} rejected")
    assert CASES // 50 < sum(verdicts) < CASES - CASES // 50
    return [(source, ok) for source, ok in zip(sources, verdicts, strict=True) if is_accepted(source) != ok]


def maps(seed):
    rng = random.Random(seed)
    return [affine_maps.affine(rng, is_set=rng.random() < 0.25) for _ in range(CASES)]


def test_well_formed_maps_get_the_same_verdicts():
    assert disagreements([holder(text) for text in maps(1)]) == []


def test_broken_maps_get_the_same_verdicts():
    rng = random.Random(2)
    assert disagreements([holder(affine_maps.broken(rng, text)) for text in maps(3)]) == []


def test_uses_get_the_same_verdicts():
    rng = random.Random(4)
    assert disagreements([affine_maps.use(rng) for _ in range(CASES)]) == []


class Grid:
    """Evaluates MLIR's text by Python's own grammar, and so shares nothing with our parser."""

    def __init__(self, variables):
        self.axes = numpy.meshgrid(*[GRID] * variables, sparse=True)
        self.is_defined = numpy.True_

    def results(self, text):
        head, body = re.fullmatch(r"(?:affine_...<)?(.*?) (?:->|:) (.*?)>?", text).groups()
        names = re.findall(r"[\w.]+", head)
        words, wants_operand = [], True
        for token in re.findall(r"[<>=]=|[\w.]+|\S", body):
            is_variable = wants_operand and token in names
            words.append(f"_{names.index(token)}" if is_variable else _PYTHON.get(token, token))
            wants_operand = not (is_variable or token.isdigit() or token == ")")
        return [self._value(node) for node in ast.parse(f"[{' '.join(words[1:-1])}]").body[0].value.elts]

    def _value(self, node):
        match node:
            case ast.Constant(value):
                return numpy.int64(value)
            case ast.Name(name):
                return self.axes[int(name[1:])]
            case ast.UnaryOp(_, operand):
                return -self._value(operand)
            case ast.Compare(left, [comparison], [right]):
                return (self._value(left) - self._value(right)) * (-1 if type(comparison) is ast.LtE else 1)
        a, b, operator = self._value(node.left), self._value(node.right), type(node.op)
        if operator in (ast.Add, ast.Sub, ast.Mult):
            return a + b if operator is ast.Add else a - b if operator is ast.Sub else a * b
        is_defined = b > 0 if operator is ast.Mod else b != 0
        self.is_defined, b = self.is_defined & is_defined, numpy.where(is_defined, b, 1)
        return a % b if operator is ast.Mod else a // b if operator is ast.FloorDiv else -(-a // b)


@pytest.fixture(scope="module")
def accepted():
    """Each valid map as it is written, as MLIR prints it, and as we read it."""
    texts = maps(5)
    outputs = real_mlir.printed([holder(text) for text in texts])
    return [
        (text, re.search(r"m = (.*>)\}", output)[1], MlirAnalysis(Text(text)).document.pieces[0][1].maps[0])
        for text, output in zip(texts, outputs, strict=True)
        if output
    ]


def test_expressions_are_folded_as_mlir_folds_them(accepted):
    for text, theirs, found in accepted:
        names = {f"{'ds'[v.is_symbol]}{v.position}": v.name for _, v in found.declared}
        renamed = re.sub(r"\b[ds]\d\b", lambda name, names=names: names[name[0]], theirs)
        assert spell(found, [result.folded for result in found.results]) == renamed[11:-1], text


def test_the_simplified_form_has_the_value_of_the_original_and_of_mlirs(accepted):
    compared = shortened = 0
    for text, theirs, found in accepted:
        folded = [result.folded for result in found.results]
        simplified = [*map(simplify, folded)]
        grid = Grid(len(found.declared))
        original = grid.results(text)
        # MLIR may fold a quotient into a `mod`, which has no value for a negative divisor.
        mlirs = grid.results(theirs)
        is_defined = grid.is_defined
        ours = grid.results(spell(found, simplified))
        assert numpy.all(grid.is_defined == is_defined), text
        point = {variable: axis for (_, variable), axis in zip(found.declared, grid.axes, strict=True)}
        for term, wanted, *others in zip(folded, original, mlirs, ours, strict=True):
            shared = to_integer(term)
            for values in (*others, evaluate(shared, point)) if is_known(shared) else others:
                assert numpy.all((values == wanted) | ~is_defined), text
        compared += bool(numpy.any(is_defined))
        shortened += simplified != folded
    print(f"{compared} of {len(accepted)} maps have a value somewhere; {shortened} are shorter than MLIR's")
    assert compared > CASES // 2 and shortened > CASES // 50
