-- A session's status at a glance.
local words = require("sidekeep.words")

local M = {}

local LOOKS = {
  idle = { "idle", "SidekeepDim" },
  running = { "working", "SidekeepAccent" },
  waiting = { "waiting for you", "SidekeepWarning" },
  interrupted = { "interrupted", "SidekeepWarning" },
}

---@param status string
---@return string word, string highlight
function M.look(status)
  local look = LOOKS[status] or LOOKS.running
  return look[1], look[2]
end

---@param state sidekeep.State
---@param tree? sidekeep.Tree
---@return string
function M.summary(state, tree)
  local blocked = tree and #tree.blocked > 0 and #tree.blocked .. " blocked"
  return words.facts(M.look(state.status), blocked, state.mode == "plan" and "plan", words.usage(state.usage))
end

return M
