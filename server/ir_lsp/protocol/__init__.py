"""The Language Server Protocol: synchronisation, scheduling and conversion."""
