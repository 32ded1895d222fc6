"""On random loop nests, each witness replays, no correct program is warned of, and few faults are missed."""

import re
from functools import partial
from itertools import combinations

import pytest

from ir_parser import analyze
from support.effort import scaled
from support.generators.nests import Generator, agrees, execute, kernel, witnesses
from support.recall import assert_misses

PROGRAMS = scaled(40, 300)


def warnings(source, *codes):
    analysis = analyze(source, tvm_version="0.27")
    assert not analysis.failures, source
    assert not [item for item in analysis.diagnostics if item.severity == "error"], source
    return [item for item in analysis.diagnostics if item.code in codes]


def faults_found(trial):
    """Say of each faulty program whether it was warned of. `trial` gives both facts of one program."""
    outcomes = [trial(Generator(seed)) for seed in range(PROGRAMS)]
    found = [warned for faulty, warned in outcomes if faulty]
    assert PROGRAMS / 6 < len(found) < PROGRAMS * 4 / 5
    return found


def plain_exit(rng, names, nest):
    nest[0].append(rng.loop("n", names))
    comparison = rng.choice(["<", ">", ">", ">="])
    nest[1] += " + n"
    nest.insert(
        rng.randint(2, 3), f"if {rng.index(['n', *names], 0)} {comparison} {rng.randint(0, 20)}: break"
    )


def any_exits(rng, names, nest):
    for _ in range(rng.randint(1, 2)):
        at = rng.randint(1, len(nest))
        is_bound = any(statement.startswith("at") for statement in nest[1:at])
        condition = rng.choice([rng.condition(names, 0), *[f"at > {rng.randint(0, 12)}"] * is_bound])
        nest.insert(at, f"if {condition}: {rng.choice(['break', 'break', 'break', 'continue'])}")


def bounds_trial(rng, add_exits=lambda rng, names, nest: None):
    names = list("ijk"[: rng.randint(1, 3)])
    load = f"A[{rng.index(names)}]"
    if rng.random() < 0.3:
        load = f"({load} if {rng.condition(names)} else 0)"
    nest = [rng.nest(names), f"at = {rng.index(names)}", f"B[at] = {load}"]
    add_exits(rng, names, nest)
    # The sizes are at or just under what the program needs, so that a fault is at the edge.
    log = execute(kernel((1, 1), nest))
    needed = [max([0, *(touch.index for touch in log if touch.buffer == name)]) + 1 for name in "AB"]
    sizes = dict(zip("AB", [max(1, size - (rng.random() < 0.2)) for size in needed], strict=True))
    source = kernel(sizes.values(), nest)
    faults = [touch for touch in log if not 0 <= touch.index < sizes[touch.buffer]]
    found = warnings(source, "out-of-bounds")
    for warning in found:
        buffer, index = re.match(r"`(\w).* index (-?\d+)", warning.message).groups()
        (witness,) = witnesses(warning.message.rpartition("index")[2]) or [{}]
        replays = (
            (touch.buffer, touch.index) == (buffer, int(index)) and agrees(touch, witness) for touch in faults
        )
        assert any(replays), (source, warning.message)
    return bool(faults), bool(found)


def _clashes(groups, name):
    pairs = (pair for touches in groups for pair in combinations(touches, 2))
    return [(a, b) for a, b in pairs if (a.is_write or b.is_write) and a.variables[name] != b.variables[name]]


def _replays(message, clashes):
    first, second = witnesses(message)
    index = int(re.search(r"`\w\[(-?\d+)\]`", message)[1])
    pairs = (pair for clash in clashes if clash[0].index == index for pair in (clash, clash[::-1]))
    return any(agrees(a, first) and agrees(b, second) for a, b in pairs)


