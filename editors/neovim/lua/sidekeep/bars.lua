-- The bars over the transcript and the prompt.
local draft = require("sidekeep.draft")
local inbox = require("sidekeep.inbox")
local keys = require("sidekeep.ui.keys")
local status = require("sidekeep.status")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")
local workspace = require("sidekeep.workspace")

local M = {}

---From this share on, the model's window is nearly full.
local NEARLY_FULL = 80
---A narrower bar has only the bare figure for the window, and no cost.
local WIDE = 60

---Neovim's own status lines would only show the names of our buffers, so they can be put to better use.
---@return boolean
function M.owns_status_lines()
  local default = vim.api.nvim_get_option_info2("statusline", {}).default
  return vim.o.laststatus ~= 3 and vim.go.statusline == default
end

---@param chunks sidekeep.Chunk[]
---@return string items, integer width
local function listed(chunks)
  local items, width = "", 0
  for index, chunk in ipairs(chunks) do
    local gap = index > 1 and " · " or ""
    items, width =
      items .. window.bar({ gap, "SidekeepDim" }, chunk), width + vim.fn.strwidth(gap .. chunk[1])
  end
  return items, width
end

---@param session? sidekeep.Session
---@param width integer
---@return string
function M.title(session, width)
  local state, right = session and session.state, {}
  local others = status.others(#inbox.others(session))
  right[#right + 1] = others and { others, "SidekeepWarning" }
  if state and not M.owns_status_lines() then
    local percent, cost = state.window and state.window.percent, width >= WIDE and words.cost(state.usage)
    local share = width >= WIDE and "% of context" or "% full"
    right[#right + 1] = (width >= WIDE or not others) and { status.look(state.status) } or nil
    right[#right + 1] = percent
      and { percent .. share, percent >= NEARLY_FULL and "SidekeepWarning" or "SidekeepDim" }
    right[#right + 1] = cost and { cost, "SidekeepDim" } or nil
  end
  local facts, used = listed(right)
  local name = inbox.latest and inbox.latest.project.name or vim.fs.basename(workspace.root)
  name = text.clip(name, math.max(8, math.floor((width - used) / 2)))
  local room = width - used - vim.fn.strwidth(name) - 6
  local title = state and state.title ~= "" and state.title or "New session"
  local left = room >= 4 and " › " .. text.clip(title, room) or ""
  return window.bar({ " " .. name, "SidekeepAccent" }, { left }) .. "%<%= " .. facts .. " "
end

---@param state? sidekeep.State
---@return string items For the transcript's status line, in its own colours.
function M.status_line(state)
  if not state then
    return " "
  end
  local percent = state.window and state.window.percent
  local share = percent and percent .. "%% of context" .. (percent >= NEARLY_FULL and "!" or "")
  return " %<" .. words.facts(status.look(state.status), share, words.cost(state.usage))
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
---@return string
function M.prompt(state)
  local attached = vim.tbl_map(words.attachment, draft.attachments)
  attached[#attached + 1] = #draft.comments > 0 and words.count(#draft.comments, "comment") or nil
  local right = { words.facts(state and state.model, state and state.effort) .. " ", "SidekeepDim" }
  if #attached > 0 then
    right = { "+ " .. table.concat(attached, ", ") .. " ", "SidekeepAccent" }
  end
  local plan = { state and state.mode == "plan" and " plan" or "", "SidekeepWarning" }
  -- The space stays when a narrow window cuts the start of what follows it.
  return " " .. hints(state) .. "%=" .. window.bar(plan) .. " %<" .. window.bar(right)
end

return M
