"""The structural walk and visitor."""

import pytest

from ir_parser import DefRegion, Interrupt, Visitor, Walk, WalkError, analyze, nodes, structural_walk
from support.programs import KERNEL, SYMBOLIC
from support.suites import wrap

STORE = analyze(wrap("B[n] = n * 2 + 1")).scripts[0].body


def label(node):
    return getattr(node, "op", None) or getattr(node, "name", None) or getattr(node, "value", None)


def seen(root, kinds=nodes.Expr, **options):
    found = []
    structural_walk(root, (kinds, lambda visit: found.append(label(visit.node))), **options)
    return found


def test_order():
    assert seen(STORE.value) == ["Add", "Mul", "n", 2, 1]
    assert seen(STORE.value, order="post") == ["n", 2, "Mul", 1, "Add"]
    with pytest.raises(ValueError, match="order"):
        seen(STORE, order="level")


def test_the_first_callback_that_matches_wins():
    found = []
    structural_walk(
        STORE.value,
        ((nodes.IntImm, nodes.Var), lambda _: found.append("leaf")),
        (nodes.Expr, lambda _: found.append("other")),
    )
    assert found == ["other", "other", "leaf", "leaf", "leaf"]


def test_skip_leaves_out_the_children_only():
    found = []

    def note(visit):
        found.append(label(visit.node))
        return Walk.SKIP if found[-1] == "Mul" else Walk.ADVANCE

    assert structural_walk(STORE.value, (nodes.Expr, note)) is None
    assert found == ["Add", "Mul", 1]


@pytest.mark.parametrize("order", ["pre", "post"])
def test_an_interrupt_ends_the_walk_with_its_value(order):
    stopped = structural_walk(STORE.value, (nodes.IntImm, lambda visit: Interrupt(visit.path)), order=order)
    assert str(stopped.value) == "<root>.a.b"


def test_an_override_picks_and_orders_the_fields():
    assert seen(STORE.value, overrides={nodes.Binary: lambda _: ["b", "a"]}) == ["Add", 1, "Mul", 2, "n"]
    with pytest.raises(WalkError, match="Binary has no field `c`"):
        seen(STORE.value, overrides={nodes.Binary: lambda _: ["c"]})


def test_ignored_fields_are_visited_only_on_request():
    call = analyze(wrap("y = R.matmul(x, w)\nreturn y", "relax")).scripts[0].body.blocks[0].bindings[0].value
    assert seen(call, nodes.IntImm) == [4, 8, 8, 2]
    assert seen(call, nodes.IntImm, overrides={nodes.RelaxCall: lambda _: ["ty"]}) == [4, 2]


def regions(source, name):
    found = {}

    def note(visit):
        if visit.node.name == name:
            found[str(visit.path)] = visit.region

    structural_walk(analyze(source).scripts[0], ((nodes.Var, nodes.RelaxVar), note))
    return found


def test_definition_regions():
    assert regions(SYMBOLIC, "n")["<root>.params[0].ty.shape.values[0]"] is DefRegion.RECURSIVE
    assert list(regions(KERNEL, "j").values()) == [DefRegion.NON_RECURSIVE, DefRegion.NONE]


def test_an_exception_carries_its_path():
    with pytest.raises(WalkError, match=r"ZeroDivisionError at <root>\.value\.a\.a") as caught:
        structural_walk(STORE, (nodes.Var, lambda _: 1 // 0))
    assert str(caught.value.path) == "<root>.value.a.a"
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(WalkError, match="must return a Walk"):
        structural_walk(STORE, (nodes.Var, lambda _: True))


def test_a_visitor_enters_and_leaves():
    class Nesting(Visitor):
        depth = deepest = 0

        def enter(self, visit):
            self.depth += isinstance(visit.node, nodes.For)
            self.deepest = max(self.deepest, self.depth)

        def leave(self, visit):
            self.depth -= isinstance(visit.node, nodes.For)

    nesting = Nesting()
    nesting.visit(analyze(KERNEL).scripts[0])
    assert (nesting.depth, nesting.deepest) == (0, 2)


def test_depth_is_no_limit():
    deep = STORE.indices[0]
    for _ in range(30_000):
        deep = nodes.Unary(deep.span, deep.ty, "BitwiseNot", deep)
    assert len(structural_walk(deep, (nodes.Var, lambda visit: Interrupt(visit.path))).value) == 30_001
