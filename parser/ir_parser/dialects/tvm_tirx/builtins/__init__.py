"""The builtins that are new, or whose parameters differ from those in TVM 0.27."""
