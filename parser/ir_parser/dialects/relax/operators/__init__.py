"""Type inference for Relax's operators, by family."""
