"""Relax, the language of TVM's graphs."""
