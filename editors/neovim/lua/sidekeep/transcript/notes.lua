-- What the transcript says of events that are neither speech nor tool calls.
local line = require("sidekeep.ui.line")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

M.NODE_HIGHLIGHTS = {
  running = "SidekeepAccent",
  done = "SidekeepOk",
  failed = "SidekeepError",
  blocked = "SidekeepWarning",
  held = "SidekeepWarning",
}

---@param heading string
---@param highlight? string
---@param detail? string
---@return sidekeep.Line[]
local function note(heading, highlight, detail)
  local lines = { line.new({ heading, highlight or "SidekeepDim" }) }
  return vim.list_extend(lines, line.beside({ "  │ ", "SidekeepDim" }, detail or ""))
end

---@param report sidekeep.Report
---@return string
function M.report(report)
  return table.concat({ report.summary, unpack(report.blockers or {}) }, "\n")
end

---By event type, or for a `SessionEvent` by state.
---@type table<string, fun(payload: table<string, any>, took?: integer): sidekeep.Line[]?>
local NOTES = {
  turn_ended = function(ending, took)
    if ending.outcome == "succeeded" then
      return note("✓ Done" .. (took and " in " .. words.duration(took) or ""))
    elseif ending.outcome == "failed" then
      return note("✗ Failed", "SidekeepError", ending.message)
    end
    return note("■ Interrupted", "SidekeepWarning", ending.reason ~= "user" and ending.message or nil)
  end,
  paused = function(pause)
    return note("■ Paused", "SidekeepWarning", pause.message)
  end,
  model_chosen = function(choice)
    return note("○ The model is now " .. choice.model)
  end,
  effort_chosen = function(choice)
    return note("○ The effort is now " .. (choice.effort or "the default"))
  end,
  mode_chosen = function(choice)
    return note(choice.mode == "plan" and "○ Plan mode: the agent changes nothing" or "○ Normal mode")
  end,
  background_ended = function(ending)
    return note("○ A background command ended", nil, ending.message)
  end,
  forked = function(fork)
    return note(("○ Forked from session %s at event %d"):format(fork.from, fork.at))
  end,
  closed = function(closing)
    return note("◇ Closed: " .. closing.status, M.NODE_HIGHLIGHTS[closing.status])
  end,
  Briefed = function(briefed)
    return note("◇ Brief for a " .. briefed.brief.role, "SidekeepTitle", briefed.brief.mission)
  end,
  Checkpoint = function(checkpoint)
    return checkpoint.trigger == "request" and note(words.facts("○ Checkpoint", checkpoint.label)) or nil
  end,
  Compacted = function()
    return note("○ The conversation was compacted")
  end,
  FilesRestored = function(restored)
    local failures = vim.tbl_map(function(file)
      return text.defuse(file.path) .. ": " .. file.reason
    end, restored.failed or {})
    return #failures > 0 and note("✗ Not restored", "SidekeepError", table.concat(failures, "\n")) or nil
  end,
  NodeClosed = function(node)
    return note("◇ Subsession " .. node.status, M.NODE_HIGHLIGHTS[node.status], M.report(node.report))
  end,
  Reverted = function(revert)
    local files = words.count(#(revert.files or {}), "file")
    local what = revert.conversation and "the conversation and " .. files or files
    return note(("○ Reverted %s to event %d"):format(what, revert.to_sequence), "SidekeepWarning")
  end,
}

---@param event sidekeep.Event
---@param took? integer How long the event's turn has run.
---@return sidekeep.Line[]?
function M.render(event, took)
  local render = NOTES[event.event_type == "SessionEvent" and event.payload.state or event.event_type]
  return render and render(event.payload, took)
end

return M
