"""Builds a small model with the real TVM, and prints it after each pass. This runs in TVM's process."""


def of_build(kind):
    """Return each distinct dump by the number and name of the pass that made it."""
    import numpy as np
    import tvm
    from tvm import relax
    from tvm.relax.frontend import nn

    class Model(nn.Module):
        def __init__(self):
            self.linear, self.norm = nn.Linear(16, 32), nn.LayerNorm(32)

        def forward(self, x):
            shift = nn.Tensor.from_const(np.ones(32, "float32"))
            return nn.softmax(self.norm(nn.relu(self.linear(x)) + shift))

    names = {}

    @tvm.ir.instrument.pass_instrument
    class Printer:
        def run_after_pass(self, module, info):
            names.setdefault(module.script(), f"{len(names)} {info.name}")

    module, _ = Model().export_tvm({"forward": {"x": nn.spec.Tensor(("n", 16), "float32")}})
    target = tvm.target.Target({"kind": kind, **({"arch": "sm_80"} if kind == "cuda" else {})}, host="llvm")
    with tvm.transform.PassContext(opt_level=3, instruments=[Printer()]):
        tvm.compile(module, target, relax_pipeline=relax.get_default_pipeline(target))
    return {name: dump for dump, name in names.items()}
