-- The bars over the transcript and the prompt.
local keys = require("sidekeep.ui.keys")
local status = require("sidekeep.status")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")

local M = {}

---@param state? sidekeep.State
---@param width integer
---@return string
function M.title(state, width)
  if not state then
    return window.bar({ " Sidekeep" })
  end
  local word, highlight = status.look(state.status)
  local usage = words.usage(state.usage)
  usage = usage == "" and " " or (" · %s "):format(usage)
  local room = math.max(1, width - vim.fn.strwidth(word .. usage) - 3)
  local title = text.gist(state.title == "" and "New session" or state.title, room)
  return window.bar({ " " .. title })
    .. "%<%="
    .. window.bar({ " " .. word, highlight }, { usage, "SidekeepDim" })
end

---Names only keys that work in the mode that the user is in.
---@param state? sidekeep.State
---@return string
local function hints(state)
  local is_busy = state and (state.status == "running" or state.status == "waiting")
  local verb = is_busy and "steer" or "send"
  if not vim.startswith(vim.fn.mode(), "i") then
    return window.bar(
      keys.hints({ "submit", verb }, is_busy and { "interrupt", "stop" } or { "help", "keys" })
    )
  end
  local then_what = state and state.status == "waiting" and " to answer" or " more keys"
  return window.bar(keys.hints({ "send", verb }))
    .. window.bar({ "  <Esc>", "SidekeepKey" }, { then_what, "SidekeepDim" })
end

---@param state? sidekeep.State
---@param attached sidekeep.Attachment[]
---@return string
function M.prompt(state, attached)
  local right = { " " .. words.facts(state and state.model, state and state.effort) .. " ", "SidekeepDim" }
  if #attached > 0 then
    right = { " + " .. table.concat(vim.tbl_map(words.attachment, attached), ", ") .. " ", "SidekeepAccent" }
  end
  local plan = { state and state.mode == "plan" and " plan" or "", "SidekeepWarning" }
  return " " .. hints(state) .. "%=" .. window.bar(plan) .. "%<" .. window.bar(right)
end

return M
