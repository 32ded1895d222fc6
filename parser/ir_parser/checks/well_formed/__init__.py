"""The checks that TVM itself makes on a finished function."""
