-- Highlighted lines. All text in Sidekeep's pages passes through here, and is defused.
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---@alias sidekeep.Chunk { [1]: string, [2]: string? } Text, and its highlight group.
---@alias sidekeep.Span { [1]: integer, [2]: integer, [3]: string, conceal: string? } Byte offsets, and a group.

---@class sidekeep.Line
---@field text string
---@field spans sidekeep.Span[]|fun(): sidekeep.Span[] A function is called when the line comes into view.
---@field item? any What keys act on.

---@param chunks sidekeep.Chunk[]
---@return sidekeep.Line
function M.of(chunks)
  local whole, spans = "", {}
  for _, chunk in ipairs(chunks) do
    local start = #whole
    whole = whole .. text.defuse(chunk[1])
    if chunk[2] and #whole > start then
      spans[#spans + 1] = { start, #whole, chunk[2] }
    end
  end
  return { text = whole, spans = spans }
end

---@param ... sidekeep.Chunk
---@return sidekeep.Line
function M.new(...)
  return M.of({ ... })
end

---@param content string
---@return sidekeep.Line
function M.dim(content)
  return M.new({ content, "SidekeepDim" })
end

---@param margin sidekeep.Chunk
---@param content string
---@param highlight? string
---@return sidekeep.Line[]
function M.beside(margin, content, highlight)
  return vim.tbl_map(function(row)
    return M.new(margin, { row, highlight })
  end, text.lines(content))
end

---The end of a tool's output, where the verdict usually is.
---@param output string
---@param most integer
---@return sidekeep.Line[]
function M.output(output, most)
  local rows = text.lines((output:gsub("\27%[[%d;?]*[A-Za-z]", "")))
  local skipped = math.max(0, #rows - most)
  local lines = { skipped > 0 and M.dim("  … " .. words.count(skipped, "earlier line")) or nil }
  for index = skipped + 1, #rows do
    -- Only the last state of a progress bar is shown.
    lines[#lines + 1] = M.dim("  │ " .. (rows[index]:match("^.*\r(.+)") or rows[index]))
  end
  return lines
end

local SIGNS = { ["+"] = "SidekeepAdded", ["-"] = "SidekeepRemoved", ["@"] = "SidekeepDim" }

---@param diff string Unified hunks.
---@return sidekeep.Line[]
function M.diff(diff)
  return vim.tbl_map(function(row)
    return M.new({ "  │ ", "SidekeepDim" }, { text.reveal(row), SIGNS[row:sub(1, 1)] })
  end, text.lines(diff))
end

---Only the lines that changed, with their numbers.
---@param diff string Unified hunks.
---@return sidekeep.Line[]
function M.changes(diff)
  local lines, old, new, has_gap = {}, 0, 0, false
  for _, row in ipairs(text.lines(diff)) do
    local sign, from, to = row:sub(1, 1), row:match("^@@ %-(%d+)%S* %+(%d+)")
    if from then
      old, new, has_gap = tonumber(from) or 0, tonumber(to) or 0, true
    elseif sign == " " then
      old, new, has_gap = old + 1, new + 1, true
    elseif sign == "+" or sign == "-" then
      lines[#lines + 1] = has_gap and #lines > 0 and M.dim("   ⋮") or nil
      local number = { ("%4d "):format(sign == "+" and new or old), "SidekeepDim" }
      lines[#lines + 1] = M.new(number, { sign .. " " .. text.reveal(row:sub(2)), SIGNS[sign] })
      old, new, has_gap = old + (sign == "-" and 1 or 0), new + (sign == "+" and 1 or 0), false
    elseif sign ~= "\\" then
      lines[#lines + 1] = M.dim("     " .. row)
    end
  end
  return lines
end

---@param lines sidekeep.Line[]
---@param item any
---@return sidekeep.Line[]
function M.about(lines, item)
  for _, line in ipairs(lines) do
    line.item = item
  end
  return lines
end

return M
