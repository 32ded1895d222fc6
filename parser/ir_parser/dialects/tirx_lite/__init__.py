"""TIRx-lite, whose kernels are traced: Python runs the function, and each builtin adds to TIRx's IR."""
