"""The core parser: variable table, dispatch, builtin registry, macros and host Python."""
