-- Object paths, by which TVM's errors name a place.
local M = {}

local TIMEOUT_MILLISECONDS = 20000

local function warn(message)
  vim.notify("ir-lsp: " .. message, vim.log.levels.WARN)
end

local function ask(client, method, params)
  local response = client:request_sync(method, params, TIMEOUT_MILLISECONDS, 0)
  return response and response.result
end

--- Returns the answer, and the client that gave it.
local function ask_at_cursor(method, params)
  local client = vim.lsp.get_clients({ name = "ir-lsp", bufnr = 0 })[1]
  if client then
    local cursor = vim.lsp.util.make_position_params(0, client.offset_encoding)
    return ask(client, method, vim.tbl_extend("error", cursor, params)), client
  end
end

--- A terminal breaks a long line into several, of which all but the last fill the window.
local function current_line()
  local first, last = vim.fn.line("."), vim.fn.line(".")
  local width = vim.fn.winwidth(0) - vim.fn.getwininfo(vim.fn.win_getid())[1].textoff
  local function runs_on(line)
    return vim.bo.buftype == "terminal" and vim.fn.strdisplaywidth(vim.fn.getline(line)) >= width
  end
  while runs_on(first - 1) do
    first = first - 1
  end
  while runs_on(last) do
    last = last + 1
  end
  return table.concat(vim.fn.getline(first, last))
end

local function show(place)
  vim.lsp.util.show_document(place.location, place.encoding, { reuse_win = true })
end

local function describe(place)
  local file = vim.fn.fnamemodify(vim.uri_to_fname(place.location.uri), ":~:.")
  return ("%s:%d: %s"):format(file, place.location.range.start.line + 1, place.name)
end

local function places_in_any_script(text)
  local places = {}
  for _, client in ipairs(vim.lsp.get_clients({ name = "ir-lsp" })) do
    for _, symbol in ipairs(ask(client, "workspace/symbol", { query = text }) or {}) do
      table.insert(
        places,
        { location = symbol.location, name = symbol.containerName, encoding = client.offset_encoding }
      )
    end
  end
  return places
end

--- Follows the path in `text`, or on the current line: in the script under the cursor, else in any open one.
function M.go_to(text)
  text = text ~= "" and text:gsub("^%.", "<root>.") or current_line()
  if not text:find("<root>", 1, true) then
    return warn("an object path starts with <root>")
  end
  local found, client = ask_at_cursor("irLsp/locatePath", { path = text })
  if found and found.exact then
    return show({
      location = { uri = vim.uri_from_bufnr(0), range = found.range },
      encoding = client.offset_encoding,
    })
  end
  local places = places_in_any_script(text)
  if #places == 0 then
    warn("no open file has a script with this path")
  elseif #places == 1 then
    show(places[1])
    vim.notify(places[1].name) -- It says so if the path leads further than the source does.
  else
    vim.ui.select(places, { prompt = "Script", format_item = describe }, function(place)
      return place and show(place)
    end)
  end
end

--- Yanks the path under the cursor into `register`, or where a yank would go.
function M.copy(register)
  local found = ask_at_cursor("irLsp/pathAt", {})
  if not found then
    return warn("there is no object path here")
  end
  vim.fn.setreg(register ~= "" and register or vim.v.register, found.path)
  vim.notify(found.path)
end

return M
