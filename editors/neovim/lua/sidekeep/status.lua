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

---@param count integer The other sessions that need the person.
---@return string?
function M.others(count)
  return count > 0 and ("%d %s you"):format(count, count == 1 and "needs" or "need") or nil
end

---@param session? sidekeep.Session
---@param others integer
---@return string
function M.summary(session, others)
  local state, tree = session and session.state, session and session.tree
  if not state then
    return M.others(others) or ""
  end
  local percent = state.window and state.window.percent
  return words.facts(
    M.look(state.status),
    M.others(others),
    tree and #tree.blocked > 0 and #tree.blocked .. " blocked",
    state.mode == "plan" and "plan",
    percent and percent .. "% of context",
    words.cost(state.usage)
  )
end

return M
