"""The Python around a script: schedules, look-ups of functions by name, and calls of built modules."""
