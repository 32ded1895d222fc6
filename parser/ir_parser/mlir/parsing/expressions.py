"""Affine expressions and constraints."""

from __future__ import annotations

import re
from string import digits

from ir_parser.diagnostics.findings import Suggestion, closest
from ir_parser.diagnostics.model import Edit
from ir_parser.mlir import folding, rules
from ir_parser.mlir.folding import DIVISIONS, LARGEST, PRODUCTS, MapVariable, Term, has_dimension
from ir_parser.mlir.nodes import Expression, Name
from ir_parser.mlir.parsing import calls
from ir_parser.mlir.parsing.reader import Advised, RecoveringReader, TooLarge, quoted
from ir_parser.mlir.parsing.tokens import MlirToken, TokenKind
from ir_parser.mlir.values import to_integer
from ir_parser.syntax.text import Position, Range

MOST_HEIGHT = 128
_MOST_SUGGESTIONS = 8
_LONGEST_SUGGESTION = 40
_MISTAKEN = {"/": "floordiv", "%": "mod"}
_MISTAKEN_COMPARISONS = {"=": "==", "=>": ">=", "=<": "<="}
_BACKWARDS = re.compile(r"\s*[<>]\s*[\w(-]")
_END_OF_SET = re.compile(r"\s*>\s*(?:$|//|[,\]}>]|\(\s*[%)])")
_OVERLOOKED = re.compile(r"\s*>\s*<\s*=")
"""MLIR reads `><=` as `<=`."""
_OPERANDS = frozenset(
    (TokenKind.NAME, TokenKind.VALUE, TokenKind.INTEGER, TokenKind.FLOAT, TokenKind.FOREIGN)
)


