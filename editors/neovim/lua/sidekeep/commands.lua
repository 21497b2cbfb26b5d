-- `:Sidekeep` and its subcommands.
local attachments = require("sidekeep.attachments")
local choose = require("sidekeep.choose")
local current = require("sidekeep.current")
local history = require("sidekeep.history")
local panel = require("sidekeep.panel")
local prompt = require("sidekeep.prompt")
local say = require("sidekeep.say")
local turn = require("sidekeep.turn")
local workspace = require("sidekeep.workspace")
require("sidekeep.news")

local M = {}

---@alias sidekeep.Command fun(argument?: string, range?: sidekeep.Range)

---@param attachment? sidekeep.Attachment
local function attach(attachment)
  if attachment then
    table.insert(prompt.attached, attachment)
    panel.write()
    panel.redraw()
  end
end

---@param delivery "steer"|"queue"
---@return sidekeep.Command
local function sender(delivery)
  return function(words, range)
    prompt.attached[#prompt.attached + 1] = range and attachments.quote(range)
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

---Nobody answers a question that they cannot see.
---@param decision "once"|"always"|"deny"
---@param reason? string
local function answer(decision, reason)
  if panel.window() then
    turn.answer(decision, reason)
  else
    panel.show()
    say.info("Read the question, then answer again.")
  end
end

---@param go fun(sequence?: integer)
---@return sidekeep.Command
local function at_event(go)
  return function(number)
    if number and not number:match("^%d+$") then
      return say.error("Give an event's number, or nothing to pick from a list.")
    end
    go(tonumber(number) --[[@as integer?]])
  end
end

---@param method string
---@return sidekeep.Command
local function shown(method)
  return function()
    panel.show()
    current.call(method)
  end
end

---@type table<string, sidekeep.Command>
local COMMANDS = {
  toggle = panel.toggle,
  open = panel.write,
  close = panel.close,
  connect = function()
    current.connect(function() end)
  end,
  send = sender("steer"),
  queue = sender("queue"),
  add = function(path, range)
    if not path then
      return attach(attachments.quote(range))
    end
    local file = attachments.file(workspace.relative(vim.fn.fnamemodify(path:gsub("\\ ", " "), ":p")))
    if not file then
      return say.error("There is no file " .. path)
    end
    attach(file)
  end,
  diagnostics = function(_, range)
    attach(attachments.diagnostics(range))
  end,
  interrupt = turn.interrupt,
  resume = shown("resume"),
  compact = shown("compact"),
  stop = choose.command_to_stop,
  approve = function(how)
    answer(how == "always" and "always" or "once")
  end,
  deny = function(reason)
    answer("deny", reason)
  end,
  recap = shown("generateAssist"),
  accept = function()
    panel.write()
    prompt.accept()
  end,
  dismiss = prompt.dismiss,
  new = function()
    current.switch(nil)
    panel.write()
  end,
  sessions = choose.session,
  rename = choose.title,
  archive = function()
    current.call("archiveSession", {}, function()
      current.switch(nil)
    end)
  end,
  model = choose.model,
  effort = choose.effort,
  mode = choose.mode,
  diff = function(scope)
    require("sidekeep.review").open(scope)
  end,
  checkpoint = history.checkpoint,
  checkpoints = history.checkpoints,
  fork = at_event(history.fork),
  revert = at_event(history.revert),
  events = function(grep)
    require("sidekeep.events").open(grep)
  end,
  tree = function()
    require("sidekeep.tree").open()
  end,
}

---The subcommands that take one of a few words.
local CHOICES =
  { approve = { "always" }, diff = { "turn" }, effort = choose.EFFORTS, mode = { "normal", "plan" } }

---@param command { args: string, range: integer, line1: integer, line2: integer }
function M.run(command)
  local range = command.range > 0 and { start = command.line1, ["end"] = command.line2 } or nil
  local name, argument = vim.trim(command.args):match("^(%S*)%s*(.*)$")
  name = name ~= "" and name or range and "add" or "toggle"
  if not COMMANDS[name] then
    return say.error(("There is no subcommand `%s`. To send a prompt, use :Sidekeep send."):format(name))
  elseif CHOICES[name] and argument ~= "" and not vim.list_contains(CHOICES[name], argument) then
    return say.error(("`%s` takes %s, or nothing."):format(name, table.concat(CHOICES[name], ", ")))
  end
  if not panel.is_open() then
    current.follow_directory()
  end
  COMMANDS[name](argument ~= "" and argument or nil, range)
end

---@param typed string The command line up to the cursor.
---@return string[]
function M.complete(typed)
  local name, lead = typed:match("Si%a*%s+(%S+)%s+(.*)$")
  if name == "add" then
    return vim.fn.getcompletion(lead, "file")
  end
  local offered = name == "model" and choose.known_models or name and (CHOICES[name] or {})
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead or typed:match("%S*$"))
  end, offered or vim.fn.sort(vim.tbl_keys(COMMANDS)))
end

return M
