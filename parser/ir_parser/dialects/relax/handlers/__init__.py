"""How Relax reads Python's syntax: functions, statements and operators."""