class Expressions:
    """Parses the expressions of one map, which use `names`, or of subscripts, which use SSA values."""

    def __init__(self, reader: RecoveringReader, names: dict[str, MapVariable] | None) -> None:
        self._reader = reader
        self._takes_values = names is None
        self._names = {} if names is None else names
        self._undeclared: set[str] = set()
        self.uses: list[Name] = []
        self.calls: list[tuple[Range, tuple[Edit, ...]]] = []
        """Each `floordiv(e, n)` and `ceildiv(e, n)` of the 2018 form, with the edits that make it infix."""

    def starts(self, token: MlirToken) -> bool:
        return token.kind in _OPERANDS or token.text in ("(", "-")

    def expression(self) -> Expression:
        result = self._product()
        while self._reader.peek().text in ("+", "-"):
            result = self._binary(self._reader.take(), result, self._product())
        return result

    def size(self) -> Expression:
        """Read an extent of the 2018 form, which may be the `min` of several expressions."""
        reader, token = self._reader, self._reader.peek()
        if token.text != "min" or "min" in self._names:
            return self.expression()
        reader.take()
        operands = reader.items("()", "the operands of `min`", self.expression, self.starts)
        if len(operands) < 2:
            reader.syntax_error("`min` takes two operands or more", token.range)
        return Expression(reader.since(token.range.start), None, "min", tuple(operands))

    def constraint(self) -> Expression:
        reader = self._reader
        lhs = self.expression()
        comparison = self._comparison()
        if comparison is None:
            reader.expected("`>=`, `<=` or `==`")
            return Expression(lhs.range)
        rhs = self.expression()
        extent = reader.since(lhs.range.start)
        while chained := self._comparison():
            reader.syntax_error("a constraint has one comparison; separate two with a comma", chained.range)
            self.expression()
        larger, smaller = (rhs.folded, lhs.folded) if comparison.text == "<=" else (lhs.folded, rhs.folded)
        if larger is None or smaller is None or comparison.text not in (">=", "<=", "=="):
            return Expression(extent, None, comparison.text, (lhs, rhs))
        return Expression(extent, folding.subtract(larger, smaller), comparison.text, (lhs, rhs))

    def _comparison(self) -> MlirToken | None:
        reader, first = self._reader, self._reader.peek()
        if first.text not in (">", "<", "=", "!"):
            return None
        if reader.sees(_END_OF_SET):
            with reader.looking_ahead():
                reader.take()
                if reader.peek().text != "=":
                    return None
        if reader.sees(_OVERLOOKED):
            reader.take()
        text = reader.take().text + "=" * reader.accept("=")
        if text == "=" and reader.sees(_BACKWARDS):
            text += reader.take().text
        extent = reader.since(first.range.start)
        if text not in (">=", "<=", "=="):
            advice = Suggestion(text, _MISTAKEN_COMPARISONS.get(text))
            reader.syntax_error(
                (f"a constraint compares with `>=`, `<=` or `==`, not `{text}`", advice), extent
            )
        return MlirToken(TokenKind.PUNCTUATION, text, extent)

    def _product(self) -> Expression:
        reader, result = self._reader, self._operand()
        while True:
            token = reader.peek()
            if token.text in PRODUCTS:
                reader.take()
            elif meant := self._operator_with_operand(token):
                advice = Suggestion(token.text, meant)
                reader.syntax_error((f"`{token.text}` is read as one name", advice), token.range)
                reader.take()
                result = Expression(reader.since(result.range.start))
                continue
            elif meant := self._mistaken_operator(token):
                reader.syntax_error(
                    (f"there is no operator `{token.text}`", Suggestion(token.text, meant)), token.range
                )
                reader.discard()
            else:
                return result
            result = self._binary(token, result, self._operand())

    def _operator_with_operand(self, token: MlirToken) -> str | None:
        """Return `floordiv 16` for `floordiv16`, unless another operand follows."""
        reader, text = self._reader, token.text
        if token.kind is not TokenKind.NAME or text in self._names or not reader.is_on_this_line(token):
            return None
        with reader.looking_ahead():
            reader.take()
            if self.starts(reader.peek()) and reader.peek().text != "-":
                return None
        cuts = sorted({len(text.rstrip(digits)), *map(len, DIVISIONS)})
        splits = [
            (text[:cut], text[cut:]) for cut in cuts if text[cut:].isdecimal() or text[cut:] in self._names
        ]
        for operator, operand in sorted(splits, key=lambda split: split[0] not in DIVISIONS):
            if meant := operator if operator in DIVISIONS else closest(operator, DIVISIONS):
                return f"{meant} {operand}"
        return None

    def _mistaken_operator(self, token: MlirToken) -> str | None:
        if (
            token.kind is TokenKind.NAME
            and token.text not in self._names
            and self._reader.is_on_this_line(token)
        ):
            return closest(token.text, DIVISIONS)
        return _MISTAKEN.get(token.text)

    def _binary(self, operator: MlirToken, lhs: Expression, rhs: Expression) -> Expression:
        folded = None
        if operator.text in folding.OPERATORS and self._is_affine(operator, lhs, rhs):
            assert lhs.folded is not None and rhs.folded is not None
            folded = folding.OPERATORS[operator.text](lhs.folded, rhs.folded)
        return self._node(lhs.range.start, folded, operator, lhs, rhs)

    def _node(
        self, start: Position, folded: Term | None, operator: MlirToken, *operands: Expression
    ) -> Expression:
        height = 1 + max(operands[0].height, operands[-1].height)
        if height > MOST_HEIGHT:
            raise TooLarge(f"this expression chains more than {MOST_HEIGHT} operators", operator.range)
        return Expression(self._reader.since(start), folded, operator.text, operands, height)

    def _is_affine(self, operator: MlirToken, lhs: Expression, rhs: Expression) -> bool:
        """Report what is wrong with the operands, and tell whether both have a value and can be combined."""
        reader, name = self._reader, operator.text
        if rhs.folded is None:
            return False
        if name in DIVISIONS and has_dimension(rhs.folded):
            message = f"the divisor {reader.quote(rhs.range)} depends on a dimension{self._advice}"
            reader.report(rules.NON_AFFINE, message, operator.range)
            return False
        if name in DIVISIONS and to_integer(rhs.folded) == 0:
            reader.report(rules.ZERO_DIVISOR, f"`{name}` by zero has no value", rhs.range)
        if name == "*" and lhs.folded is not None and has_dimension(lhs.folded) and has_dimension(rhs.folded):
            factors = f"{reader.quote(lhs.range)} and {reader.quote(rhs.range)}"
            reader.report(
                rules.NON_AFFINE, f"both {factors} depend on dimensions{self._advice}", operator.range
            )
            return False
        return lhs.folded is not None

    @property
    def _advice(self) -> str:
        symbols = "`symbol(%value)`" if self._takes_values else "symbols"
        return f"; a map may multiply and divide only by constants and {symbols}"

    def _operand(self) -> Expression:
        reader, token = self._reader, self._reader.peek()
        if token.text in self._names and token.text != "symbol":
            return self._use(reader.take())
        if token.kind is TokenKind.INTEGER:
            return self._constant(reader.take())
        if token.text in ("(", "-"):
            reader.take()
            with reader.nested():
                return self._group(token) if token.text == "(" else self._negation(token)
        if token.kind is TokenKind.VALUE and self._takes_values:
            return self._value(reader.take(), is_symbol=False)
        if (
            reader.is_lost
            and token.kind in (TokenKind.NAME, TokenKind.VALUE)
            and reader.is_on_this_line(token)
        ):
            reader.discard()  # It may have been meant as an operator.
            return Expression(token.range)
        if token.kind is TokenKind.VALUE:
            message = f"a map cannot use the value {quoted(token.text)}; declare a dimension or symbol for it"
            reader.report(rules.SYNTAX, message, reader.take().range)
            return Expression(token.range)
        # An operation's name, on the line below a map that is being typed, is no operand.
        if token.kind is TokenKind.NAME and (reader.is_on_this_line(token) or "." not in token.text):
            return self._word(token)
        reader.expected("an integer" if token.kind is TokenKind.FLOAT else "an operand")
        if token.kind in (TokenKind.FLOAT, TokenKind.FOREIGN):
            reader.take()
        elif token.text in ("+", "*") and reader.is_on_this_line(token):
            reader.discard()
            with reader.nested():
                self._operand()
        return Expression(reader.since(min(token.range.start, reader.position)))

    def _constant(self, token: MlirToken) -> Expression:
        base, digits = (16, token.text[2:]) if token.text.startswith("0x") else (10, token.text)
        value = int(digits.lstrip("0")[:20] or "0", base)
        if value > LARGEST:
            self._reader.report(rules.SYNTAX, f"{quoted(token.text)} does not fit in 64 bits", token.range)
            return Expression(token.range)
        return Expression(token.range, value)

    def _group(self, opener: MlirToken) -> Expression:
        reader, inner = self._reader, self.expression()
        while not reader.expect(")", "to close the `(`") and self._is_stray(reader.peek()):
            inner = Expression(inner.range)
            reader.discard()
            if self.starts(reader.peek()) or reader.peek().text in ("+", "*"):
                self.expression()
        return inner._replace(range=reader.since(opener.range.start))

    def _is_stray(self, token: MlirToken) -> bool:
        return token.kind in _OPERANDS and self._reader.is_on_this_line(token)

    def _negation(self, minus: MlirToken) -> Expression:
        operand = self._operand()
        folded = None if operand.folded is None else folding.negate(operand.folded)
        return self._node(minus.range.start, folded, minus, operand)

    def _use(self, token: MlirToken) -> Expression:
        variable = self._names[token.text]
        self.uses.append(Name(token.range, variable))
        return Expression(token.range, variable)

    def _value(self, token: MlirToken, is_symbol: bool) -> Expression:
        """Read an SSA value. Its first use decides whether it is a dimension or a symbol."""
        self._names.setdefault(token.text, MapVariable(is_symbol, len(self._names), token.text))
        return self._use(token)

    def _word(self, token: MlirToken) -> Expression:
        """Read a name that is no dimension or symbol."""
        reader, before = self._reader, self._reader.last
        reader.take()
        is_called = reader.peek().text == "("
        if token.text == "symbol" and self._takes_values:
            return self._symbol(token)
        if is_called:
            with reader.nested():
                return self._call(before, token)
        if token.text in DIVISIONS:
            reader.syntax_error(f"expected an operand, found `{token.text}`", token.range)
            if self.starts(reader.peek()):
                with reader.nested():
                    self._operand()
        elif token.text == "symbol":
            reader.report(rules.SYNTAX, "`symbol` is a keyword, and cannot be an operand", token.range)
        elif token.text not in self._undeclared:
            self._undeclared.add(token.text)
            reader.report(rules.UNDECLARED, self._why_undeclared(token.text), token.range)
        return Expression(reader.since(token.range.start))

    def _why_undeclared(self, name: str) -> Advised:
        if self._takes_values:
            meant = f"%{name}" if len(name) <= _LONGEST_SUGGESTION else None
            return "a subscript uses values, whose names start with `%`", Suggestion(name, meant)
        suggestion = closest(name, self._names) if len(self._undeclared) <= _MOST_SUGGESTIONS else None
        return f"{quoted(name)} is not a dimension or symbol of this map", Suggestion(name, suggestion)

    def _symbol(self, keyword: MlirToken) -> Expression:
        reader, folded = self._reader, None
        if not reader.expect("(", "after `symbol`"):
            return Expression(keyword.range)
        if reader.peek().kind is TokenKind.VALUE:
            folded = self._value(reader.take(), is_symbol=True).folded
        else:
            reader.expected("a value")
            self.expression()
        reader.expect(")", "to close `symbol(`")
        return Expression(reader.since(keyword.range.start), folded)

    def _call(self, before: MlirToken, callee: MlirToken) -> Expression:
        reader, errors, separators = self._reader, self._reader.errors, []

        def argument() -> Expression:
            separators.append(reader.last)
            return self.expression()

        is_old = callee.text in ("floordiv", "ceildiv") and not self._takes_values
        if not is_old:
            reader.report(rules.SYNTAX, calls.why_not(callee.text), callee.range)
        operands = reader.items("()", f"the operands of {quoted(callee.text)}", argument, self.starts)
        extent = reader.since(callee.range.start)
        if is_old and errors == reader.errors and len(operands) != 2:
            reader.report(rules.SYNTAX, f"`{callee.text}` takes two operands", callee.range)
        if not is_old or errors != reader.errors or len(operands) != 2:
            return Expression(extent)
        self.calls.append((callee.range, calls.infix(reader, before, callee, separators, operands)))
        return self._binary(callee, *operands)._replace(range=extent)
