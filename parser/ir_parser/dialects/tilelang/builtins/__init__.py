"""The builtins that have rules of their own. The rest are typed by the catalog."""
