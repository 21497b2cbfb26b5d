-- Draws one item of a transcript as lines.
local line = require("sidekeep.ui.line")
local markdown = require("sidekeep.ui.markdown")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---@class sidekeep.Fold
---@field from integer The line of the item at which it begins. It ends with the item.
---@field is_open boolean

local OUTPUT_LINES = 100
---The rows that a running command's output may take.
local LIVE_ROWS = 8
---A longer diff or failure starts folded.
local SHORT = 24

local TONES = { good = "SidekeepOk", warning = "SidekeepWarning", bad = "SidekeepError" }
local MARKS = { good = "●", warning = "■", bad = "✗" }
local UNDER_WAY = { pending = true, queued = true, waiting = true, running = true }
local TODOS = {
  pending = { "○ ", "SidekeepDim" },
  doing = { "◐ ", "SidekeepAccent" },
  done = { "✓ ", "SidekeepOk" },
}

---Waiting prompts and open questions stand under the transcript. A step says how its permission went.
---@param item sidekeep.Item
---@return boolean
function M.is_drawn(item)
  if item.kind == "question" then
    return item.status ~= "waiting" and not (item.stepId and item.question.kind == "permission")
  end
  return not (item.kind == "message" and UNDER_WAY[item.status]) and not (item.turn and item.turn.isQuiet)
end

---@param item sidekeep.Item
---@return boolean
function M.depends_on_width(item)
  return item.topic == "reply" and item.body ~= nil and item.body[1].text:find("|", 1, true) ~= nil
end

---@param todos sidekeep.Todo[]
---@param margin string
---@return sidekeep.Line[]
function M.todos(todos, margin)
  return vim.tbl_map(function(todo)
    local words_of_it = { todo.text, todo.status == "done" and "SidekeepDim" or nil }
    return line.new({ margin }, TODOS[todo.status] or TODOS.pending, words_of_it)
  end, todos)
end

---@param cautions? { text: string }[]
---@return sidekeep.Line[]
function M.cautions(cautions)
  return vim.tbl_map(function(caution)
    return line.new({ "  ! " .. text.reveal(caution.text), "SidekeepWarning" })
  end, cautions or {})
end

---@param block sidekeep.Block
---@param highlight? string
---@return sidekeep.Line[]
local function block_lines(block, highlight)
  if block.kind == "diff" then
    return line.changes(block.text)
  elseif block.kind == "output" then
    return line.output(block.text, OUTPUT_LINES)
  elseif block.kind == "todos" then
    return M.todos(block.todos or {}, "  ")
  elseif block.kind == "error" then
    return line.beside({ "  └ ", "SidekeepDim" }, block.text, highlight)
  end
  return line.beside({ "  │ ", "SidekeepDim" }, block.text)
end

---@param item sidekeep.Item
---@param width integer
---@return sidekeep.Line[]
local function message(item, width)
  local content = item.body and item.body[1].text or ""
  local remark = words.facts(item.detail, item.reverted and "reverted")
  if item.topic ~= "prompt" then
    return vim.list_extend(
      markdown.lines(content, width),
      { item.detail and line.dim("[" .. item.detail .. "]") }
    )
  end
  local margin = { "▌ ", "SidekeepAccent" }
  local lines = line.beside(margin, content, "SidekeepPrompt")
  for _, attachment in ipairs(item.attachments or {}) do
    table.insert(lines, line.new(margin, { "+ " .. attachment.headline, "SidekeepDim" }))
  end
  return vim.list_extend(lines, line.beside(margin, remark, "SidekeepDim"))
end

---@param item sidekeep.Item
---@return sidekeep.Line
local function headline(item)
  local is_step, highlight = item.kind == "step", TONES[item.tone] or "SidekeepDim"
  local mark = MARKS[item.tone] or "○"
  if UNDER_WAY[item.status] then
    mark, highlight = "◐", "SidekeepAccent"
  elseif item.kind == "turn" and item.tone == "good" then
    mark, highlight = "✓", "SidekeepDim"
  elseif item.topic == "subsession" and not is_step then
    mark = "◇"
  end
  return line.new(
    { mark .. " ", highlight },
    { item.verb, is_step and "SidekeepTitle" or highlight },
    { item.subject and " " .. text.gist(item.subject) or "", not is_step and highlight or nil },
    { item.detail and " · " .. item.detail or "", "SidekeepDim" }
  )
end

---Cautions are never folded. Of a step that went well only a short diff shows at first.
---@param item sidekeep.Item
---@param width integer
---@param output? string The last lines of a command that is running.
---@return sidekeep.Line[] lines, sidekeep.Fold? fold
local function entry(item, width, output)
  local lines, shown, hidden = { headline(item), unpack(M.cautions(item.cautions)) }, {}, {}
  local is_step = item.kind == "step"
  if item.subject and text.gist(item.subject) ~= item.subject then
    local margin = { item.topic == "command" and "  $ " or "    ", "SidekeepDim" }
    vim.list_extend(item.status == "failed" and shown or hidden, line.beside(margin, item.subject))
  end
  for _, block in ipairs(item.body or {}) do
    local is_hidden = block.folded or (is_step and item.status == "done" and block.kind ~= "diff")
    vim.list_extend(is_hidden and hidden or shown, block_lines(block, TONES[item.tone]))
  end
  if is_step and #shown >= SHORT then
    shown, hidden = {}, vim.list_extend(shown, hidden)
  end
  local live = item.status == "running" and text.lines(output or "") or {}
  for _, row in ipairs(vim.list_slice(live, math.max(1, #live - LIVE_ROWS + 1))) do
    -- Wrapped lines would make the transcript jump ten times a second.
    table.insert(shown, line.dim("  │ " .. text.ends(row:gsub("\t", "  "), math.max(4, width - 4))))
  end
  hidden = #live == 0 and hidden or {}
  if #vim.list_extend(lines, shown) > 1 and #hidden > 0 then
    table.insert(lines, line.dim("  … " .. words.count(#hidden, "more line")))
  end
  local fold = { from = #hidden > 0 and #lines or 1, is_open = #hidden == 0 }
  return vim.list_extend(lines, hidden), #lines > 1 and fold or nil
end

---@param item sidekeep.Item
---@param width integer
---@param output? string
---@return sidekeep.Line[] lines, sidekeep.Fold? fold
function M.render(item, width, output)
  local lines, fold = (item.kind == "message" and message or entry)(item, width, output)
  for _, one in ipairs(item.reverted and lines or {}) do
    one.spans = { { 0, #one.text, "SidekeepDim" } }
  end
  return line.about(lines, item), fold
end

return M
