"""How TileLang reads Python's syntax: decorators, functions, statements and operators."""
