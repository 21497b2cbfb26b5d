-- The keys of Sidekeep's own buffers. A file gets some only while it is being reviewed.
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
  { action = "detach", "gx", "Remove the last attachment or comment" },
  { action = "open", "<CR>", "Open what is under the cursor" },
  { action = "toggle", "<Tab>", "Show or hide a step's details" },
  { action = "previous", "[[", "Go to the previous" },
  { action = "next", "]]", "Go to the next" },
  { action = "write", "i", "Write a prompt" },
  { action = "approve", "gy", "Approve once" },
  { action = "always", "gY", "Approve, and do not ask again" },
  { action = "allow_edits", "gE", "Allow all edits in this session" },
  { action = "deny", "gn", "Deny" },
  { action = "answer", "ga", "Answer any question, from a list or in words" },
  { action = "interrupt", "<C-c>", "Interrupt the turn" },
  { action = "inbox", "gi", "Go to the next session that needs you" },
  { action = "review", "gd", "Review the agent's changes" },
  { action = "next_change", "]c", "Go to the next change" },
  { action = "previous_change", "[c", "Go to the previous change" },
  { action = "keep", "dp", "Keep the change; in the list, the file" },
  { action = "reject", "do", "Reject the change; in the list, the file" },
  { action = "keep_file", "dP", "Keep the whole file" },
  { action = "reject_file", "dO", "Reject the whole file" },
  { action = "keep_all", "dA", "Keep all that is left" },
  { action = "reject_all", "dX", "Reject all that is left" },
  { action = "comment", "dc", "Comment on the change" },
  { action = "send_comments", "dS", "Send the comments as one prompt" },
  { action = "leave", "dq", "Leave the review" },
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

---@param buffer integer
---@param actions table<string, function> `help` is added.
local function map(buffer, actions)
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

---Every buffer of ours gets `help` and `close`.
---@param buffer integer
---@param actions table<string, function>
function M.bind(buffer, actions)
  actions.close = actions.close or function()
    window.close(vim.api.nvim_get_current_win())
  end
  map(buffer, actions)
end

---Maps keys of Normal mode in a buffer of the person's.
---@param buffer integer
---@param actions table<string, function>
---@return fun() unbind It brings back the buffer's own mappings.
function M.lend(buffer, actions)
  local lent, before = vim.tbl_extend("error", actions, {}), {}
  vim.api.nvim_buf_call(buffer, function()
    for _, action in ipairs({ "help", unpack(vim.tbl_keys(lent)) }) do
      local key = M.of(action)
      if key then
        before[key] = vim.fn.maparg(key, "n", false, true)
      end
    end
  end)
  map(buffer, lent)
  return function()
    for key, mapping in pairs(vim.api.nvim_buf_is_valid(buffer) and before or {}) do
      pcall(vim.keymap.del, "n", key, { buffer = buffer })
      if mapping.buffer == 1 then
        vim.api.nvim_buf_call(buffer, function()
          vim.fn.mapset(mapping)
        end)
      end
    end
  end
end

return M
