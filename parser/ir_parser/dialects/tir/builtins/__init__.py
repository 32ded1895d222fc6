"""The rules of the `T` and `Tx` builtins, one family to a file."""
