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
  return unpack(LOOKS[status] or LOOKS.running)
end

---@param state sidekeep.State
---@return string
function M.summary(state)
  return words.facts(M.look(state.status), state.mode == "plan" and "plan", words.usage(state.usage))
end

return M
