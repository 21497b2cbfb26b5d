-- The keys of Sidekeep's own buffers. No other buffer gets any.
local Page = require("sidekeep.ui.page")
local config = require("sidekeep.config")
local line = require("sidekeep.ui.line")
local window = require("sidekeep.ui.window")

local M = {}

---In the order of the help: the default key, what it does, and its modes if not just Normal.
---@type { action: string, [1]: string, [2]: string, [3]: string[]? }[]
local KEYS = {
  { action = "send", "<C-s>", "Send, or steer the running turn", { "n", "i" } },
  { action = "submit", "<CR>", "Send, from Normal mode" },
  { action = "queue", "g<CR>", "Send, to run after this turn" },
  { action = "accept", "<Tab>", "Take the suggestion, or complete an @file or a /command", { "n", "i" } },
  { action = "dismiss", "<C-]>", "Dismiss the suggestion", { "n", "i" } },
  { action = "older", "<C-p>", "Recall an earlier prompt" },
  { action = "newer", "<C-n>", "Recall a later prompt" },
  { action = "detach", "gx", "Remove the last attachment" },
  { action = "open", "<CR>", "Open what is under the cursor" },
  { action = "toggle", "<Tab>", "Show or hide a step's details" },
  { action = "previous", "[[", "Go to the previous" },
  { action = "next", "]]", "Go to the next" },
  { action = "write", "i", "Write a prompt" },
  { action = "approve", "gy", "Approve once" },
  { action = "always", "gY", "Approve, and do not ask again" },
  { action = "deny", "gn", "Deny" },
  { action = "answer", "ga", "Answer any question, from a list or in words" },
  { action = "interrupt", "<C-c>", "Interrupt the turn" },
  { action = "handover", "gh", "Copy the handover" },
  { action = "succeed", "gs", "Start a successor" },
  { action = "fork", "gF", "Fork from here" },
  { action = "revert", "gR", "Revert from here" },
  { action = "help", "g?", "Show these keys" },
  { action = "close", "q", "Close" },
}

local ACTIONS = {}
for _, key in ipairs(KEYS) do
  ACTIONS[key.action] = key
end

---@param action string
---@return string? key Absent if the user has switched it off.
function M.of(action)
  local chosen = config.options.keys[action]
  return chosen == nil and ACTIONS[action][1] or chosen or nil
end

---@param ... { [1]: string, [2]: string } Actions, and a word or two for each.
---@return sidekeep.Chunk ...
function M.hints(...)
  local chunks = {}
  for _, hint in ipairs({ ... }) do
    local key = M.of(hint[1])
    if key then
      table.insert(chunks, { (#chunks > 0 and "  " or "") .. key, "SidekeepKey" })
      table.insert(chunks, { " " .. hint[2], "SidekeepDim" })
    end
  end
  return unpack(chunks)
end

---@param actions table<string, function>
local function show(actions)
  local lines = {}
  for _, key in ipairs(KEYS) do
    local action = key.action
    if actions[action] and M.of(action) then
      table.insert(lines, line.new({ ("%-7s "):format(M.of(action)), "SidekeepKey" }, { key[2] }))
    end
  end
  vim.list_extend(lines, { line.new(), line.dim(":help sidekeep has the commands.") })
  local page = Page.new("keys", "sidekeep-keys")
  page:set(lines)
  window.float(page.buffer, "Keys", { width = 66, height = #lines })
  M.bind(page.buffer, { help = vim.cmd.close })
end

---Every buffer gets `help` and `close`.
---@param buffer integer
---@param actions table<string, function>
function M.bind(buffer, actions)
  actions.close = actions.close or function()
    window.close(vim.api.nvim_get_current_win())
  end
  actions.help = actions.help or function()
    show(actions)
  end
  for action, run in pairs(actions) do
    local key = M.of(action)
    if key then
      vim.keymap.set(ACTIONS[action][3] or "n", key, function()
        run()
      end, { buffer = buffer, nowait = true, desc = ACTIONS[action][2] })
    end
  end
end

return M
