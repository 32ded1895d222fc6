-- Starts a Python server that complains of every line. It pushes, or is pulled, as the argument says.
local pulled = ... == "pull"
local buffer = vim.api.nvim_get_current_buf()

local function complaints()
  local found = {}
  for line = 0, vim.api.nvim_buf_line_count(buffer) - 1 do
    local position = { line = line, character = 0 }
    table.insert(
      found,
      { range = { start = position, ["end"] = position }, message = "no", source = "other" }
    )
  end
  return found
end

local function serve(client)
  local capabilities =
    { textDocumentSync = 1, diagnosticProvider = pulled and { identifier = "other" } or nil }
  return {
    request = function(method, _, reply)
      vim.schedule(function()
        reply(
          nil,
          method == "initialize" and { capabilities = capabilities }
            or { kind = "full", items = complaints() }
        )
      end)
      return true, 1
    end,
    notify = function(method)
      if not pulled and (method == "textDocument/didOpen" or method == "textDocument/didChange") then
        local report = { uri = vim.uri_from_bufnr(buffer), diagnostics = complaints() }
        vim.schedule_wrap(client.notification)("textDocument/publishDiagnostics", report)
      end
      return true
    end,
    is_closing = function() end,
    terminate = function() end,
  }
end

vim.lsp.start({ name = "other", cmd = serve })
