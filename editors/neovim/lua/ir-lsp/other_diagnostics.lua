-- Hides other servers' diagnostics inside scripts, where Python's rules do not hold.
-- Their reports are filtered on arrival and kept, to be filtered again when the scripts move.
local M = {}

-- The field of each kind of report that lists the diagnostics.
local LISTS = { ["textDocument/publishDiagnostics"] = "diagnostics", ["textDocument/diagnostic"] = "items" }

---@type table<integer, { scripts: lsp.Range[], reports: table<integer, table<string, function>> }>
local buffers = {}
local filtered_clients = {}

local function is_in_script(state, diagnostic)
  local line = diagnostic.range.start.line
  return vim.iter(state.scripts):any(function(script)
    return script.start.line <= line and line <= script["end"].line
  end)
end

local function filtering(handler, list)
  return function(err, report, context)
    local buffer = context.bufnr or (report and vim.uri_to_bufnr(report.uri))
    local state = buffers[buffer]
    if not (state and report and report[list]) then
      return handler(err, report, context)
    end
    local function deliver()
      local kept = vim.tbl_filter(function(diagnostic)
        return not is_in_script(state, diagnostic)
      end, report[list])
      handler(err, vim.tbl_extend("force", report, { [list] = kept }), context)
    end
    -- A server may push, and be pulled under several identifiers.
    local channel = list .. (context.params and context.params.identifier or "")
    state.reports[context.client_id] = state.reports[context.client_id] or {}
    state.reports[context.client_id][channel] = deliver
    deliver()
  end
end

local function filter_reports(client)
  local handlers = {}
  for method, list in pairs(LISTS) do
    handlers[method] = filtering(client.handlers[method] or vim.lsp.handlers[method], list)
  end
  client.handlers = vim.tbl_extend("force", client.handlers, handlers)
end

local function set_scripts(buffer, scripts)
  local state = buffers[buffer]
  if state and not vim.deep_equal(state.scripts, scripts) then
    state.scripts = scripts
    for _, channels in pairs(state.reports) do
      for _, deliver in pairs(channels) do
        deliver()
      end
    end
  end
end

local function ask_for_scripts(client, buffer)
  local params = { textDocument = vim.lsp.util.make_text_document_params(buffer) }
  client:request("irLsp/documentInfo", params, function(_, info)
    set_scripts(buffer, info and info.scripts or {})
  end, buffer)
end

local function on(event, callback)
  local group = vim.api.nvim_create_augroup("ir-lsp." .. event, {})
  vim.api.nvim_create_autocmd(event, {
    group = group,
    callback = function(details)
      callback(details.buf, details.data and vim.lsp.get_client_by_id(details.data.client_id), details.data)
    end,
  })
end

on("LspNotify", function(_, client, message)
  if client and client.name == "ir-lsp" and message.method == "textDocument/didChange" then
    local buffer = vim.uri_to_bufnr(message.params.textDocument.uri)
    return buffers[buffer] and ask_for_scripts(client, buffer)
  end
end)

on("LspDetach", function(buffer, client, data)
  if buffers[buffer] then
    buffers[buffer].reports[data.client_id] = nil
    return client and client.name == "ir-lsp" and set_scripts(buffer, {})
  end
end)

on("BufWipeout", function(buffer)
  buffers[buffer] = nil
end)

--- Takes note of any client that has attached to a Python buffer.
function M.attach(client, buffer)
  buffers[buffer] = buffers[buffer] or { scripts = {}, reports = {} }
  if client.name == "ir-lsp" then
    ask_for_scripts(client, buffer)
  elseif not filtered_clients[client.id] then
    filtered_clients[client.id] = true
    filter_reports(client)
  end
end

return M
