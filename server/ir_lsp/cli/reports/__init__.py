"""The output formats of `--format`."""
