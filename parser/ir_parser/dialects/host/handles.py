"""Turns the arguments of a primitive into loops and blocks, and its results into handles."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import replace

from ir_parser.catalog.model import ParameterKind
from ir_parser.diagnostics.findings import Fault, LastLine, did_you_mean
from ir_parser.dialects.host.modules import record_name
from ir_parser.dialects.host.parser import HostParser
from ir_parser.dialects.host.values import HostSchedule, NameArgument, ScheduleHandle
from ir_parser.dialects.schedule.nest import NestBlock, NestLoop
from ir_parser.dialects.schedule.rules import SCHEDULE_ARGUMENT, STALE_HANDLE, UNKNOWN_BLOCK
from ir_parser.dialects.schedule.step import Missing, Primitive, Step, Takes
from ir_parser.dialects.tir.hardware import MEMORY_SCOPES, THREAD_TAGS
from ir_parser.ir.span import Span
from ir_parser.script.binder import Arguments, bind
from ir_parser.script.values import UNKNOWN, Argument, Value

_LOOP, _BLOCK, _STRING, _INTEGER, _LIST = "a loop", "a block", "a string", "an integer", "a list"
_ACCEPTED: dict[Takes, tuple[str, ...]] = {
    Takes.LOOP: (_LOOP,),
    Takes.BLOCK: (_BLOCK, _STRING),
    Takes.BLOCK_HANDLE: (_BLOCK,),
    Takes.LOOP_OR_BLOCK: (_LOOP, _BLOCK),
    Takes.BLOCKS: (_LIST,),
    Takes.LIST: (_LIST,),
    Takes.INTEGER: (_INTEGER,),
    Takes.BUFFER: (_INTEGER, _STRING, _LIST),
    **dict.fromkeys([Takes.STRING, Takes.SCOPE, Takes.THREAD, Takes.FUNCTION_NAME], (_STRING,)),
}
_CHOICES = {
    Takes.SCOPE: NameArgument("memory scope", MEMORY_SCOPES),
    Takes.THREAD: NameArgument("thread tag", THREAD_TAGS),
}


def bind_primitive(
    parser: HostParser, row: Primitive, arguments: Arguments, span: Span
) -> tuple[dict[str, Argument], bool]:
    """Return an argument for each parameter, and whether the call is whole and well formed."""
    parser.in_script = not parser.is_guarded
    try:
        bound = bind(parser, row.signature, arguments, span)
    finally:
        parser.in_script = False
    written = dict(bound.named)
    for parameter in row.signature.parameters:
        if parameter.kind is ParameterKind.VAR_POSITIONAL:
            written[parameter.name] = Argument(UNKNOWN if bound.rest is None else bound.rest, span)
        elif parameter.name not in written:
            written[parameter.name] = Argument(ast.literal_eval(parameter.default or "None"), span)
    return written, not (bound.faulty or span.damaged)


def _kind(value: Value) -> str | None:
    if isinstance(value, ScheduleHandle):
        return _LOOP if value.is_loop else _BLOCK
    kinds = ((str, _STRING), (int, _INTEGER), (float, "a float"), (list | tuple, _LIST))
    return next((kind for python_type, kind in kinds if isinstance(value, python_type)), None)


class Resolver:
    """Resolves the arguments of one step. One that is wrong is reported, and becomes Unknown."""

    def __init__(self, parser: HostParser, schedule: HostSchedule, function: str | None, step: Step) -> None:
        self.nest = step.nest
        self._parser = parser
        self._schedule = schedule
        self._function = function
        self._step = step
        call = step.span.node
        self._spread = [each.value for each in getattr(call, "args", ()) if isinstance(each, ast.Starred)]

    def resolved(self, row: Primitive) -> Step:
        arguments = dict(self._step.arguments)
        for parameter in row.signature.parameters:
            argument, takes = arguments[parameter.name], row.takes[parameter.name]
            if parameter.kind is not ParameterKind.VAR_POSITIONAL:
                arguments[parameter.name] = self._argument(argument, takes)
            elif isinstance(argument.value, list):
                each = [self._argument(item, takes) for item in argument.value]
                arguments[parameter.name] = argument._replace(value=each)
        return replace(self._step, arguments=arguments)

    def _argument(self, argument: Argument, takes: Takes) -> Argument:
        try:
            value = self._value(argument, takes)
        except Fault as fault:
            self._parser.complain_of(fault, argument.span)
            value = UNKNOWN
        if isinstance(value, NestLoop | NestBlock):
            self._step.focus.append(value.key)
            if isinstance(argument.span.node, ast.Name) and argument.span.node not in self._spread:
                record_handle(
                    self._parser,
                    argument.span.node,
                    ScheduleHandle(isinstance(value, NestLoop), target=value),
                )
        return argument._replace(value=value)

    def _value(self, argument: Argument, takes: Takes) -> Value:
        value, kind = argument.value, _kind(argument.value)
        if kind and takes in _ACCEPTED and kind not in _ACCEPTED[takes]:
            wanted = " or ".join(_ACCEPTED[takes][: 2 if takes is Takes.LOOP_OR_BLOCK else 1])
            message = f"`{self._step.primitive}` takes {wanted} here, but `{argument.span.text()}` is {kind}"
            raise Fault(SCHEDULE_ARGUMENT, message)
        if takes in _CHOICES and isinstance(value, str):
            record_name(self._parser, argument, _CHOICES[takes])
        if takes is Takes.BLOCKS and isinstance(value, list):
            return [self._argument(item, Takes.BLOCK).value for item in argument.items()]
        if takes is Takes.BLOCK and isinstance(value, str):
            return self._named(argument, value)
        return self._current(value, argument.span) if isinstance(value, ScheduleHandle) else value

    def _named(self, argument: Argument, name: str) -> Value:
        blocks = self.nest.blocks
        found = [block for block in blocks if block.name.text == name]
        names = [*dict.fromkeys(block.name.text for block in (*blocks[1:], blocks[0]) if block.name.text)]
        block = found[0] if len(found) == 1 else None
        meaning = NameArgument("block", names, block.name if block else None, block)
        record_name(self._parser, argument, meaning)
        if block or not self.nest.has_all_blocks:
            return block or UNKNOWN
        if found:
            raise Fault(UNKNOWN_BLOCK, f'{len(found)} blocks are named "{name}"; give each its own name')
        if successor := next((each for each in blocks if each.name.text == f"{name}_update"), None):
            message = f'block "{name}" has become "{name}_init" and "{name}_update"'
            notes = [(successor.made_by, "by this step")] if successor.made_by else []
            raise Fault(UNKNOWN_BLOCK, message, None, *notes)
        suggestion = did_you_mean(name, names)
        listed = "; there are " + ", ".join(f'"{each}"' for each in names[:8]) + ", ..." * (len(names) > 8)
        message = f'no block is named "{name[:60]}" at this step'
        raise Fault(UNKNOWN_BLOCK, (message, suggestion if suggestion.meant else listed))

    def _current(self, handle: ScheduleHandle, span: Span) -> Value:
        """Return the loop or block that a handle stands for now."""
        family = self._schedule.family
        if handle.family and family and handle.family is not family:
            raise Fault(STALE_HANDLE, f"`{span.text()}` belongs to another schedule; ask this one for it")
        if handle.target is None or handle.function != self._function:
            return UNKNOWN
        if removal := self.nest.removed.get(handle.target.key):
            method = getattr(getattr(removal.node, "func", None), "attr", "a step")
            message = f"`{span.text()}` no longer exists after `{method}` on line ", LastLine(removal)
            raise Fault(STALE_HANDLE, message, None, (removal, "removed by this step"))
        return self.nest.find(handle.target.key) or UNKNOWN


def record_handle(parser: HostParser, name: ast.Name, handle: ScheduleHandle) -> None:
    """Record what a name stands for. If that differs from one run to the next, only its kind is kept."""
    noted = parser.unit.record.occurrences.get(parser.origin.fragment, {})
    earlier = noted.pop(name).value if name in noted else handle
    targets = [each.target if isinstance(each, ScheduleHandle) else None for each in (earlier, handle)]
    facts = {each and (each.extent if isinstance(each, NestLoop) else each.name.text) for each in targets}
    parser.record(parser.span(name), handle if len(facts) == 1 else ScheduleHandle(handle.is_loop))


def unresolved(arguments: Mapping[str, Argument]) -> dict[str, Argument]:
    return {name: argument._replace(value=UNKNOWN) for name, argument in arguments.items()}


def as_handles(result: Value, family: object, function: str | None) -> Value:
    match result:
        case list():
            return [as_handles(item, family, function) for item in result]
        case NestLoop() | NestBlock():
            return ScheduleHandle(isinstance(result, NestLoop), family, function, result)
        case Missing():
            return ScheduleHandle(result is Missing.LOOP, family, function)
    return result
