"""Conditions that are decided while parsing, or that cannot be decided at all."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from functools import reduce

from ir_parser.ir.span import Reach
from ir_parser.script import syntax_facts
from ir_parser.script.frames import Binding
from ir_parser.script.parser import Parser
from ir_parser.script.python.names import join
from ir_parser.script.state import Flow


def take(parser: Parser, node: ast.If, condition: bool) -> Flow:
    """Run the branch that a known condition picks. It opens no scope."""
    taken, dead = (node.body, node.orelse) if condition else (node.orelse, node.body)
    if dead and not parser.expanding and (parser.in_script or syntax_facts.has_decorated(dead)):
        with parser.dead_code():
            parser.execute(dead)
    return parser.execute(taken)


def either(parser: Parser, arms: Sequence[Callable[[], Flow]], reach: Reach = Reach.MAYBE) -> Flow:
    """Run each alternative from the same bindings, and then join the bindings that they leave."""
    frame = parser.frame
    before, shadowable = frame.bindings, frame.shadowable
    start, outcomes = len(frame.history), []
    frame.shadowable = before
    try:
        for arm in arms:
            frame.bindings = dict(before)
            with parser.switched(origin=parser.lowered(reach)):
                if arm() is Flow.NEXT:
                    outcomes.append(frame.bindings)
    finally:
        frame.bindings, frame.shadowable = before, shadowable
    for name in dict.fromkeys(binding.name for binding in frame.history[start:]):
        _merge(parser, name, [outcome.get(name) for outcome in outcomes])
    if len(outcomes) < len(arms) and parser.expanding:
        parser.origin = parser.lowered(reach)
    return Flow.NEXT if outcomes else Flow.LEAVE


def _merge(parser: Parser, name: str, endings: list[Binding | None]) -> None:
    frame = parser.frame
    earlier = frame.bindings.get(name)
    if all(ending is earlier for ending in endings):
        return
    outer = parser.unit.lookup(frame, name) if None in endings else None
    candidates = [binding for ending in endings if (binding := ending or outer)]
    value = reduce(lambda a, b: join(parser, a, b), (binding.value for binding in candidates))
    rebound = any(binding.rebound for binding in candidates)
    frame.bindings[name] = Binding(name, value, candidates[0].span, certain=False, rebound=rebound)
