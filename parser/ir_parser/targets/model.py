"""A compilation target, read from the forms in which users write one."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

_GPU_KINDS = ("cuda", "nvptx", "cutedsl", "rocm", "hip", "metal", "opencl", "vulkan", "webgpu")
_KINDS = ("llvm", "c", *_GPU_KINDS)
_CUDA_ARCH = re.compile(r"sm_(\d{2,3})[af]?")
_OPTION = re.compile(r"--?([a-z][\w-]*)=(\S+)")
_TAG = re.compile(r"[\w-]+/[\w.-]+")
_TAGGED_ARCHES = {
    "v100": "sm_70",
    "t4": "sm_75",
    "a100": "sm_80",
    "a10": "sm_86",
    "3090": "sm_86",
    "4090": "sm_89",
    "h100": "sm_90a",
    "b100": "sm_100a",
}

_SHARED_KIB = {
    70: 96,
    72: 96,
    75: 64,
    80: 163,
    86: 99,
    87: 163,
    89: 99,
    90: 227,
    100: 227,
    103: 227,
    110: 227,
    120: 99,
    121: 99,
}
"""What one block may use if it asks for it, by compute capability."""
MOST_SHARED_BYTES = max(_SHARED_KIB.values()) * 1024
LEAST_STATIC_SHARED_BYTES = 48 * 1024
_THREADS_PER_BLOCK = 1024

FORMS_IN_WORDS = 'a kind such as "llvm" or "cuda", an architecture such as "sm_80", or a target in JSON'


@dataclass(frozen=True, slots=True)
class Target:
    """A target. Each limit is None where it is not known."""

    kind: str
    arch: str | None
    """Such as "sm_90a" or "gfx942"."""
    spec: str
    """The JSON that a compiler takes for it: an object, or the string of a tag."""
    is_called_for: bool = False
    """Whether a call compiles the script as it stands. A factory's or a mixed module's may be scheduled."""

    @staticmethod
    def parse(value: object) -> Target:
        """Read a kind, an architecture, a tag, an option string, or a table. Raise `ValueError` otherwise."""
        if isinstance(value, str) and value.lstrip().startswith("{"):
            try:
                value = json.loads(value)
            except (ValueError, RecursionError) as error:
                raise ValueError(f"is not valid JSON: {error}") from None
        if isinstance(value, str) and _TAG.fullmatch(value):
            return _tagged(value)
        fields = _fields(value) if isinstance(value, str) else value
        if not isinstance(fields, Mapping) or not isinstance(kind := fields.get("kind"), str):
            raise ValueError(f"must be {FORMS_IN_WORDS}")
        arch = fields.get("arch") or fields.get("mcpu")
        try:
            return Target(kind, arch if isinstance(arch, str) else None, json.dumps(fields))
        except TypeError:
            raise ValueError("must hold only what JSON can") from None

    def __str__(self) -> str:
        """Return the shortest form that `parse` reads as this target."""
        fields = json.loads(self.spec)
        if isinstance(fields, str):
            return fields
        short = self.arch if self.capability and self.arch else self.kind
        return short if _fields(short) == fields else self.spec

    @property
    def is_gpu(self) -> bool:
        return self.kind in _GPU_KINDS

    @property
    def is_cuda(self) -> bool:
        return self.kind in ("cuda", "nvptx", "cutedsl")

    @property
    def capability(self) -> int | None:
        """CUDA's compute capability, as 90 for "sm_90a"."""
        match = _CUDA_ARCH.fullmatch(self.arch or "")
        return int(match[1]) if match else None

    @property
    def shared_memory(self) -> int | None:
        """The bytes of shared memory that one block may use, static and dynamic together."""
        kib = _SHARED_KIB.get(self.capability or 0)
        return kib and kib * 1024

    @property
    def static_shared_memory(self) -> int | None:
        """The bytes of shared memory that a kernel may declare with a fixed size."""
        # The assembler lifts this limit for code that is specific to one architecture, such as "sm_90a".
        if self.capability and self.arch and not self.arch[-1].isdigit():
            return self.shared_memory
        return LEAST_STATIC_SHARED_BYTES if self.is_cuda else None

    @property
    def threads_per_block(self) -> int | None:
        return _THREADS_PER_BLOCK if self.is_cuda else None

    def with_arch(self, arch: str) -> Target:
        return Target.parse({**json.loads(self.spec), "arch": arch})


def _fields(text: str) -> dict[str, str] | None:
    if _CUDA_ARCH.fullmatch(text):
        return {"kind": "cuda", "arch": text}
    kind, *rest = text.split() or [""]
    options = [match for word in rest if (match := _OPTION.fullmatch(word))]
    if kind not in _KINDS or len(options) < len(rest):
        return None
    return {"kind": kind, **{option[1]: option[2] for option in options}}


def _tagged(tag: str) -> Target:
    vendor, _, model = tag.partition("/")
    if vendor == "nvidia":
        return Target("cuda", _TAGGED_ARCHES.get(model.rpartition("-")[2]), json.dumps(tag))
    return Target("", None, json.dumps(tag))
