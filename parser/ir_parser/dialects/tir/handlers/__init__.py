"""How TIR reads Python's syntax: decorators, functions, statements and operators."""
