"""A static parser for TVMScript."""
