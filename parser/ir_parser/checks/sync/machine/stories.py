"""Words for each hazard: what went wrong, and where each party to it is."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ir_parser.checks.sync import rules
from ir_parser.checks.sync.machine.barriers import Arrivals, Filling, MBarrier, WarpBarrier
from ir_parser.checks.sync.machine.clocks import AGENT_MASK, Queue
from ir_parser.checks.sync.machine.cluster import Cluster, Incident, Remark
from ir_parser.checks.sync.machine.lanes import WARP
from ir_parser.checks.sync.machine.memory import Event
from ir_parser.checks.sync.machine.warps import Site, Strand, Warp, warp_names
from ir_parser.checks.tir import rules as bugs
from ir_parser.diagnostics.findings import count

_OPERATIONS = {Queue.WGMMA: "matrix multiplication", Queue.TCGEN05: "tensor core operation"}


def _doing(warps: Sequence[Warp], verb: str) -> str:
    return f"{warp_names(warps)} {verb}{'s' * (len(set(warps)) == 1)}"


def _parties(arrivals: Arrivals, verb: str, rest: str) -> Iterator[Remark]:
    return ((site, f"{_doing(warps, verb)} {rest}") for site, warps in arrivals.items())


def initialisation(barrier: MBarrier) -> Remark:
    return barrier.init, f"`{barrier.name}` is set to {count(barrier.count, 'arrival')} here"


def _history(barrier: MBarrier) -> Iterator[Remark]:
    yield initialisation(barrier)
    for number, phase in ((barrier.number, barrier.phase), (barrier.number - 1, barrier.previous)):
        yield from _parties(phase.arrived, "arrive", f"here in phase {number} of `{barrier.name}`")
        yield from _parties(phase.copies, "start", f"a copy here for phase {number} of `{barrier.name}`")


def _state(barrier: MBarrier) -> str:
    phase = barrier.phase
    if not barrier.has_all_arrivals:
        return f"has had {phase.arrivals} of its {count(barrier.count, 'arrival')}"
    return f"expects {count(phase.expected_bytes, 'byte')} and has been sent {phase.bytes}"


def early_use(warp: Warp, site: Site, name: str, init: Site | None) -> Incident:
    if init is None:
        message = f"{warp.name} uses the barrier `{name}`, which nothing has initialised"
        return Incident(rules.UNINITIALISED_BARRIER, message, site)
    message = f"{warp.name} can use `{name}` before it is initialised; synchronise the warps in between"
    return Incident(rules.UNINITIALISED_BARRIER, message, site, ((init, "initialised here"),))


def overwritten(warp: Warp, site: Site, barrier: MBarrier, writer: Event) -> Incident:
    message = f"{warp.name} uses the barrier `{barrier.name}` after other data was stored over it"
    remarks = (writer.site, f"{writer.warp.name} stores here"), initialisation(barrier)
    return Incident(rules.UNINITIALISED_BARRIER, message, site, remarks)


def too_many_arrivals(warp: Warp, site: Site, barrier: MBarrier, arrivals: int) -> Incident:
    message = (
        f"{warp.name} makes {count(arrivals, 'arrival')} here at phase {barrier.number} of `{barrier.name}`, "
        f"which {'has had all its arrivals, but ' * barrier.has_all_arrivals}{_state(barrier)}"
    )
    return Incident(rules.BARRIER_COUNT, message, site, (*_history(barrier), *_passages(warp.passed)))


def phase_overrun(warp: Warp, site: Site, barrier: MBarrier) -> Incident:
    message = (
        f"{warp.name} can arrive here at phase {barrier.number} of `{barrier.name}` before any warp has "
        f"waited for phase {barrier.number - 1}, which took {count(barrier.count, 'arrival')}"
    )
    waits = _parties(barrier.waits, "wait", f"for `{barrier.name}` here")
    refill = [(warp.last_write, f"{warp.name} has already written here again")] if warp.last_write else []
    remarks = (*_history(barrier), *waits, *refill, *_passages(warp.passed))
    return Incident(rules.BARRIER_COUNT, message, site, remarks)


def impossible_count(site: Site, barrier: WarpBarrier, wanted: int, threads: int) -> Incident:
    problem = f"the block has only {threads}" if wanted > threads else f"a count must be a multiple of {WARP}"
    return Incident(rules.BARRIER_COUNT, f"{barrier.name} waits for {wanted} threads, but {problem}", site)


def out_of_range(site: Site, what: str, number: int, allowed: range) -> Incident:
    message = f"{what} must be from {allowed[0]} to {allowed[-1]:,}, but it is {number:,}"
    return Incident(rules.BARRIER_COUNT, message, site)


def counts_differ(warp: Warp, site: Site, barrier: WarpBarrier, wanted: int | None) -> Incident:
    message = (
        f"{warp.name} comes to {barrier.name} for {wanted or 'all'} threads, while "
        f"{_doing([*barrier.present], 'use')} it for {barrier.count or 'all'}"
    )
    return Incident(rules.BARRIER_COUNT, message, site, tuple(_parties(barrier.arrived, "arrive", "here")))


def crowded(warp: Warp, site: Site, barrier: WarpBarrier, wanted: int, rival: Warp, other: Site) -> Incident:
    message = (
        f"{barrier.name} waits for {wanted} threads, but more use it at once: {warp.name} can take the place "
        f"of {rival.name}"
    )
    return Incident(rules.BARRIER_COUNT, message, site, ((other, f"{rival.name} arrives here"),))


def divergent(barrier: WarpBarrier, skipping: Sequence[Warp]) -> Incident:
    (site, warps), *_ = barrier.arrived.items()
    message = f"{_doing(warps, 'wait')} at this barrier, but {_doing(skipping, 'end')} without reaching it"
    return Incident(bugs.DIVERGENT_BARRIER, message, site, tuple(_parties(barrier.arrived, "wait", "here")))


def deadlock(cluster: Cluster) -> Incident:
    """Blame the wait that is likeliest to be the cause, and show where every other warp is."""
    for users in cluster.early_users.values():
        strand, name = users[0]
        assert strand.blocked_at
        return early_use(strand.warp, strand.blocked_at, name, None)
    waits: list[tuple[int, Strand, str, list[Remark]]] = []
    for barrier in cluster.mbarriers.values():
        what = f"for phase {barrier.number} of `{barrier.name}`, which {_state(barrier)}"
        # First comes a phase that is under way, then a wrong parity, then a barrier that was never used.
        signs = (
            barrier.phase.arrived or barrier.phase.copies,
            not barrier.is_observed,
            not barrier.number,
            True,
        )
        rank = [*map(bool, signs)].index(True)
        if not barrier.is_observed:
            what += f" (phase {barrier.number - 1} is complete, but its parity is not the one asked for)"
        waits += ((rank, strand, what, [*_history(barrier)]) for strand in barrier.waiters)
    for meeting in cluster.warp_barriers.values():
        wanted = meeting.count or sum(WARP for warp in meeting.members if warp.alive)
        what = f"at {meeting.name}, which has {meeting.warps * WARP} of its {wanted} threads"
        arrivals = [*_parties(meeting.arrived, "arrive", f"at {meeting.name} here")]
        waits += ((4, strand, what, arrivals) for strand in meeting.waiters)
    places: dict[Site, list[tuple[Strand, str, list[Remark]]]] = {}
    for _, strand, what, history in sorted(waits, key=lambda wait: (wait[0], wait[1].warp.index)):
        assert strand.blocked_at
        places.setdefault(strand.blocked_at, []).append((strand, what, history))
    lines = [
        (
            site,
            f"{_doing([each.warp for each, why, _ in here if why == here[0][1]], 'wait')} here {here[0][1]}",
        )
        for site, here in places.items()
    ]
    histories = (remark for here in places.values() for remark in here[0][2])
    (site, message), *others = lines
    return Incident(rules.DEADLOCK, f"{message}; no other warp can move", site, (*others, *histories))


def _passages(passed: Sequence[tuple[Site, str, tuple[Remark, ...]]]) -> Iterator[Remark]:
    for site, description, causes in passed:
        yield site, description
        yield from causes


def _operation(event: Event) -> str:
    return _OPERATIONS.get(event.queue or Queue.BULK, "copy")


def _verb(event: Event) -> str:
    return "writes" if event.is_write else "reads"


def race(cluster: Cluster, event: Event, thread: int, rival: Event, stamp: int, memory: str) -> Incident:
    """Tell of an access that nothing orders after a rival's, which has the given stamp."""
    is_close = rival.warp is event.warp or not cluster.mbarriers
    subject = cluster.thread_name(thread) if is_close and not event.team else event.warp.name
    subject = f"{subject} starts a {_operation(event)} that" if event.is_async else subject
    own, theirs = event.site.buffer, rival.site.buffer
    alias = f" through `{theirs.name}`" if own and theirs and theirs.name not in ("", own.name) else ""
    remarks = [(rival.site, f"{rival.warp.name} {_verb(rival)} it here"), *_passages(event.passed)]
    if rival.is_async:
        doing = "writing" if rival.is_write else "reading"
        message = (
            f"{subject} {_verb(event)} {memory} while a {_operation(rival)} may still be {doing} it{alias}"
        )
        cause, places = _unfinished(rival, stamp)
        return Incident(rules.UNAWAITED_COPY, message + cause, event.site, (*remarks, *places))
    other = cluster.thread_name(stamp & AGENT_MASK) if is_close and not rival.team else rival.warp.name
    other = "another thread" if rival.team and rival.warp is event.warp else other
    if rival.site is event.site:
        message = f"{subject} and {other} both write {memory}, in no fixed order"
        return Incident(bugs.DATA_RACE, message, event.site)
    before = [site for moment, site in rival.warp.signals if moment < stamp][-1:]
    after = [site for moment, site in rival.warp.signals if moment > stamp][:1]
    remarks += [(site, f"{rival.warp.name} arrives here before its access") for site in before]
    remarks += [(site, f"{rival.warp.name} arrives here after its access") for site in after]
    remarks += _passages(rival.passed[:1])
    message = (
        f"{subject} {_verb(event)} {memory}, and {other} {_verb(rival)} it{alias}, with no barrier between"
    )
    # Where all threads run the same code, the barrier belongs before the later statement.
    if not cluster.mbarriers and rival.site.span.order > event.site.span.order:
        own_access = event.site, f"{event.warp.name} {_verb(event)} it here"
        return Incident(bugs.MISSING_BARRIER, message, rival.site, (own_access, *remarks[1:]))
    return Incident(bugs.MISSING_BARRIER, message, event.site, tuple(remarks))


