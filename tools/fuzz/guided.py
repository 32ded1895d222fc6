"""Coverage-guided fuzzing: `python -m fuzz.guided TARGET FOLDER [libFuzzer's options]`.

FOLDER holds the inputs that reach new code, and is seeded on the first run.
"""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ir_parser"]):
    from fixtures import CASES
    from syntax.trees import SAMPLE

    from fuzz.targets import TARGETS
    from ir_parser.workspace import RULES

_SCRIPTS = [case.source for case in CASES]
_SEEDS = {
    "repair": [SAMPLE, *SAMPLE.split("\n\n"), *(source.split("\n", 5)[-1] for source in _SCRIPTS[::10])],
    "script": _SCRIPTS,
    "affine": [rule.example for rule in RULES.values() if rule.language == "mlir"],
    "path": [
        '<root>.functions[I.GlobalVar("main")].body.seq[2].<unknown attribute>',
        "at <root>.attrs['a\\n'][\"b\\u00e9\"][A_handle][T.f(1)][<missing entry>]:",
        '<root>[<missing:3>][<missing element #2>][<missing:"k">][\\"k\\"] and <root>.a...',
    ],
}


def main() -> None:
    program, name, folder, *options = sys.argv
    if not Path(folder).exists():
        Path(folder).mkdir(parents=True)
        for number, seed in enumerate(_SEEDS[name]):
            Path(folder, f"seed-{number}").write_bytes(seed.encode())
    defaults = ["-timeout=10", "-max_len=2000", f"-artifact_prefix={folder}-"]
    # An editor can send a lone surrogate, and each stray byte becomes one.
    atheris.Setup(
        [program, folder, *defaults, *options],
        lambda data: TARGETS[name](data.decode(errors="surrogateescape")),
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
