"""The languages that register their rules with the core parser."""
