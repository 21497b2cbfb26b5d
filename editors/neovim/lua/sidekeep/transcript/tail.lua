-- What stands under the last item: the arriving reply, to-dos, a question, the recap, any trouble.
local item = require("sidekeep.transcript.item")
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

---@return sidekeep.Line[]
local function welcome()
  return {
    line.new({ "Ask for a change, or about the code." }),
    line.dim("The work goes on if you quit Neovim."),
    line.new(),
    line.new({ "@path                  ", "SidekeepKey" }, { "names a file", "SidekeepDim" }),
    line.new({ ":'<,'>Sidekeep add     ", "SidekeepKey" }, { "adds a selection", "SidekeepDim" }),
    line.new({ ":Sidekeep diagnostics  ", "SidekeepKey" }, { "adds a file's errors", "SidekeepDim" }),
    line.new({ ":Sidekeep sessions     ", "SidekeepKey" }, { "lists earlier work", "SidekeepDim" }),
  }
end

---@param session? sidekeep.Session
---@param problem? string
---@return sidekeep.Line[]
function M.render(session, problem)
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
    add(markdown.lines(session.draft and session.draft.text or ""))
    add(todos(state))
    add(activity(session, state))
    if session.assist and session.assist.recap ~= "" then
      add({
        line.new({ "◆ Recap", "SidekeepRecap" }),
        unpack(line.beside({ "  " }, session.assist.recap)),
      })
    end
    add(line.beside({ "│ ", "SidekeepWarning" }, session.notice or "", "SidekeepWarning"))
    add(state.questions[1] and question.render(state.questions[1]) or {})
  end
  add(line.beside({ "│ ", "SidekeepError" }, problem or session and session.problem or ""))
  if is_first then
    add(session and session.items.floor == math.huge and { line.dim("Loading…") } or welcome())
  end
  return lines
end

return M
