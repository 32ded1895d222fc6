"""The builtins of Relax other than its tensor operators: annotations, literals and calls."""
