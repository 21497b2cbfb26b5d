-- Answers `sidekeep/diagnostics`: what the language servers say of a file that the agent has changed.
local buffers = require("sidekeep.buffers")
local lsp = require("sidekeep.lsp")

local M = {}

local PUSHED, PULLED = "textDocument/publishDiagnostics", "textDocument/diagnostic"
---Servers report in rounds, as a rule the syntax first, so a report is final only after this many milliseconds.
local QUIET = 250
local TICK = 20
---Many servers say nothing when a file stays clean. After this long, their silence is taken to mean that.
local SILENCE = 1800
---The buffers that stay loaded only for their diagnostics.
local MOST_HIDDEN = 50

---@class sidekeep.Checked
---@field settled? integer The `changedtick` whose diagnostics were last taken for current.
---@field reports table<integer, { tick: integer, time: integer }> The last report of each client.
---@field reopened table<integer, true> The clients for which a reload has closed and opened the file.

---@type table<integer, sidekeep.Checked>
local checked = {}
---The clients that have ever reported. Some servers, such as those for completion, never do.
---@type table<integer, true>
local reporters = {}
---@type table<function, true>
local listeners = setmetatable({}, { __mode = "k" })
---@type integer[]
local hidden = {}

---@param buffer integer
---@return sidekeep.Checked
local function record_of(buffer)
  checked[buffer] = checked[buffer] or { reports = {}, reopened = {} }
  return checked[buffer]
end

---@param buffer integer
---@return vim.lsp.Client[] servers Also those that are still starting.
local function servers_of(buffer)
  ---@diagnostic disable-next-line: invisible
  local clients = vim.lsp.get_clients({ bufnr = buffer, _uninitialized = true })
  return vim.tbl_filter(function(client)
    return client.name ~= "sidekeep"
  end, clients)
end

---@param client vim.lsp.Client
---@return boolean
local function is_busy(client)
  return not client.initialized or next(client.progress.pending) ~= nil
end

---Takes the buffer's diagnostics for current if it stays as it is, and its servers have nothing to do.
---@param buffer integer
local function settle_after_silence(buffer)
  local tick = vim.b[buffer].changedtick
  vim.defer_fn(function()
    local is_unchanged = vim.api.nvim_buf_is_loaded(buffer) and vim.b[buffer].changedtick == tick
    if is_unchanged and not vim.iter(servers_of(buffer)):any(is_busy) then
      record_of(buffer).settled = tick
    end
  end, SILENCE)
end

---@param report table The params of a push, or the result of a pull.
---@param context lsp.HandlerContext
local function take_report(report, context)
  local buffer = report.uri and vim.uri_to_bufnr(report.uri) or context.bufnr
  reporters[context.client_id] = true
  if not (buffer and vim.api.nvim_buf_is_loaded(buffer)) then
    return
  end
  local record, has_version = record_of(buffer), type(report.version) == "number"
  local is_old = has_version and report.version < (vim.lsp.util.buf_versions[buffer] or 0)
  -- Many servers answer the closing of a file with an empty list, which says nothing of its new text.
  local answers_closing = record.reopened[context.client_id] and report.uri and #report.diagnostics == 0
  record.reopened[context.client_id] = nil
  if not (is_old or answers_closing) then
    record.reports[context.client_id] = { tick = vim.b[buffer].changedtick, time = vim.uv.now() }
  end
end

---`DiagnosticChanged` does not say which server has spoken, nor of which version, so its handlers are wrapped.
---@param client? vim.lsp.Client
local function listen_to(client)
  if not client or client.name == "sidekeep" then
    return
  end
  for _, method in ipairs({ PUSHED, PULLED }) do
    local own = client.handlers[method]
    if not (own and listeners[own]) then
      client.handlers[method] = function(failure, report, context, ...)
        if type(report) == "table" then
          pcall(take_report, report, context)
        end
        return (own or vim.lsp.handlers[method])(failure, report, context, ...)
      end
      listeners[client.handlers[method]] = true
    end
  end
end

---Begins to note what the language servers report.
function M.watch()
  local group = vim.api.nvim_create_augroup("sidekeep.diagnostics", {})
  vim.api.nvim_create_autocmd("LspAttach", {
    group = group,
    callback = function(event)
      listen_to(vim.lsp.get_client_by_id(event.data.client_id))
    end,
  })
  vim.api.nvim_create_autocmd("BufReadPre", {
    group = group,
    callback = function(event)
      for _, client in ipairs(vim.lsp.get_clients({ bufnr = event.buf })) do
        record_of(event.buf).reopened[client.id] = true
      end
    end,
  })
  vim.api.nvim_create_autocmd({ "LspAttach", "BufWritePost", "InsertLeave" }, {
    group = group,
    callback = function(event)
      if buffers.is_file(event.buf) then
        settle_after_silence(event.buf)
      end
    end,
  })
  vim.api.nvim_create_autocmd("BufWipeout", {
    group = group,
    callback = function(event)
      checked[event.buf] = nil
    end,
  })
  vim.tbl_map(listen_to, vim.lsp.get_clients())
  for _, buffer in ipairs(vim.tbl_filter(buffers.is_file, vim.api.nvim_list_bufs())) do
    record_of(buffer).settled = vim.b[buffer].changedtick
  end
