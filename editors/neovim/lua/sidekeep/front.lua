-- Runs `sidekeep lsp` for the workspace, and carries requests and notifications.
local buffers = require("sidekeep.buffers")
local config = require("sidekeep.config")
local diagnostics = require("sidekeep.diagnostics")
local lsp = require("sidekeep.lsp")
local say = require("sidekeep.say")
local workspace = require("sidekeep.workspace")

local M = {}

M.HOW_TO_INSTALL = "Install it from a release or from source, as `:help sidekeep-install` says, "
  .. 'or name it with require("sidekeep").setup({ path = "…" }).'

---@alias sidekeep.Answer fun(refusal?: sidekeep.Refusal, result: any)

---@class sidekeep.Front
---@field id? integer
---@field client? vim.lsp.Client Once it is initialized.
---@field early fun()[] Requests that wait for that.
---@field unanswered table<sidekeep.Answer, true>

---@type sidekeep.Front?
local running

local NOTIFICATIONS =
  { "items", "delta", "output", "assist", "treeChanged", "notice", "stopping", "inbox", "reviewChanged" }

---@type fun(name: string, params: table)[]
local listeners = {}

---@param hear fun(name: string, params: table) Gets notifications by their short names, `started`, and `exit` with a `message`.
function M.listen(hear)
  table.insert(listeners, hear)
end

---@param name string
---@param params table
local function tell(name, params)
  for _, hear in ipairs(listeners) do
    hear(name, params)
  end
end

---Newer releases of Neovim decode null as `vim.NIL`, which is truthy.
---@param value any
---@return any
local function without_nulls(value)
  if type(value) == "table" then
    for key, inner in pairs(value) do
      value[key] = without_nulls(inner)
    end
  elseif value == vim.NIL then
    return nil
  end
  return value
end

---@param front sidekeep.Front
---@param message string
local function refuse_unanswered(front, message)
  local unanswered = front.unanswered
  front.unanswered = {}
  for answer in pairs(unanswered) do
    answer({ message = message })
  end
end

---@param front sidekeep.Front
---@param code integer
local function exited(front, code)
  if running ~= front or vim.v.exiting ~= vim.NIL then
    return
  end
  running = nil
  local message = ("`%s lsp` ended (status %d). :Sidekeep open connects again; :checkhealth sidekeep may say why."):format(
    config.options.path,
    code
  )
  refuse_unanswered(front, message)
  tell("exit", { message = message })
end

---@return sidekeep.Front?, string? problem
local function start()
  local program = vim.fn.exepath(vim.fs.normalize(config.options.path))
  if program == "" then
    return nil, ("The program `%s` was not found. %s"):format(config.options.path, M.HOW_TO_INSTALL)
  end
  ---@type sidekeep.Front
  local front = { early = {}, unanswered = {} }
  local handlers =
    { ["workspace/applyEdit"] = buffers.apply_edit, ["sidekeep/diagnostics"] = diagnostics.answer }
  for _, name in ipairs(NOTIFICATIONS) do
    handlers["sidekeep/" .. name] = function(_, params)
      if running == front then
        tell(name, without_nulls(params))
      end
    end
  end
  ---@type vim.lsp.ClientConfig
  local settings = {
    name = "sidekeep",
    cmd = { program, "lsp", "--stdio" },
    root_dir = workspace.root,
    init_options = { standardUi = false, diagnostics = true },
    -- Neovim 0.12's incremental changes are a line out once a buffer has been emptied.
    flags = { allow_incremental_sync = false },
    handlers = handlers,
    on_init = vim.schedule_wrap(function(client)
      if running == front then
        front.client = client
        buffers.share_with(client.id)
        diagnostics.watch()
        for _, send in ipairs(front.early) do
          send()
        end
      end
    end),
    on_exit = vim.schedule_wrap(function(code, signal)
      exited(front, signal > 0 and 128 + signal or code)
    end),
  }
  ---@diagnostic disable-next-line: deprecated
  local launch = lsp.has_methods and vim.lsp.start or vim.lsp.start_client
  front.id = launch(settings, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
  if not front.id then
    return nil, ("`%s` could not be started; see :checkhealth sidekeep."):format(program)
  end
  return front
end

---Starts the front if none runs.
---@param method string Without its prefix.
---@param params table
---@param answer sidekeep.Answer
function M.request(method, params, answer)
  local problem
  if not running then
    running, problem = start()
    if running then
      tell("started", {})
    end
  end
  local front = running
  if not front then
    return answer({ message = problem or "" })
  end
  ---@type sidekeep.Answer
  local function settle(refusal, result)
    answer(refusal, without_nulls(result))
  end
  front.unanswered[settle] = true
  local function send()
    local sent = next(params) and params or vim.empty_dict()
    lsp.call(assert(front.client), "request", "sidekeep/" .. method, sent, function(refusal, result)
      if front.unanswered[settle] then
        front.unanswered[settle] = nil
        settle(refusal, result)
      end
    end)
  end
  if front.client then
    send()
  else
    table.insert(front.early, send)
  end
end

---A request whose refusal is shown to the user.
---@param method string
---@param params table
---@param done? fun(result: any)
function M.call(method, params, done)
  M.request(method, params, function(refusal, result)
    if refusal then
      say.error(refusal.message)
    elseif done then
      done(result)
    end
  end)
end

---@return boolean
function M.is_running()
  return running ~= nil
end

---The service and its turns go on.
function M.stop()
  local front = running
  running = nil
  if front then
    refuse_unanswered(front, "The workspace has changed.")
    local client = vim.lsp.get_client_by_id(front.id)
    if client then
      client.rpc.terminate()
    end
  end
end

return M
