"""Random schedules. `random_schedule` runs in TVM's process, since the real loops guide each choice."""

import random

HEADER = "from tvm import s_tir\nfrom tvm.script import tirx as T\n\n"
_MATMUL = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer(({m}, {k})), B: T.Buffer(({k}, {n})), C: T.Buffer(({m}, {n}))):
    Y = T.sblock_alloc_buffer(({m}, {n}), "float32")
    for i, j, k in T.grid({m}, {n}, {k}):
        with T.sblock("mm"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                Y[vi, vj] = 0.0
            Y[vi, vj] = Y[vi, vj] + A[vi, vk] * B[vk, vj]
    for x, y in T.grid({m}, {n}):
        with T.sblock("relu"):
            vx, vy = T.axis.remap("SS", [x, y])
            C[vx, vy] = T.max(Y[vx, vy], 0.0)
"""
_STENCIL = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer(({m} + 2, {n})), W: T.Buffer(({n},)), D: T.Buffer(({n}, {m}))):
    B = T.sblock_alloc_buffer(({m} + 2, {n}), "float32")
    C = T.sblock_alloc_buffer(({m}, {n}), "float32")
    for i, j in T.grid({m} + 2, {n}):
        with T.sblock("scale"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * W[vj]
    for p, q in T.grid({m}, {n}):
        with T.sblock("blur"):
            vp, vq = T.axis.remap("SS", [p, q])
            C[vp, vq] = B[vp, vq] + B[vp + 2, vq]
    for x, y in T.grid({n}, {m}):
        with T.sblock("flip"):
            vx, vy = T.axis.remap("SS", [x, y])
            D[vx, vy] = W[vx] + C[vy, vx]
"""
_NORMALISE = """\
@T.prim_func(s_tir=True)
def f(A: T.Buffer(({m}, {k}), "float32"), C: T.Buffer(({m}, {k}), "float32")):
    E = T.sblock_alloc_buffer(({m}, {k}), "float32")
    S = T.sblock_alloc_buffer(({m},), "float32")
    for i, j in T.grid({m}, {k}):
        with T.sblock("exp"):
            vi, vj = T.axis.remap("SS", [i, j])
            E[vi, vj] = T.exp(A[vi, vj])
    for p, k in T.grid({m}, {k}):
        with T.sblock("sum"):
            vp, vk = T.axis.remap("SR", [p, k])
            with T.init():
                S[vp] = 0.0
            S[vp] = S[vp] + E[vp, vk]
    for x, y in T.grid({m}, {k}):
        with T.sblock("divide"):
            vx, vy = T.axis.remap("SS", [x, y])
            C[vx, vy] = E[vx, vy] / S[vx]
"""
_STEPS = [
    *["split({loop}, {factors})"] * 5,
    *["fuse({loop}, {next})", "reorder({next}, {loop})", "reorder({other}, {loop})"] * 2,
    *["compute_at({block}, {any})", "reverse_compute_at({block}, {any})"] * 5,
    "compute_at({block}, {any}, preserve_unit_loops=True)",
    "reverse_compute_at({block}, {any}, index=-2)",
    *["cache_read({block}, {index}, {scope})", "cache_write({block}, 0, {scope})"] * 2,
    *["decompose_reduction({block}, {loop})", "rfactor({loop}, {index})"] * 2,
    *["compute_inline({block})", "reverse_compute_inline({block})"],
    *["parallel({loop})", "vectorize({loop})", "unroll({loop})", "bind({loop}, {thread})"],
    *["add_unit_loop({loop})", "merge({loop}, {any})", "blockize({loop})", "fuse({loop}, {other})"],
    *["set_scope({block}, 0, {scope})", 'annotate({loop}, "key", 1)', "split({stale}, [None, 2])"],
]
_KINDS = ("serial", "parallel", "vectorized", "unrolled", "bound")


def _blocks(sch):
    pending, found = [sch.get_sblock("root")], []
    while pending:
        children = sch.get_child_blocks(pending.pop())
        found += children
        pending += children
    return found


def _described(sch):
    """Return, for each block, its name, its loops, and the names of the buffers that it reads and writes."""
    found = []
    for handle in _blocks(sch):
        block, loops = sch.get(handle), map(sch.get, sch.get_loops(handle))
        extents = [
            (each.loop_var.name, getattr(each.extent, "value", None), _KINDS[int(each.kind)])
            for each in loops
        ]
        names = [[str(region.source.name) for region in side] for side in (block.reads, block.writes)]
        found.append((str(block.name_hint), [(str(name), *rest) for name, *rest in extents], *names))
    return found


def random_schedule(seed, attempts):
    """Return a program of accepted steps, the function after each by its line, and the rejected steps.

    Each rejected step comes with the number of the program's lines that precede it.
    """
    import tvm

    rng = random.Random(seed)
    sizes = {name: rng.choice([1, 6, 8, 16, 16, 32, 32, 64]) for name in "mnk"}
    script = rng.choice([_MATMUL, _MATMUL, _STENCIL, _NORMALISE]).format(**sizes)
    sch = tvm.s_tir.Schedule(tvm.script.from_source(script), error_render_level="none")
    lines = [*(HEADER + script).splitlines(), "sch = s_tir.Schedule(f)"]
    names, states, rejected = {"sch": sch}, {}, []
    for _ in range(attempts):
        found = [str(sch.get(block).name_hint) for block in _blocks(sch)]
        nests = {name: len(sch.get_loops(name)) for name in found if found.count(name) == 1}
        nests = {name: depth for name, depth in nests.items() if depth}
        if not nests:
            break
        block, other = rng.choice([*nests]), rng.choice([*nests])
        at, handles = rng.randrange(nests[block]), [name for name in names if name.startswith("h")]
        handle = f"h{len(lines)}"
        lines.append(f'{handle} = sch.get_loops("{block}")[{at}]')
        exec(lines[-1], names)
        step = "sch." + rng.choice(_STEPS).format(
            block=f'"{block}"',
            loop=handle,
            next=f'sch.get_loops("{block}")[{min(at + 1, nests[block] - 1)}]',
            other=f'sch.get_loops("{block}")[{rng.randrange(nests[block])}]',
            any=f'sch.get_loops("{other}")[{rng.randrange(nests[other])}]',
            stale=rng.choice([handle, *handles]),
            factors=rng.choice([[None, 2], [None, 4], [None, 8], [2, None], [None, 2, 2], [None, 3], [4, 4]]),
            index=rng.choice([0, 0, 1]),
            scope=rng.choice(['"shared"', '"local"', '"global"']),
            thread=rng.choice(['"threadIdx.x"', '"blockIdx.x"', '"vthread.x"']),
        )
        # TVM lets a block without producers move anywhere, and the model then knows nothing more.
        if "reverse_compute_at" in step and not sch.get_producers(block) and rng.random() < 0.9:
            continue
        try:
            exec(step, {**names, "sch": sch.copy()})
        except Exception:
            rejected.append((len(lines), step))
        else:
            exec(step, names)
            states[len(lines)] = _described(sch)
            lines.append(step)
    return lines, states, rejected