end

---Loads a buffer that nobody is to see. It has no swap file until somebody does.
---@param buffer integer
local function load_hidden(buffer)
  vim.bo[buffer].swapfile = false
  vim.cmd(("silent! call bufload(%d)"):format(buffer))
  vim.api.nvim_create_autocmd("BufEnter", {
    buffer = buffer,
    once = true,
    callback = function()
      pcall(vim.api.nvim_set_option_value, "swapfile", vim.go.swapfile, { buf = buffer })
    end,
  })
  table.insert(hidden, buffer)
  local oldest = #hidden > MOST_HIDDEN and table.remove(hidden, 1)
  if oldest and vim.api.nvim_buf_is_loaded(oldest) then
    local is_used = vim.bo[oldest].buflisted or vim.bo[oldest].modified or #vim.fn.win_findbuf(oldest) > 0
    return is_used or pcall(vim.api.nvim_buf_delete, oldest, {})
  end
end

---Neovim pulls diagnostics only for buffers in view. No save is announced, since some servers then build the project,
---which would run what the agent wrote outside its sandbox.
---@param client vim.lsp.Client
---@param buffer integer
local function prompt_server(client, buffer)
  local document = { uri = vim.uri_from_bufnr(buffer) }
  if lsp.call(client, "supports_method", PULLED) then
    lsp.call(client, "request", PULLED, { textDocument = document }, nil, buffer)
  end
end

---@param buffer integer
---@param since integer When the servers were last prompted.
---@return boolean
local function is_current(buffer, since)
  local record, servers, has_report = record_of(buffer), servers_of(buffer), false
  for _, client in ipairs(servers) do
    local report = record.reports[client.id]
    if is_busy(client) then
      return false
    elseif report and report.tick == vim.b[buffer].changedtick then
      has_report, since = true, math.max(since, report.time)
    elseif reporters[client.id] then
      return false
    end
  end
  return #servers == 0 or (has_report and vim.uv.now() - since >= QUIET)
end

---Neovim runs the handler of a server's request in a coroutine, so it can wait while the person types.
---@param milliseconds integer
local function sleep(milliseconds)
  local thread = coroutine.running()
  vim.defer_fn(function()
    coroutine.resume(thread)
  end, milliseconds)
  coroutine.yield()
end

---@param buffer integer
---@param deadline integer
local function wait_for_servers(buffer, deadline)
  if vim.api.nvim_buf_is_loaded(buffer) then
    buffers.reload(buffer)
  elseif vim.fn.filereadable(vim.api.nvim_buf_get_name(buffer)) == 1 then
    load_hidden(buffer)
    -- A server that finds its root folder first is started a moment later.
    sleep(TICK)
  end
  local prompted, since = {}, 0
  while vim.api.nvim_buf_is_loaded(buffer) and record_of(buffer).settled ~= vim.b[buffer].changedtick do
    for _, client in ipairs(servers_of(buffer)) do
      if client.initialized and not prompted[client.id] then
        prompted[client.id], since = true, vim.uv.now()
        prompt_server(client, buffer)
        settle_after_silence(buffer)
      end
    end
    if is_current(buffer, since) then
      record_of(buffer).settled = vim.b[buffer].changedtick
    elseif vim.uv.now() + TICK > deadline then
      return
    else
      sleep(TICK)
    end
  end
end

---@param buffer integer
---@param encoding string
---@return lsp.Diagnostic[]
local function listed(buffer, encoding)
  ---@param row integer
  ---@param column integer In bytes.
  ---@return lsp.Position
  local function position(row, column)
    local before = (vim.fn.getbufline(buffer, row + 1)[1] or (" "):rep(column)):sub(1, column)
    local units = vim.fn.strutf16len((before:gsub("%z", " ")), 1)
    return { line = row, character = encoding == "utf-8" and #before or units }
  end
  return vim.tbl_map(function(one)
    local finish = position(one.end_lnum or one.lnum, one.end_col or one.col)
    return {
      range = { start = position(one.lnum, one.col), ["end"] = finish },
      severity = one.severity,
      message = one.message,
      source = one.source,
      code = one.code,
    }
  end, vim.diagnostic.get(buffer))
end

---@param _ lsp.ResponseError?
---@param params { uri: string, waitMs: integer }
---@param context lsp.HandlerContext
---@return { diagnostics: lsp.Diagnostic[] }
function M.answer(_, params, context)
  local encoding = assert(vim.lsp.get_client_by_id(context.client_id)).offset_encoding
  local buffer = vim.uri_to_bufnr(params.uri)
  -- Only LuaJIT can suspend the handler, and no buffer can be loaded under the command-line window.
  if params.waitMs > 0 and package.loaded.jit and vim.fn.getcmdwintype() == "" then
    vim.uv.update_time()
    wait_for_servers(buffer, vim.uv.now() + params.waitMs)
  end
  return { diagnostics = vim.api.nvim_buf_is_valid(buffer) and listed(buffer, encoding) or {} }
end

return M