def _unfinished(operation: Event, stamp: int) -> tuple[str, list[Remark]]:
    """Return why an asynchronous operation is not known to be complete, and the places that show it."""
    if operation.queue is None:
        return f"; wait for its phase of `{operation.barrier}` first", []
    if operation.queue is Queue.TCGEN05:
        return "; wait first for a barrier that its `tcgen05.commit` arrives at", []
    groups = [group for group in operation.warp.groups.get(operation.queue, ()) if group.stamp > stamp]
    if not groups:
        return "; it was never committed, and a wait covers only committed groups", []
    return "; no wait for its group comes before this", [(groups[0].site, "its group is committed here")]


def never_committed(warp: Warp, site: Site) -> Incident:
    message = f"{warp.name} starts this copy and ends without committing it, so nothing can wait for it"
    return Incident(rules.UNAWAITED_COPY, message, site)


def ragged_copy(site: Site, size: int, unit: int) -> Incident:
    message = f"this copy has {count(size, 'byte')}, but a bulk copy needs a multiple of {unit}"
    return Incident(rules.MISALIGNED_ACCESS, message, site)


def unfilled(warp: Warp, site: Site, copy: Filling) -> Incident:
    name = site.buffer.name if site.buffer else "a tile"
    message = (
        f"{warp.name} reads `{name}` while a copy may still be writing it; wait for phase {copy.number} of "
        f"`{copy.barrier.name}` first"
    )
    remarks = (copy.site, "the copy starts here"), *_passages(warp.passed), *_passages(copy.warp.passed[:1])
    return Incident(rules.UNAWAITED_COPY, message, site, remarks)


def missing_fence(event: Event, writer: Event, memory: str) -> Incident:
    message = (
        f"this {_operation(event)} reads {memory}, which ordinary stores wrote, with no `fence.proxy.async` "
        "between"
    )
    return Incident(rules.MISSING_FENCE, message, event.site, ((writer.site, "stored here"),))
