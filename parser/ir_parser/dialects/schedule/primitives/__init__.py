"""The primitives, by family. Importing a module adds its rows to the table in `step.py`."""
