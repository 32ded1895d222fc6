"""The subcommands of `ir-lsp`."""
