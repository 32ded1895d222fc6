---@type vim.lsp.Config
return {
  cmd = { "ir-lsp", "--stdio" },
  filetypes = { "python", "mlir" },
  root_markers = { "pyproject.toml", ".git" },
}
