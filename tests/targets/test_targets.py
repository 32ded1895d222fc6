"""Reading a target, and finding the one for which a file compiles a script."""

import pytest

from ir_parser.syntax.text import Text
from ir_parser.syntax.tree import parse
from ir_parser.targets.compile_calls import choose_target
from ir_parser.targets.model import Target

KERNEL = "@script\ndef kernel():\n    here\n"
FACTORY = "def make(n):\n    @script\n    def kernel():\n        here\n    return kernel\n"


def chosen(source, setting=None):
    line = source[: source.index("here")].count("\n")
    target = choose_target(parse(Text(source)), line, setting and Target.parse(setting))
    return target and str(target)


@pytest.mark.parametrize(
    ("written", "kind", "capability", "shared"),
    [
        ("llvm", "llvm", None, None),
        ("cuda", "cuda", None, None),
        ("sm_80", "cuda", 80, 166_912),
        ("cuda -arch=sm_86", "cuda", 86, 101_376),
        ('{"kind": "cuda", "arch": "sm_90a"}', "cuda", 90, 232_448),
        ({"kind": "hip", "mcpu": "gfx942"}, "hip", None, None),
        ("nvidia/nvidia-a100", "cuda", 80, 166_912),
    ],
)
def test_each_form_gives_its_kind_and_limits(written, kind, capability, shared):
    target = Target.parse(written)
    assert (target.kind, target.capability, target.shared_memory) == (kind, capability, shared)
    assert Target.parse(str(target)) == target


@pytest.mark.parametrize("written", ["", "auto", "sm80", "cuda sm_80", "{", '{"arch": "sm_80"}', 80, [1]])
def test_what_is_no_target_is_refused(written):
    with pytest.raises(ValueError, match="JSON"):
        Target.parse(written)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (KERNEL + 'tvm.compile(kernel, "llvm")', "llvm"),
        (KERNEL + 'tvm.compile(kernel, target={"kind": "cuda", "arch": "sm_75"})', "sm_75"),
        (KERNEL + 't = Target("c", host="llvm")\ntvm.compile(IRModule({"main": kernel}), target=t)', "c"),
        (KERNEL + 'with Target("cuda"):\n    tvm.compile(kernel)', "cuda"),
        (FACTORY + 'def test():\n    f = make(4)\n    tilelang.compile(f, [1], target="cuda")', "cuda"),
        ('@tilelang.jit(target="hip")\n' + FACTORY, "hip"),
        (KERNEL + 'tvm.compile(other, "llvm")', None),
        (KERNEL + 'sch = Schedule(kernel)\ntvm.compile(sch.mod, "cuda")', None),
        (KERNEL + 'tvm.compile(lowered(kernel), "cuda")', None),
        (KERNEL + 'def test(kernel):\n    tvm.compile(kernel, "cuda")', None),
        (KERNEL + 't = "c"\nfor t in ("cuda", "llvm"):\n    tvm.compile(kernel, t)', None),
        (KERNEL + 'a = b\nb = a\ntvm.compile(a, "llvm")\ntvm.compile(kernel, a)', None),
    ],
)
def test_only_a_call_that_compiles_the_script_as_written_gives_its_target(source, expected):
    assert chosen(source) == expected


def test_the_call_comes_before_the_setting_which_still_names_the_device():
    assert chosen(KERNEL, "sm_90a") == "sm_90a"
    assert chosen(KERNEL + 'tvm.compile(kernel, "llvm")', "sm_90a") == "llvm"
    assert chosen(KERNEL + 'tvm.compile(kernel, "cuda")', "sm_90a") == "sm_90a"
