"""Random loop nests, and their execution by Python itself, which logs every access."""

import random
import re
import sys
from typing import NamedTuple

HEADER = "from tvm.script import tirx as T\n@T.prim_func(s_tir=True)\n"


class Touch(NamedTuple):
    line: int
    buffer: str
    index: int
    is_write: bool
    variables: dict


class _Logged:
    def __init__(self, name, log):
        self.name, self.log = name, log

    def _note(self, index, is_write):
        frame = sys._getframe(2)
        variables = {
            name: value for name, value in frame.f_locals.items() if len(name) == 1 and name.islower()
        }
        self.log.append(Touch(frame.f_lineno - 1, self.name, index, is_write, variables))

    def __getitem__(self, index):
        self._note(index, False)
        return 0

    def __setitem__(self, index, value):
        self._note(index, True)


def execute(source, thread=0):
    """Run a kernel's loops in order, as one thread, and return its accesses. A barrier is logged as None."""
    log = []

    class T:
        min, max, parallel = min, max, range
        prim_func = staticmethod(lambda **_: lambda function: function)
        Buffer = device_entry = cta_id = staticmethod(lambda *_: None)
        alloc_buffer = alloc_shared = staticmethod(lambda *_: _Logged("C", log))
        thread_id = staticmethod(lambda _: thread)
        tvm_storage_sync = staticmethod(lambda _: log.append(None))

    namespace = {"T": T}
    exec(source.replace("from tvm.script import tirx as T", "pass"), namespace)
    namespace["kernel"](_Logged("A", log), _Logged("B", log))
    return log


def witnesses(message):
    """Return each list of `name = value` in a message."""
    lists = re.findall(r"(?:\b\w = -?\d+(?:, )?)+", message)
    return [{name: int(value) for name, value in re.findall(r"(\w) = (-?\d+)", text)} for text in lists]


def agrees(touch, witness):
    return all(touch.variables.get(name) == value for name, value in witness.items())


class Generator(random.Random):
    def index(self, names, depth=2):
        roll = self.random()
        if depth == 0 or roll < 0.45:
            picked = self.sample(names, self.randint(1, len(names)))
            terms = [f"{name} * {self.choice([1, 1, 1, 2, 3, 4, 8, -1])}" for name in picked]
            return " + ".join([*terms, str(self.choice([0, 0, 0, 1, 2, 7, -1]))])
        inner, number = self.index(names, depth - 1), self.randint(2, 9)
        return self.choice(
            [
                f"({inner}) // {number}",
                f"({inner}) % {number}",
                f"({inner}) // {number} * 2 + ({inner}) % {number}",
                f"T.min({inner}, {number * 2})",
                f"T.max({inner}, 0)",
                f"(({inner}) ^ {number})",
                f"(({inner}) >> 1)",
                f"({inner}) * {self.choice(names)}",
                f"({inner} if {self.condition(names, 0)} else {number})",
            ]
        )

    def condition(self, names, depth=1):
        if depth and self.random() < 0.35:
            a, b = self.condition(names, depth - 1), self.condition(names, depth - 1)
            return self.choice([f"{a} and {b}", f"({a} or {b})", f"not ({a} and {b})"])
        comparison = self.choice(["<", "<", "<=", ">", ">=", "==", "!="])
        return f"{self.index(names, depth)} {comparison} {self.randint(0, 12)}"

    def loop(self, name, outer):
        extent = self.randint(1, 9)
        forms = [f"{extent}"] * 4 + [f"2, {extent + 2}", f"1, {extent + 4}, {self.randint(2, 3)}"]
        if outer:
            forms += [f"{outer[-1]} + 1", f"{outer[0]}, 10"]
        return f"for {name} in range({self.choice(forms)}):"

    def nest(self, names, outer=()):
        """Return the headers of some loops and guards."""
        headers, known = [], [*outer]
        for name in names:
            headers.append(self.loop(name, known))
            known.append(name)
            if self.random() < 0.35:
                headers.append(f"if {self.condition(known)}:")
        return headers


def kernel(sizes, *nests):
    """Each nest is a list of headers, then the statements of its body."""
    parameters = ", ".join(
        f'{name}: T.Buffer(({size},), "int32")' for name, size in zip("AB", sizes, strict=True)
    )
    lines = [f"def kernel({parameters}):"]
    for headers, *body in nests:
        lines += ["    " * depth + header for depth, header in enumerate(headers, 1)]
        lines += ["    " * (len(headers) + 1) + statement for statement in body]
    return HEADER + "\n".join(lines) + "\n"
