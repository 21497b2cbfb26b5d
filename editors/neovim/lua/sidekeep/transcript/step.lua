-- A tool call: its headline, and the details that fold under it.
local line = require("sidekeep.ui.line")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---@class sidekeep.Step
---@field tool string
---@field params table<string, any> As the model wrote them, so of any type.
---@field change? { path: string, diff: string }
---@field result? table<string, any>

local OUTPUT_LINES = 100
---A longer diff or failure starts folded.
local SHORT = 24

---By tool: a verb, and where its subject is among the arguments.
local HEADLINES = {
  background = { "Check on", "id" },
  edit = { "Edit", "path" },
  glob = { "Find", "pattern" },
  grep = { "Search", "pattern" },
  read = { "Read", "path" },
  recall = { "Recall", "query" },
  shell = { "Run", "command" },
  subsession_checkpoint = { "Checkpoint", "phase" },
  subsession_report = { "Report", "summary" },
  subsession_spawn = { "Spawn", "brief", "mission" },
  subsession_succeed = { "Succeed", "nodeId" },
  todo = { "Update the to-do list", "" },
  write = { "Write", "path" },
}

local ENDINGS = {
  ok = { "●", "SidekeepOk", "" },
  error = { "✗", "SidekeepError", "failed" },
  denied = { "■", "SidekeepWarning", "denied" },
  interrupted = { "■", "SidekeepWarning", "interrupted" },
  not_started = { "○", "SidekeepDim", "not started" },
  unknown = { "■", "SidekeepWarning", "result unknown" },
}

---@param step sidekeep.Step
---@return string verb, string subject
function M.headline(step)
  local server_tool = step.tool:match("^mcp_+(.+)")
  if server_tool then
    local arguments = type(step.params) == "table" and next(step.params) and vim.json.encode(step.params)
    return "Call " .. server_tool:gsub("__", "/", 1), arguments or ""
  elseif step.tool == "background" and step.params.stop == true then
    return "Stop", tostring(step.params.id)
  end
  local headline = HEADLINES[step.tool] or { step.tool, "path" }
  local subject = vim.tbl_get(step.params, unpack(headline, 2))
  return headline[1], type(subject) == "string" and subject or ""
end

---@param step sidekeep.Step
---@return string? path, integer? row
function M.place(step)
  if step.change then
    return step.change.path, tonumber(step.change.diff:match("@@ %S+ %+(%d+)")) --[[@as integer?]]
  elseif step.tool == "read" and type(step.params.path) == "string" then
    return step.params.path, type(step.params.offset) == "number" and math.floor(step.params.offset) or nil
  end
end

---@param step sidekeep.Step
---@return sidekeep.Line[] lines, "open"|"closed"|nil fold
function M.render(step)
  local verb, subject = M.headline(step)
  local gist, result = text.gist(subject), step.result
  ---@param mark string
  ---@param highlight string
  ---@param ... sidekeep.Chunk
  ---@return sidekeep.Line[]
  local function head(mark, highlight, ...)
    return {
      line.new(
        { mark .. " ", highlight },
        { verb, "SidekeepTitle" },
        { gist ~= "" and " " .. gist or "" },
        ...
      ),
    }
  end
  if not result then
    return head("◐", "SidekeepAccent")
  end
  local has_failed = (result.exit_code or 0) ~= 0 and (result.status == "ok" or result.status == "error")
  local mark, highlight, ending =
    unpack(has_failed and ENDINGS.error or ENDINGS[result.status] or ENDINGS.unknown)
  ending = has_failed and "exit " .. result.exit_code or ending
  local lines
  if step.change and ending == "" then
    lines =
      vim.list_extend(head(mark, highlight, line.diff_size(step.change.diff)), line.changes(step.change.diff))
    return lines, #lines > SHORT and "closed" or "open"
  end
  local is_quiet = step.tool == "read" or step.tool == "todo" or vim.startswith(step.tool, "subsession_")
  local output = is_quiet and "" or result.output
  local size = output ~= "" and words.count(#text.lines(output), "line")
  local facts = words.facts(ending, size)
  lines = head(mark, highlight, { facts ~= "" and " · " .. facts or "", "SidekeepDim" })
  if gist ~= subject then
    vim.list_extend(lines, line.beside({ step.tool == "shell" and "  $ " or "    ", "SidekeepDim" }, subject))
  end
  vim.list_extend(lines, line.output(output, OUTPUT_LINES))
  if result.error and not has_failed then
    vim.list_extend(lines, line.beside({ "  └ ", "SidekeepDim" }, result.error, highlight))
  end
  return lines, ending ~= "" and #lines <= SHORT and "open" or "closed"
end

return M
