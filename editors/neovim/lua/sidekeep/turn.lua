-- What a person does to the open turn: answer it, or end it.
local current = require("sidekeep.current")
local front = require("sidekeep.front")
local say = require("sidekeep.say")

local M = {}

---The question that the transcript last drew. No other is ever answered.
---@type { sessionId: string, approvalId: string }?
M.shown = nil

---@param decision "once"|"always"|"deny"
---@param reason? string
function M.answer(decision, reason)
  if not M.shown then
    return say.info("Nothing is waiting for your approval.")
  end
  front.call("approve", vim.tbl_extend("error", M.shown, { decision = decision, reason = reason }))
end

function M.interrupt()
  current.call("interrupt")
end

---@return table<string, function> actions For the panel's buffers.
function M.actions()
  local actions = { interrupt = M.interrupt }
  for action, decision in pairs({ approve = "once", always = "always", deny = "deny" }) do
    actions[action] = function()
      M.answer(decision)
    end
  end
  return actions
end

return M