def race_trial(rng):
    names = list("ij"[: rng.randint(1, 2)])
    headers = [f"for i in T.parallel({rng.randint(2, 9)}):", *rng.nest(names[1:], "i")]
    index = rng.choice([rng.index(names), f"i * {rng.randint(4, 12)} + {names[-1]}"])
    load = rng.choice([f"B[{index}]", f"B[{rng.index(names)}]", "A[0]"])
    source = kernel((999, 999), (headers, f"B[{index}] = {load} + i"))
    by_element = {}
    for touch in execute(source):
        by_element.setdefault((touch.buffer, touch.index), []).append(touch)
    clashes = _clashes(by_element.values(), "i")
    found = warnings(source, "data-race")
    for warning in found:
        assert _replays(warning.message, clashes), (source, warning.message)
    return bool(clashes), bool(found)


def unwritten_trial(rng):
    written = rng.choice(["i", "i", "i + 1", "i * 2", "i // 2"])
    read = rng.choice([written, "i", "i // 2", "i + 1", "T.max(i - 1, 0)"])
    store, load = f"C[{written}] = A[0]", f"B[0] = C[{read}]"
    nests = rng.choice(
        [
            [(rng.nest("i"), store), (rng.nest("i"), load)],
            [(["for i in range(14):"], store), (rng.nest("i"), load)],
            [(rng.nest("i"), store, load)],
            [([], "C[0] = 0"), (rng.nest("i"), load, store)],
        ]
    )
    source = kernel((1, 1), ([], 'C = T.alloc_buffer((32,), "int32")'), *nests)
    filled, faults = set(), []
    for touch in (touch for touch in execute(source) if touch.buffer == "C"):
        if touch.is_write:
            filled.add(touch.index)
        elif touch.index not in filled:
            faults.append(touch)
    found = warnings(source, "uninitialised-read")
    for warning in found:
        (witness,) = witnesses(warning.message) or [{}]
        index = int(re.match(r"`C\[(\d+)\]`", warning.message)[1])
        assert any(touch.index == index and agrees(touch, witness) for touch in faults), (
            source,
            warning.message,
        )
    return bool(faults), bool(found)


def barrier_trial(rng):
    def statements(names):
        for _ in range(rng.randint(1, 3)):
            shift = rng.choice(["0", "0", "8", *(f"{name} % 2 * 8" for name in names)])
            index = f"{rng.choice(['t', 't', 't', '7 - t', '(t + 1) % 8'])} + {shift}"
            guard = rng.choice(["", "", "", "if t < 4: ", *(f"if {name} == 1: " for name in names)])
            yield guard + rng.choice([f"C[{index}] = t", f"B[t] = C[{index}]"])
            if rng.random() < 0.6:
                yield 'T.tvm_storage_sync("shared")'

    launch = "T.device_entry()", "T.cta_id([1])", "t = T.thread_id([8])", 'C = T.alloc_shared((16,), "int32")'
    nests = ([], *launch, *statements("")), (["for k in range(3):"], *statements("k")), ([], *statements(""))
    source = kernel((8, 8), *nests).replace("s_tir=True", "s_tir=False")
    phases = {}
    for thread in range(8):
        log = execute(source, thread)
        for at, touch in enumerate(log):
            if touch and touch.buffer == "C":
                phases.setdefault((log[:at].count(None), touch.index), []).append(touch)
    clashes = _clashes(phases.values(), "t")
    found = warnings(source, "missing-barrier", "data-race")
    for warning in found:
        assert _replays(warning.message, clashes), (source, warning.message)
    return bool(clashes), bool(found)


@pytest.mark.parametrize(
    ("trial", "misses"),
    [
        (bounds_trial, scaled(0, 0)),
        (partial(bounds_trial, add_exits=plain_exit), scaled(0, 0)),
        (partial(bounds_trial, add_exits=any_exits), scaled(7, 27)),
        (race_trial, scaled(0, 0)),
        (barrier_trial, scaled(0, 0)),
        (unwritten_trial, scaled(1, 5)),
    ],
    ids=["bounds", "one break", "any exits", "races", "barriers", "unwritten reads"],
)
def test_the_warnings_agree_with_execution(trial, misses):
    assert_misses(faults_found(trial), misses)
