-- Draws the open question, and answers it.
local front = require("sidekeep.front")
local item = require("sidekeep.transcript.item")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local say = require("sidekeep.say")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---The start of a taller question may be out of view.
local TALL = 10

---The options of a permission, and the actions whose keys choose them.
local ACTIONS = { once = "approve", always = "always", edits = "allow_edits", deny = "deny" }

---The question that the transcript last drew. No other is ever answered.
---@type { session: string, question: sidekeep.Question }?
M.shown = nil

---Each row has a margin, so that no text can pass for ours.
---@param block sidekeep.Block
---@return sidekeep.Line[]
local function whole(block)
  if block.kind == "diff" then
    return line.diff(block.text)
  end
  local lines = {}
  for index, row in ipairs(vim.split(block.text, "\n")) do
    local margin = index == 1 and block.kind == "command" and "  $ " or "  │ "
    lines[index] = line.new({ margin, "SidekeepWarning" }, { text.reveal(row) })
  end
  return lines
end

---@param option sidekeep.Option
---@return string
local function describe(option)
  return text.reveal(words.facts(option.label, option.description))
end

---@param question sidekeep.Question
---@return sidekeep.Line[]
function M.render(question)
  local title, body, bytes = text.reveal(question.title), {}, 0
  for _, block in ipairs(question.body or {}) do
    body, bytes = vim.list_extend(body, whole(block)), bytes + #block.text
  end
  local lines = vim.list_extend({ line.new({ "? " .. title, "SidekeepWarning" }) }, body)
  if #body >= TALL or bytes > 40 * TALL then
    local size = words.facts(words.count(#body, "line"), words.count(bytes, "byte"))
    table.insert(lines, line.new({ ("  %s %s: read from the top."):format(title, size), "SidekeepWarning" }))
  end
  vim.list_extend(lines, item.cautions(question.cautions))
  local is_permission, has_numbers = question.kind == "permission", #(question.options or {}) == 0
  for number, option in ipairs(question.options or {}) do
    local key = is_permission and ACTIONS[option.id] and keys.of(ACTIONS[option.id])
    has_numbers = has_numbers or not key
    table.insert(
      lines,
      line.new({ "  " .. (key or number .. ".") .. " ", "SidekeepKey" }, { describe(option) })
    )
  end
  lines[#lines + 1] = has_numbers and line.new({ "  " }, keys.hints({ "answer", "answer" })) or nil
  return lines
end

---@param answer { questionId?: string, option?: string, text?: string }
function M.answer(answer)
  local shown = M.shown
  if not shown or (answer.questionId or shown.question.questionId) ~= shown.question.questionId then
    return say.info("No question is waiting for that answer.")
  end
  local id = shown.question.questionId
  front.call(
    "answer",
    { sessionId = shown.session, questionId = id, option = answer.option, text = answer.text }
  )
end

---Offers the options of any kind of question, and a line for the person's own words.
local function choose()
  local question = M.shown and M.shown.question
  if not question then
    return M.answer({})
  end
  local options, own = vim.list_slice(question.options or {}), question.text
  local function write()
    say.ask(assert(own).label .. ": ", nil, function(written)
      M.answer({ questionId = question.questionId, option = assert(own).option, text = written })
    end)
  end
  if #options == 0 then
    return write()
  end
  options[#options + 1] = own and { label = own.label .. "…" }
  say.pick(question.title, options, describe, function(option)
    if option.id then
      M.answer({ questionId = question.questionId, option = option.id })
    else
      write()
    end
  end)
end

---@return table<string, function> actions For the panel's buffers.
function M.actions()
  local actions = { answer = choose }
  for option, action in pairs(ACTIONS) do
    actions[action] = function()
      M.answer({ option = option })
    end
  end
  return actions
end

return M
