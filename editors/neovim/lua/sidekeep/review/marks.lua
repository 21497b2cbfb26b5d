-- Shows a file's hunks in its buffer: the new lines are highlighted, and the old ones stand above them as virtual lines.
local text = require("sidekeep.text")

local M = {}

local namespace = vim.api.nvim_create_namespace("sidekeep.review")
local MOST_OLD_LINES = 500

---The hunks of each buffer, by the extmarks that follow them while the person types.
---@type table<integer, table<integer, sidekeep.Hunk>>
local marked = {}

---Virtual lines do not wrap, and nobody can judge a line of which they see half.
---@param content string
---@param width integer
---@param highlight string
---@param tabstop integer
---@return sidekeep.Chunk[][]
local function virtual_lines(content, width, highlight, tabstop)
  local rows, lines = vim.split((content:gsub("\r\n", "\n"):gsub("\n$", "")), "\n", { plain = true }), {}
  for _, row in ipairs(vim.list_slice(rows, 1, MOST_OLD_LINES)) do
    for _, piece in ipairs(text.cut(text.defuse(row):gsub("\t", (" "):rep(tabstop)), width)) do
      table.insert(lines, { { piece .. (" "):rep(width - vim.fn.strwidth(piece)), highlight } })
    end
  end
  local rest = #rows - MOST_OLD_LINES
  lines[#lines + 1] = rest > 0 and { { ("… and %d more lines"):format(rest), highlight } } or nil
  return lines
end

---@param buffer integer
function M.clear(buffer)
  marked[buffer] = nil
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  end
end

---@param buffer integer
---@param file sidekeep.ReviewFile
---@param comment_on fun(hunk: sidekeep.Hunk): string?
---@param gutter integer The columns before the text.
---@param width integer Those of the text.
function M.draw(buffer, file, comment_on, gutter, width)
  M.clear(buffer)
  marked[buffer] = {}
  local count, tabstop = vim.api.nvim_buf_line_count(buffer), vim.bo[buffer].tabstop
  -- A deleted file is shown as its old text.
  local is_gone = file.status == "deleted"
  for _, hunk in ipairs(file.hunks or {}) do
    local first = is_gone and 0 or math.min(hunk.line, count) - 1
    local last = is_gone and count - 1 or math.min(math.max(first, hunk.line + hunk.lineCount - 2), count - 1)
    local is_new = hunk.lineCount > 0
    local id = vim.api.nvim_buf_set_extmark(buffer, namespace, first, 0, {
      end_row = last + 1,
      strict = false,
      hl_group = is_gone and "SidekeepOldLines" or is_new and "SidekeepNewLines" or nil,
      hl_eol = true,
      priority = 90,
    })
    marked[buffer][id] = hunk
    vim.api.nvim_buf_set_extmark(buffer, namespace, first, 0, {
      end_row = last,
      sign_text = is_new and "+" or is_gone and "-" or hunk.line > count and "_" or "‾",
      sign_hl_group = is_new and "SidekeepAdded" or "SidekeepRemoved",
    })
    if hunk.oldText ~= "" and not is_gone then
      local old = virtual_lines(hunk.oldText, width, "SidekeepOldLines", tabstop)
      for _, chunks in ipairs(old) do
        table.insert(chunks, 1, { "-" .. (" "):rep(gutter - 1), "SidekeepRemoved" })
      end
      vim.api.nvim_buf_set_extmark(buffer, namespace, first, 0, {
        virt_lines = old,
        virt_lines_leftcol = true,
        virt_lines_above = hunk.line <= count,
      })
    end
    local comment = comment_on(hunk)
    if comment then
      local lines = virtual_lines("▌ " .. comment, width, "SidekeepChip", tabstop)
      vim.api.nvim_buf_set_extmark(buffer, namespace, last, 0, { virt_lines = lines })
    end
  end
end

---@alias sidekeep.Place { hunk: sidekeep.Hunk, first: integer, last: integer }

---@param buffer integer
---@return sidekeep.Place[] places In order, with lines from 1.
function M.places(buffer)
  local places = {}
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buffer, namespace, 0, -1, { details = true })) do
    local hunk, first = marked[buffer] and marked[buffer][mark[1]], mark[2] + 1
    places[#places + 1] = hunk and { hunk = hunk, first = first, last = math.max(first, mark[4].end_row) }
  end
  return places
end

return M
