"""How Python's statements and expressions act while a kernel is traced."""
