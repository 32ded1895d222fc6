-- Edit a script as a user would, and print what Neovim then shows as JSON.
-- Arguments: the user's configuration, and the script.
dofile(arg[1])
vim.cmd("filetype on")
vim.cmd.edit(vim.fn.fnameescape(arg[2]))
local buffer = vim.api.nvim_get_current_buf()

local function wait(what, condition)
  assert(vim.wait(60000, condition, 10), "gave up waiting for " .. what)
end

local function diagnostics_once(code)
  wait(code or "no diagnostics", function()
    return (vim.diagnostic.get(buffer)[1] or {}).code == code
  end)
  return vim.tbl_map(function(found)
    local text = vim.api.nvim_buf_get_text(buffer, found.lnum, found.col, found.end_lnum, found.end_col, {})
    return { code = found.code, severity = vim.diagnostic.severity[found.severity], text = text[1] }
  end, vim.diagnostic.get(buffer))
end

local function replace(old, new)
  local line, column = unpack(vim.fn.searchpos("\\V" .. old))
  vim.api.nvim_buf_set_text(buffer, line - 1, column - 1, line - 1, column - 1 + #old, { new })
end

local seen = { opened = diagnostics_once("undefined-name") }
replace("missing", "A[i]")
seen.edited = diagnostics_once("index-count")
replace("A[i]", "0.0")
seen.mended = diagnostics_once(nil)

vim.fn.search("\\VA[i, j]")
vim.lsp.buf.hover()
wait("the hover", function()
  return vim.b[buffer].lsp_floating_preview ~= nil
end)
local popup = vim.api.nvim_win_get_buf(vim.b[buffer].lsp_floating_preview)
seen.hover = table.concat(vim.api.nvim_buf_get_lines(popup, 0, -1, true), "\n")

local line = vim.fn.line(".")
vim.lsp.buf.definition()
wait("the jump", function()
  return vim.fn.line(".") ~= line
end)
seen.definition = vim.api.nvim_get_current_line():sub(vim.fn.col("."))

seen.messages = vim.fn.execute("messages")
io.stdout:write(vim.json.encode(seen))
