vim.api.nvim_create_user_command("IrLspGoToPath", function(command)
  require("ir-lsp.paths").go_to(command.args)
end, { nargs = "?", desc = "Go to an object path: the one given, or the one on this line" })

vim.api.nvim_create_user_command("IrLspCopyPath", function(command)
  require("ir-lsp.paths").copy(command.reg)
end, { register = true, desc = "Yank the object path of the node under the cursor" })

vim.api.nvim_create_user_command("IrLspCompile", function(command)
  require("ir-lsp.compile").at_cursor(command.args)
end, {
  nargs = "?",
  complete = function()
    return require("ir-lsp.compile").SHOWN
  end,
  desc = "Compile the script under the cursor with your own compiler, and show a result",
})

vim.api.nvim_create_user_command("IrLspCancel", function()
  require("ir-lsp.compile").cancel()
end, { desc = "Stop compiling" })

vim.api.nvim_set_hl(0, "@lsp.typemod.enumMember.reduction", { link = "Special", default = true })

vim.api.nvim_create_autocmd("LspAttach", {
  group = vim.api.nvim_create_augroup("ir-lsp", {}),
  callback = function(event)
    local wanted = vim.g.ir_lsp_hide_other_diagnostics
    if wanted and wanted ~= 0 and vim.bo[event.buf].filetype == "python" then
      require("ir-lsp.other_diagnostics").attach(vim.lsp.get_client_by_id(event.data.client_id), event.buf)
    end
  end,
})
