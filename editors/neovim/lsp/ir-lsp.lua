---@type vim.lsp.Config
return {
  cmd = { "ir-lsp", "--stdio" },
  filetypes = { "python", "mlir" },
  root_markers = { "pyproject.toml", ".git" },
  commands = {
    ["ir-lsp.compile"] = function(command, context)
      local client = vim.lsp.get_client_by_id(context.client_id)
      require("ir-lsp.compile").request(client, command.arguments[1], context.bufnr)
    end,
  },
}
