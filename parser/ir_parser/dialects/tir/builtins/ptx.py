"""`T.ptx`: instructions that are spelt as a chain of modifiers."""

from __future__ import annotations

from dataclasses import dataclass, field

from ir_parser.catalog.ptx import PtxMatch
from ir_parser.catalog.ptx_operands import PtxOperand
from ir_parser.diagnostics.findings import Fault, did_you_mean
from ir_parser.dialects.tir import rules
from ir_parser.dialects.tir.builder import dialect
from ir_parser.dialects.tir.convert import to_operand
from ir_parser.ir.expr import OUTPUT, Call, Expr, Opaque, TensorLoad
from ir_parser.ir.span import Span
from ir_parser.ir.types import VOID, DType, PointerType
from ir_parser.script.binder import Arguments
from ir_parser.script.parser import Behaviour, Parser
from ir_parser.script.values import UNKNOWN, Argument, Description, Unknown, Value, ValueKind

_LISTED = 8
_WRAPPERS = ("addr", "pred")
"""These tag an operand, and make no instruction."""


@dataclass(frozen=True)
class Instruction:
    """The value of `T.ptx` and the modifiers that follow it so far."""

    tokens: tuple[str, ...] = ()
    match: PtxMatch | None = field(default=None, compare=False)


def _rejected(token: str, match: PtxMatch, span: Span) -> Fault:
    what = f"a modifier that `{match.name}` can take" if match.name else "a PTX instruction"
    hint = did_you_mean(token, match.expected)
    if not hint.meant and 0 < len(match.expected) <= _LISTED:
        what += "; expected " + ", ".join(f"`{option}`" for option in match.expected)
    return Fault(rules.PTX, (f"`{token}` is not {what}", hint), span)


def _operand(argument: Argument) -> PtxOperand:
    value, text = argument.value, argument.span.text()
    match value:
        case bool():
            return PtxOperand(text, "bool")
        case int() | float():
            return PtxOperand(text, "int" if isinstance(value, int) else "float")
        case Expr(ty=PointerType(storage_scope=scope)):
            return PtxOperand(text, "pointer", scope)
        case TensorLoad(ty=dtype):
            return PtxOperand(text, "element", str(dtype) if dtype else None)
        case Expr(ty=DType() as dtype) if not isinstance(value, Opaque):
            return PtxOperand(text, "expression", str(dtype))
    return PtxOperand(text, "unknown")


@dialect.behaviour(Instruction)
class _InstructionBehaviour(Behaviour[Instruction]):
    def describe(self, value: Instruction) -> Description:
        if value.match is None:
            return Description(
                ValueKind.NAMESPACE, notes=("PTX instructions, with a modifier after each dot.",)
            )
        return Description(
            "PTX instruction", notes=tuple(value.match.name + form for form in value.match.forms)
        )

    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        instruction = owner.value
        assert isinstance(instruction, Instruction)
        if name.startswith("_"):
            return UNKNOWN
        before = instruction.match
        match = before.attribute(name) if before else parser.language.catalog.ptx.resolve([name])
        if match.bad is not None:
            raise _rejected(name, match, span)
        is_opaque = match.helper and (before or match.helper not in _WRAPPERS)
        return UNKNOWN if is_opaque else Instruction((*instruction.tokens, name), match)

    def subscript(self, parser: Parser, value: Instruction, index: Argument, span: Span) -> Value:
        text = index.value
        if value.tokens or not isinstance(text, str):
            return UNKNOWN
        match = parser.language.catalog.ptx.resolve_text(text)
        if match.bad is not None:
            raise _rejected(text.split(".")[min(match.bad, text.count("."))], match, index.span)
        return Instruction((text,), match)

    def call(self, parser: Parser, value: Instruction, arguments: Arguments, span: Span) -> Value:
        if value.match is None:
            return NotImplemented
        if value.match.helper:
            return Call(
                span, None, f"tirx.ptx.{value.match.helper}", tuple(map(to_operand, arguments.positional))
            )
        # TVM's printer passes the modifiers as trailing strings, and then they are not in the name.
        last = arguments.positional[-1].value if arguments.positional else None
        is_plain = arguments.complete and not isinstance(last, str | Unknown)
        if is_plain and (problem := value.match.call_problem(len(arguments.positional), arguments.keywords)):
            parser.report(rules.PTX, problem, span)
        elif is_plain and (mismatch := value.match.operand_problem([*map(_operand, arguments.positional)])):
            parser.report(rules.PTX_OPERAND, mismatch[1], arguments.positional[mismatch[0]].span)
        written = [item.value for item in arguments.positional] if arguments.complete else UNKNOWN
        keywords = {name: item.value for name, item in arguments.keywords.items()}
        parser.omit(span, ".".join(("T.ptx", *value.tokens)), {"*": written, **keywords})
        return _instruction(value.match, arguments, span)


def _instruction(match: PtxMatch, arguments: Arguments, span: Span) -> Call:
    positional = [*arguments.positional]
    options = {name: item for name, item in arguments.keywords.items() if item.value is not None}
    texts: list[str] = []
    while positional and isinstance(text := positional[-1].value, str):
        texts.insert(0, text)
        positional.pop()
    # In the printed form, the last string lists flags, and a predicate is the last operand.
    if texts and "pred" in texts.pop().split(",") and positional:
        options["pred"] = positional.pop()
    for modifier in filter(None, texts):
        match = match.attribute(modifier)
    names = (
        match.operand_names([*map(_operand, positional)]) if arguments.complete and match.bad is None else ()
    )
    operands = tuple(map(to_operand, (*positional, *options.values())))
    known = (*(name or OUTPUT for name in names), *options) if len(names) == len(positional) else ()
    return Call(span, VOID, f"tirx.ptx.{match.name}", operands, known)


dialect.values["T.ptx"] = Instruction()
