"""What a CUDA kernel uses of the machine, from its lowered form and from `nvcc`."""

from __future__ import annotations

import re
import subprocess
import traceback
from pathlib import Path

from .messages import JobReport, KernelResources, Rejected

_REJECTION = re.compile(r"^(?:ptxas\b.*\berror|\S+\(\d+\): error)\b", re.MULTILINE)
_ENTRY = re.compile(r"Compiling entry function '(\w+)'(.*?)(?=Compiling entry function|\Z)", re.DOTALL)
_DEVICE_MODULES = ("torch.cuda", "cuda.bindings")


def assemble(generated: JobReport, arch: str, nvcc: str | None, options: list[str]) -> JobReport:
    """Add registers and spills to the resources. Raise `Rejected` on a rejection."""
    if nvcc is None:
        return {
            "notes": ["There is no nvcc, so the CUDA source was not assembled, and registers are unknown."]
        }
    Path("kernel.cu").write_text(generated["source"], encoding="utf-8")
    command = [nvcc, "-cubin", f"-arch={arch}", "-w", "-Xptxas", "-v", *options, "kernel.cu"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    output = done.stdout + done.stderr
    if done.returncode:
        if rejection := _REJECTION.search(output):
            raise Rejected(output[rejection.start() :])
        reason = next((line for line in output.splitlines() if re.search("error|fatal", line)), output[:200])
        return {"notes": [f"nvcc could not be used, so registers are unknown: {reason}"]}
    reports = dict(_ENTRY.findall(output))
    return {
        "resources": [_with_report(kernel, reports.get(kernel["name"])) for kernel in generated["resources"]]
    }


def _with_report(kernel: KernelResources, report: str | None) -> KernelResources:
    def number(pattern: str) -> int:
        match = re.search(pattern, report or "")
        return int(match[1]) if match else 0

    if report is None:
        return kernel
    return {
        **kernel,
        "registers": number(r"Used (\d+) registers"),
        "spilled_bytes": number(r"(\d+) bytes spill stores"),
    }


def asks_for_device(error: BaseException) -> bool:
    """Whether an exception comes from a library that looked for a GPU."""
    modules = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    return any(name.startswith(_DEVICE_MODULES) or name.endswith("cuda_driver") for name in modules)
