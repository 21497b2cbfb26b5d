-- What stands under the last item: the arriving reply, to-dos, a question, the recap, any trouble.
local inbox = require("sidekeep.inbox")
local item = require("sidekeep.transcript.item")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local markdown = require("sidekeep.ui.markdown")
local question = require("sidekeep.question")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---@param state sidekeep.State
---@return sidekeep.Line[]
local function todos(state)
  local is_finished = vim.iter(state.todos):all(function(todo)
    return todo.status == "done"
  end)
  return is_finished and {} or { line.new({ "To do", "SidekeepTitle" }), unpack(item.todos(state.todos, "")) }
end

---@param session sidekeep.Session
---@param state sidekeep.State
---@return sidekeep.Line[]
local function activity(session, state)
  local lines, tree, draft, items = {}, session.tree, session.draft, session.items:list()
  if tree and #tree.blocked > 0 and not state.node then
    local blocked = "◇ " .. words.count(#tree.blocked, "blocked subsession")
    table.insert(lines, line.new({ blocked, "SidekeepWarning" }, { " · :Sidekeep tree", "SidekeepDim" }))
  end
  for _, job in ipairs(state.background or {}) do
    table.insert(lines, line.dim("◐ In the background: " .. text.gist(job.command) .. " · :Sidekeep stop"))
  end
  for _, one in ipairs(items) do
    if one.kind == "message" and not item.is_drawn(one) then
      table.insert(
        lines,
        line.dim(words.facts("○ " .. text.gist(one.body and one.body[1].text or ""), one.detail))
      )
    elseif one.linkedSession and one.status == "running" then
      local about = { words.facts(one.subject, one.detail), "SidekeepDim" }
      vim.list_extend(lines, line.about({ line.new({ "◇ ", "SidekeepAccent" }, about) }, one))
    end
  end
  if state.activity then
    local thought = draft and draft.text == "" and vim.trim(draft.reasoning:sub(-2000)):match("^.*\n(.*)$")
    local doing = { ("◐ %s… "):format(state.activity.verb), "SidekeepAccent" }
    table.insert(lines, line.new(doing, { text.gist(thought or ""), "SidekeepDim" }))
  end
  local stands_still = not state.activity or state.activity.retryAt
  for _, action in ipairs(stands_still and items[#items] and items[#items].actions or {}) do
    local typed = { ":Sidekeep " .. action.command:sub(2), "SidekeepKey" }
    table.insert(lines, line.new({ action.label .. ": ", "SidekeepDim" }, typed))
  end
  return lines
end

---@param session? sidekeep.Session
---@param width integer
---@return sidekeep.Line[]
local function elsewhere(session, width)
  local others = inbox.others(session)
  if #others == 0 then
    return {}
  end
  local lines = {
    line.new({
      "◆ " .. text.clip(others[1].label .. ": " .. others[1].title, width - 2),
      "SidekeepWarning",
    }),
  }
  local more = { #others > 1 and (" · %d more"):format(#others - 1) or "", "SidekeepDim" }
  table.insert(lines, line.of(vim.list_extend({ { "  " }, keys.hints({ "inbox", "go there" }) }, { more })))
  return lines
end

---@param session sidekeep.Session
---@param state sidekeep.State
---@return sidekeep.Line[]
local function to_review(session, state)
  local files = (inbox.entry_of(session) or {}).unreviewedFiles or 0
  if files == 0 or state.status == "running" or state.status == "waiting" then
    return {}
  end
  return {
    line.new({ "± " .. words.count(files, "file") .. " to review  " }, keys.hints({ "review", "review" })),
  }
end

---@return sidekeep.Line[]
local function welcome()
  return {
    line.new({ "Ask for a change, or about the code." }),
    line.dim("The work goes on if you quit Neovim."),
    line.new(),
    line.new({ "@path               ", "SidekeepKey" }, { "names a file", "SidekeepDim" }),
    line.new({ "/help               ", "SidekeepKey" }, { "lists commands", "SidekeepDim" }),
    line.new({ ":'<,'>Sidekeep add  ", "SidekeepKey" }, { "adds a selection", "SidekeepDim" }),
    line.new({ ":Sidekeep sessions  ", "SidekeepKey" }, { "has earlier work", "SidekeepDim" }),
  }
end

---@param session? sidekeep.Session
---@param problem? string
---@param width integer
---@return sidekeep.Line[]
function M.render(session, problem, width)
  local lines, is_first = {}, not session or not vim.iter(session.items:list()):any(item.is_drawn)
  ---@param part sidekeep.Line[]
  local function add(part)
    if #part > 0 then
      vim.list_extend(vim.list_extend(lines, { not is_first and line.new() or nil }), part)
      is_first = false
    end
  end
  local state = session and session.state
  if session and state then
    add(markdown.lines(session.draft and session.draft.text or "", width))
    add(todos(state))
    add(activity(session, state))
    if session.assist and session.assist.recap ~= "" then
      add({
        line.new({ "◆ Recap", "SidekeepRecap" }),
        unpack(line.beside({ "  " }, session.assist.recap)),
      })
    end
    add(line.beside({ "│ ", "SidekeepWarning" }, session.notice or "", "SidekeepWarning"))
    add(line.beside({ "│ ", "SidekeepWarning" }, session.advice or "", "SidekeepWarning"))
    add(to_review(session, state))
  end
  -- The bar has the count. A question needs all the room, and a subsession's window has no such key.
  local asked = state and state.questions[1]
  if asked then
    add(question.render(asked))
  elseif not (is_first or state and state.node) then
    add(elsewhere(session, width))
  end
  add(line.beside({ "│ ", "SidekeepError" }, problem or session and session.problem or ""))
  if is_first then
    add(session and session.items.floor == math.huge and { line.dim("Loading…") } or welcome())
    add(elsewhere(session, width))
  end
  return lines
end

return M
