"""A schedule in host code. Each call's handles and names are resolved here, and its row is applied."""

from __future__ import annotations

import ast
from contextlib import suppress
from dataclasses import replace
from weakref import WeakKeyDictionary

from ir_parser.catalog.model import NEWEST
from ir_parser.catalog.releases import changes
from ir_parser.catalog.releases.profile import release_number
from ir_parser.diagnostics.findings import Fault, did_you_mean
from ir_parser.dialects.host import modules
from ir_parser.dialects.host.handles import Resolver, as_handles, bind_primitive, unresolved
from ir_parser.dialects.host.parser import HostBehaviour, HostParser, as_host, dialect
from ir_parser.dialects.host.tensors import given
from ir_parser.dialects.host.values import (
    BODY,
    BoundMethod,
    HostFunction,
    HostModule,
    HostSchedule,
    NameArgument,
    ScheduleHandle,
    ScheduleProgress,
    StepResult,
)
from ir_parser.dialects.migration.host_names import old_method
from ir_parser.dialects.schedule.nest import Nest
from ir_parser.dialects.schedule.primitives import blocks, caches, loops, placement, queries  # noqa: F401 (rows)
from ir_parser.dialects.schedule.reader import NO_NEST, read_nest
from ir_parser.dialects.schedule.rules import SCHEDULE_STEP
from ir_parser.dialects.schedule.step import PRIMITIVES, Primitive, Step, Takes
from ir_parser.ir.span import Span
from ir_parser.ir.stmt import PrimFunc
from ir_parser.script import rules
from ir_parser.script.binder import Arguments
from ir_parser.script.budget import ITEMS_PER_COST
from ir_parser.script.parser import Parser
from ir_parser.script.python.expressions import attribute_piece
from ir_parser.script.values import UNKNOWN, Argument, Value, leaves

_PROPERTIES = ("trace", "func_working_on", "same_as", "is_", "id_", "handle")
"""These members of a schedule give no way to change it."""
_NO_MODULE = HostModule("the module", {}, False)
_nests: WeakKeyDictionary[PrimFunc, Nest] = WeakKeyDictionary()


def unknown_schedule() -> HostSchedule:
    """Return a schedule of a function that is not known. Its calls are still checked for their form."""
    return HostSchedule(_NO_MODULE, None)


def create(parser: HostParser, arguments: Arguments, span: Span) -> Value:
    source = given(arguments, 0, "mod")
    module = (source and modules.module_of(parser, source.value)) or _NO_MODULE
    schedule = HostSchedule(module, object())
    # Without its checks, TVM accepts steps that the rules would refuse.
    checks = arguments.keywords.get("enable_check")
    is_lost = arguments.more_keywords or (checks is not None and checks.value is not True)
    parser.start(schedule, ScheduleProgress(_entry(module), is_lost=is_lost))
    return schedule


def _entry(module: HostModule) -> Value:
    """Return the name of the function that a new schedule works on, or None if it picks none."""
    kernels = {name: each for name, each in module.functions.items() if each.is_kernel}
    if not module.is_complete or any(each.is_kernel is None for each in module.functions.values()):
        return UNKNOWN
    if len(kernels) == 1:
        return next(iter(kernels))
    if any(kernel.may_be_entry for kernel in kernels.values()):
        return UNKNOWN
    return modules.ENTRY if modules.ENTRY in kernels else None


def _first_nest(parser: HostParser, function: HostFunction) -> Nest:
    if function.nest or not function.script:
        return function.nest or NO_NEST
    found = parser.unit.answer(function.script.file, BODY + function.script.place)
    if not (found and isinstance(ir := found.value, PrimFunc)):
        return NO_NEST
    if ir not in _nests:
        _nests[ir] = read_nest(ir)
    return _nests[ir]


def _nest(parser: HostParser, schedule: HostSchedule, function: str | None) -> Nest:
    progress = parser.progress(schedule)
    if function is not None and function in progress.nests:
        return progress.nests[function]
    first = _first_nest(parser, schedule.module.functions.get(function or "", HostFunction()))
    return first.names_only() if progress.is_lost else first


@dialect.behaviour(HostSchedule)
class _ScheduleBehaviour(HostBehaviour[HostSchedule]):
    def attribute(self, parser: Parser, owner: Argument, name: str, span: Span) -> Value:
        host, schedule = as_host(parser), owner.value
        assert isinstance(schedule, HostSchedule)
        if name == "mod":
            return _scheduled_module(host, schedule)
        if finding := old_method(parser.language.catalog, name, span):
            host.complain(finding.rule, finding.message, span, fix=finding.fix)
        change = changes.SCHEDULE_METHODS.get(name)
        if (current := (change and change.new) or name) in PRIMITIVES:
            return BoundMethod(schedule, current)
        if name not in _PROPERTIES:
            host.mark_escaped(schedule)
            _report_unknown_member(host, schedule, owner, name, span)
        return UNKNOWN


