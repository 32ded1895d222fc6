"""The `ir-lsp` command."""
