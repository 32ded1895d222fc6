-- Compiles with the user's own compiler, and opens what it made beside the source.
local M = {}

M.SHOWN = { "source", "ir", "passes", "diff", "resources", "layouts", "log" }

local pending = {}

local function notify(message, is_fine)
  vim.notify("ir-lsp: " .. message, is_fine and vim.log.levels.INFO or vim.log.levels.WARN)
end

--- Opens a text in a new window at the right, in a buffer that belongs to no file and cannot be edited.
local function open(name, language, text)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, vim.split(text, "\n"))
  vim.api.nvim_buf_set_name(buffer, ("ir-lsp://%d/%s"):format(buffer, name))
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden, vim.bo[buffer].filetype = false, "wipe", language
  local window = vim.api.nvim_open_win(buffer, false, { split = "right", win = -1 })
  vim.w[window].ir_lsp_output, vim.wo[window].wrap = true, false
  return window
end

local function close_earlier()
  for _, window in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    if vim.w[window].ir_lsp_output and vim.api.nvim_buf_get_name(vim.fn.winbufnr(window)):find("^ir%-lsp://") then
      pcall(vim.api.nvim_win_close, window, true) -- The last window cannot be closed.
    end
  end
end

local function show_change(change)
  if change then
    close_earlier()
    for _, side in ipairs({ "before", "after" }) do
      vim.api.nvim_win_call(open(side .. " " .. change.name, "python", change[side]), vim.cmd.diffthis)
    end
  end
end

local function present(result)
  notify(result.message, result.accepted == true)
  if #result.changes == 1 then
    show_change(result.changes[1])
  elseif #result.changes > 1 then
    local function name(change)
      return change.name
    end
    vim.ui.select(result.changes, { prompt = "Pass", format_item = name }, show_change)
  elseif type(result.output) == "table" then
    close_earlier()
    open(result.output.name, result.output.language, result.output.text)
  end
end

--- Sends `irLsp/compile`, and shows the answer when it comes.
function M.request(client, params, buffer)
  local _, id
  _, id = client:request("irLsp/compile", params, function(failure, result)
    pending[id] = nil
    if result then
      present(result)
    else
      notify(failure and failure.message or "the cursor is not in a script, or on a schedule's step")
    end
  end, buffer)
  if id then
    pending[id] = client
  end
end

--- Compiles the script, or takes the schedule's step, under the cursor.
function M.at_cursor(show)
  local client = vim.lsp.get_clients({ name = "ir-lsp", bufnr = 0 })[1]
  if not client then
    return notify("the server is not attached to this buffer")
  end
  local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
  M.request(client, vim.tbl_extend("error", params, { show = show ~= "" and show or nil }), 0)
end

function M.cancel()
  for id, client in pairs(pending) do
    client:cancel_request(id)
  end
  pending = {}
end

return M
