"""Random pipelines of producers and consumers, as TIRx source and as a list of operations for each warp."""

import random
from dataclasses import dataclass, field, replace

ROW_BYTES = 128


@dataclass(frozen=True)
class Step:
    """One line of a role's loop. `stage` and `parity` are expressions in the round, `k`."""

    action: str
    barrier: str = ""
    stage: str = ""
    parity: str = ""
    size: int = ROW_BYTES


@dataclass
class Role:
    rounds: int
    steps: list[Step]
    row: int = 0
    is_elected: bool = False
    """Whether one lane arrives for its warp."""


@dataclass
class Pipeline:
    stages: int
    counts: dict[str, int]
    roles: list[Role] = field(default_factory=list)
    rows: int = 1

    def operations(self):
        """Return each warp's operations in order, as (action, barrier, slot, number)."""
        return [
            [self._operation(role, step, k) for k in range(role.rounds) for step in role.steps]
            for role in self.roles
        ]

    def _operation(self, role, step, k):
        stage = eval(step.stage, {"k": k})
        arrivals = 1 if role.is_elected else 32
        number = {"wait": step.parity and eval(step.parity, {"k": k}), "arrive": arrivals}.get(
            step.action, step.size
        )
        rows = range(self.rows) if step.action == "read" else [role.row]
        return step.action, (step.barrier, stage), frozenset((stage, row) for row in rows), number

    def source(self):
        lines = [
            "T.device_entry()",
            "T.cta_id([1])",
            f"warp = T.warp_id([{len(self.roles)}])",
            "lane = T.lane_id([32])",
            f'S = T.alloc_buffer((4, {self.rows}, 32), "float32", scope="shared")',
            *(f'{name} = T.alloc_buffer((4,), "uint64", scope="shared")' for name in self.counts),
            "if warp == 0 and lane == 0:",
            "    for s in range(4):",
            *(
                f"        T.ptx.mbarrier.init.shared.b64({name}.ptr_to([s]), T.uint32({count}))"
                for name, count in self.counts.items()
            ),
            "T.cuda.cta_sync()",
        ]
        for number, role in enumerate(self.roles):
            lines += [f"if warp == {number}:", f"    for k in range({role.rounds}):"]
            lines += (f"        {line}" for step in role.steps for line in self._spell(role, step))
        header = "from tvm.script import tirx as T\n@T.prim_func\n"
        header += "def kernel(A: T.Buffer((32,)), B: T.Buffer((8, 32))):\n"
        return header + "".join(f"    {line}\n" for line in lines)

    def _spell(self, role, step):
        barrier, row = f"{step.barrier}.ptr_to([{step.stage}])", f"{step.stage}, {role.row}"
        copy = 'T.ptx["cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"]'
        total = " + ".join(f"S[{step.stage}, {each}, 31 - lane]" for each in range(self.rows))
        line = {
            "wait": f"T.cuda.mbarrier_wait({barrier}, {step.parity})",
            "write": f"S[{row}, lane] = A[lane]",
            "read": f"B[warp, lane] = {total}",
            "arrive": f"T.ptx.mbarrier.arrive.shared.b64({barrier})",
            "expect": f"T.ptx.mbarrier.arrive.expect_tx.shared.b64({barrier}, T.uint32({step.size}))",
            "copy": f"{copy}(S.ptr_to([{row}, 0]), A.ptr_to([0]), T.uint32({ROW_BYTES}), {barrier})",
        }[step.action]
        if step.action in ("expect", "copy") or (step.action == "arrive" and role.is_elected):
            return ["T.cuda.warp_sync()", "if lane == 0:", f"    {line}"]
        return [line]


def correct_pipeline(rng):
    stages, producers, consumers = rng.randint(1, 3), rng.choice([1, 1, 2]), rng.choice([1, 1, 2])
    rounds = rng.randint(stages + 1, 2 * stages + 1)
    stage, lap = f"k % {stages}", f"k // {stages} % 2"
    pipeline = Pipeline(stages, {"full": 0, "empty": 0}, rows=producers)
    for row in range(producers):
        fill = [Step("write", stage=stage), Step("arrive", "full", stage)]
        if is_copied := rng.random() < 0.4:
            fill = rng.sample([Step("expect", "full", stage), Step("copy", "full", stage)], 2)
        role = Role(
            rounds, [Step("wait", "empty", stage, f"1 - {lap}"), *fill], row, is_copied or rng.random() < 0.3
        )
        pipeline.counts["full"] += 1 if role.is_elected else 32
        pipeline.roles.append(role)
    for _ in range(consumers):
        steps = [Step("wait", "full", stage, lap), Step("read", stage=stage), Step("arrive", "empty", stage)]
        pipeline.roles.append(Role(rounds, steps, is_elected=rng.random() < 0.3))
        pipeline.counts["empty"] += 1 if pipeline.roles[-1].is_elected else 32
    rng.shuffle(pipeline.roles)
    return pipeline


def plant_mistake(rng, pipeline):
    """Change one thing. Some changes do no harm, which is for the explorer to say."""
    role = rng.choice(pipeline.roles)
    at = rng.randrange(len(role.steps))
    step, wait = role.steps[at], role.steps[0]
    depth = rng.choice([pipeline.stages + 1, max(pipeline.stages - 1, 1)])
    match rng.choice(["drop", "swap", "parity", "stage", "barrier", "count", "rounds", "bytes"]):
        case "drop":
            del role.steps[at]
        case "swap":
            role.steps.insert(rng.randrange(len(role.steps)), role.steps.pop(at))
        case "parity":
            role.steps[0] = replace(wait, parity=rng.choice(["0", "1", "k % 2", f"1 - ({wait.parity})"]))
        case "stage":
            role.steps[at] = replace(
                step, stage=rng.choice(["0", f"k % {depth}", f"(k + 1) % {pipeline.stages}"])
            )
        case "barrier":
            role.steps[at] = replace(step, barrier="empty" if step.barrier == "full" else "full")
        case "count":
            name = rng.choice([*pipeline.counts])
            count = pipeline.counts[name]
            pipeline.counts[name] = max(
                1, rng.choice([count // 2, count * 2, count + 1, count - 1, count - 32])
            )
        case "rounds":
            role.rounds += rng.choice([-1, 1])
        case "bytes":
            role.steps = [
                replace(each, size=rng.choice([ROW_BYTES // 4, 2 * ROW_BYTES])) for each in role.steps
            ]


def random_pipeline(seed):
    rng = random.Random(seed)
    pipeline = correct_pipeline(rng)
    if rng.random() < 0.8:
        plant_mistake(rng, pipeline)
    return pipeline
