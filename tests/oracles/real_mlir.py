"""The verdicts of the real `mlir-opt`, which is a dependency of the tests alone."""

import re
import shutil
import subprocess

from support.requirements import require


def printed(sources):
    """Return how MLIR prints each source, or None where it rejects one. One process reads them all."""
    found = shutil.which("mlir-opt-22") or shutil.which("/usr/lib/llvm-22/bin/mlir-opt")
    program = require(found, "mlir-opt 22 is not installed; Debian has it in mlir-22-tools")
    owners, sections = [], []
    for number, source in enumerate(sources):
        for section in source.split("// -----\n"):
            sections.append(f'"section.number"() {{is = {len(owners)}}} : () -> ()\n{section}\n')
            owners.append(number)
    options = [
        "--split-input-file=// NEXT SECTION",
        "--allow-unregistered-dialect",
        "--mlir-print-local-scope",
    ]
    result = subprocess.run(
        [program, *options],
        input="// NEXT SECTION\n".join(sections).encode(),
        capture_output=True,
        check=False,
    )
    assert result.returncode in (0, 1), result.stderr[-2000:]
    outputs = re.split(r"^(?=module \{)", result.stdout.decode(), flags=re.MULTILINE)
    accepted = {int(found[1]): text for text in outputs if (found := re.search(r"\{is = (\d+) ", text))}
    texts = [[] for _ in sources]
    for section, number in enumerate(owners):
        texts[number].append(accepted.get(section))
    return ["".join(parts) if all(parts) else None for parts in texts]
