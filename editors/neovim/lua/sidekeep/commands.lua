-- `:Sidekeep`. It carries out the subcommands that concern Neovim's own windows and buffers, which work
-- with no process. Sidekeep's table has all the others.
local attachments = require("sidekeep.attachments")
local completion = require("sidekeep.completion")
local current = require("sidekeep.current")
local draft = require("sidekeep.draft")
local inbox = require("sidekeep.inbox")
local panel = require("sidekeep.panel")
local prompt = require("sidekeep.prompt")
local slash = require("sidekeep.slash")
require("sidekeep.news")

local M = {}

---@alias sidekeep.Command fun(argument?: string, range?: sidekeep.Range)

---@param delivery "steer"|"queue"
---@return sidekeep.Command
local function sender(delivery)
  return function(words, range)
    draft.attachments[#draft.attachments + 1] = range and attachments.quote(range)
    draft.changed()
    if range and not words then
      return panel.write()
    elseif not words then
      return prompt.submit(delivery)
    end
    panel.show()
    prompt.send(words, delivery, function(succeeded)
      if not succeeded then
        prompt.keep(words)
      end
    end)
  end
end

---@type table<string, sidekeep.Command>
local OWN = {
  toggle = panel.toggle,
  open = panel.write,
  close = panel.close,
  connect = function()
    current.connect(function() end)
  end,
  -- Sidekeep's own `next` passes over the current session, which it takes to be in view.
  next = function()
    current.connect(function()
      local own = inbox.entry_of(current.session)
      if own and own.needsYou and not panel.window() then
        return panel.read()
      end
      slash.run("/next")
    end)
  end,
  search = function(words)
    if not words then
      return slash.search()
    end
    slash.run("/search " .. words)
  end,
  send = sender("steer"),
  queue = sender("queue"),
  add = function(path, range)
    if path then
      return panel.attach(attachments.named((path:gsub("\\ ", " "))))
    end
    panel.attach(attachments.quote(range))
  end,
  diagnostics = function(_, range)
    panel.attach(attachments.diagnostics(range))
  end,
}

---Beside the panel only a change of directory by hand counts, so that 'autochdir' does not take it away.
local function settle_workspace()
  if not panel.window() then
    current.follow_directory()
  end
end

---@param command { args: string, range: integer, line1: integer, line2: integer }
function M.run(command)
  local range = command.range > 0 and { start = command.line1, ["end"] = command.line2 } or nil
  local name, argument = vim.trim(command.args):match("^(%S*)%s*(.*)$")
  name = name ~= "" and name or range and "add" or "toggle"
  settle_workspace()
  if OWN[name] then
    return OWN[name](argument ~= "" and argument or nil, range)
  end
  slash.run("/" .. vim.trim(command.args))
end

---@param typed string The command line up to the cursor.
---@return string[]
function M.complete(typed)
  local name, lead = typed:match("Si%a*%s+(%S+)%s+(.*)$")
  if name == "add" then
    return vim.fn.getcompletion(lead, "file")
  end
  settle_workspace()
  local offered = name and {} or vim.tbl_keys(OWN)
  for _, command in ipairs(completion.built_in()) do
    local names = { command.name, unpack(command.aliases or {}) }
    vim.list_extend(offered, not name and names or vim.list_contains(names, name) and command.values or {})
  end
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead or typed:match("%S*$"))
  end, name and offered or vim.fn.uniq(vim.fn.sort(offered)) --[[@as string[] ]])
end

return M