def _report_unknown_member(
    parser: HostParser, schedule: HostSchedule, owner: Argument, name: str, span: Span
) -> None:
    current = PRIMITIVES.keys() - changes.SCHEDULE_METHODS.keys()
    suggestion = did_you_mean(name, [*current, "mod", "trace"], f"{owner.span.text()}.")
    # A parameter may be given a subclass, and a later release may have more primitives.
    is_known = schedule.family and release_number(parser.language.catalog.version) <= release_number(NEWEST)
    if name != "state" and not name.startswith("_") and (is_known or suggestion.meant):
        parser.complain(rules.UNKNOWN_ATTRIBUTE, (f"a schedule has no `{name}`", suggestion), span)


def _scheduled_module(parser: HostParser, schedule: HostSchedule) -> HostModule:
    progress, module = parser.progress(schedule), schedule.module
    changed = module.functions if progress.is_lost else progress.nests
    nests = {name: _nest(parser, schedule, name) for name in changed}
    functions = {
        name: replace(each, nest=nests.get(name, each.nest)) for name, each in module.functions.items()
    }
    return HostModule(module.title, functions, module.is_complete, f"<module of {schedule.key}>")


@dialect.behaviour(ScheduleProgress)
class _ProgressBehaviour(HostBehaviour[ScheduleProgress]):
    def join(self, first: ScheduleProgress, second: ScheduleProgress) -> Value:
        nests = {
            name: nest
            if first.nests.get(name) is second.nests.get(name)
            else replace(nest.names_only(), removed={})
            for name, nest in {**first.nests, **second.nests}.items()
        }
        working_on = first.working_on if first.working_on == second.working_on else UNKNOWN
        return ScheduleProgress(working_on, nests, first.is_lost or second.is_lost)


def apply(parser: HostParser, schedule: HostSchedule, name: str, arguments: Arguments, span: Span) -> Value:
    """Apply one primitive, and return its result with a handle for each loop and block."""
    row, progress = PRIMITIVES[name], parser.progress(schedule)
    if name == "copy":
        copy = HostSchedule(schedule.module, schedule.family)
        parser.start(copy, progress)
        return copy
    written, is_whole = bind_primitive(parser, row, arguments, span)
    function = _function(parser, schedule, progress, row, written)
    if name == "work_on":
        parser.advance(schedule, replace(progress, working_on=function or UNKNOWN))
        return None
    before = _nest(parser, schedule, function)
    parser.spend(1 + len(before.keys) // ITEMS_PER_COST, span)
    step, result = _run(parser, row, Resolver(parser, schedule, function, Step(name, span, before, written)))
    after = step.nest if is_whole and parser.budget.left > 0 else step.nest.names_only()
    if not row.is_query:
        parser.advance(schedule, _after(progress, function, before, after, span))
    handles = as_handles(result if is_whole else UNKNOWN, schedule.family, function)
    made = [
        each.target.key
        for each in leaves([handles]) or ()
        if isinstance(each, ScheduleHandle) and each.target
    ]
    if isinstance(span.node, ast.Call) and isinstance(span.node.func, ast.Attribute):
        shown = StepResult(name, after, [*step.focus, *made], row.is_query)
        parser.record(Span(span.origin, attribute_piece(span.node.func)), shown)
    return handles


def _function(
    parser: HostParser,
    schedule: HostSchedule,
    progress: ScheduleProgress,
    row: Primitive,
    written: dict[str, Argument],
) -> str | None:
    """Return the name of the function that a call is about, if that is known."""
    module, named = schedule.module, written.get("func_name")
    only = next(iter(module.functions)) if module.is_complete and len(module.functions) == 1 else None
    if named and isinstance(named.value, str):
        return named.value if modules.look_up(parser, module, named) else None
    if named and named.value is not None:
        return only
    names = [
        each for key, each in written.items() if row.takes[key] is Takes.BLOCK and isinstance(each.value, str)
    ]
    if names and progress.working_on is None:
        message = 'the module has no function "main" to look in; name one with `work_on` or `func_name`'
        parser.complain(SCHEDULE_STEP, message, names[0].span)
    if names and isinstance(progress.working_on, str):
        return progress.working_on
    for value in leaves(each.value for each in written.values()) or ():
        if isinstance(value, ScheduleHandle) and value.family is schedule.family and value.function:
            return value.function
    return only


def _run(parser: HostParser, row: Primitive, resolver: Resolver) -> tuple[Step, Value]:
    """Run a rule. After a mistake it is run on unknown arguments, which forgets what it might have done."""
    step = resolver.resolved(row)
    try:
        result = row.rule(step)
    except Fault as fault:
        parser.complain_of(fault, step.span)
        step, result = replace(step, nest=resolver.nest, arguments=unresolved(step.arguments)), UNKNOWN
        with suppress(Fault):
            result = row.rule(step)
    for mention in step.mentions:
        modules.record_name(parser, mention.argument, NameArgument("buffer", mention.choices, mention.name))
    return step, result


def _after(
    progress: ScheduleProgress, function: str | None, before: Nest, after: Nest, span: Span
) -> ScheduleProgress:
    if function is None:
        nests = {name: nest.names_only() for name, nest in progress.nests.items()}
        return replace(progress, nests=nests, is_lost=True)
    # Loops that are merely forgotten may still be there.
    known = before.keys if after.has_loops else (block.key for block in before.blocks)
    removed = dict.fromkeys((key for key in known if after.find(key) is None), span)
    after = replace(after, removed={**after.removed, **removed}) if removed else after
    return replace(progress, nests={**progress.nests, function: after})
