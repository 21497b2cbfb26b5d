-- What stands under the last event: the arriving reply, to-dos, a question, the recap, any trouble.
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local markdown = require("sidekeep.ui.markdown")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---The start of a taller question may be out of view.
local TALL_QUESTION = 10

local TODOS = {
  pending = { "○ ", "SidekeepDim" },
  doing = { "◐ ", "SidekeepAccent" },
  done = { "✓ ", "SidekeepOk" },
}

---@param state sidekeep.State
---@return sidekeep.Line[]
local function todos(state)
  local lines, is_finished = { line.new({ "To do", "SidekeepTitle" }) }, true
  for _, todo in ipairs(state.todos or {}) do
    local is_done = todo.status == "done"
    is_finished = is_finished and is_done
    table.insert(
      lines,
      line.new(TODOS[todo.status] or TODOS.pending, { todo.text, is_done and "SidekeepDim" or nil })
    )
  end
  return is_finished and {} or lines
end

---Cuts the service's own summary in two, since decoding an MCP call's arguments would round their numbers.
---@param approval sidekeep.Approval
---@return string heading, string? subject
local function split(approval)
  local access, summary = approval.access, approval.summary
  if access.command then
    return "Run this command" .. (summary:match("^Run(, .-): ") or ""), access.command
  end
  local call = access.kind == "mcp" and ("Call the MCP tool %s/%s"):format(access.server, access.tool)
  if call and vim.startswith(summary, call .. " with ") then
    return call, summary:sub(#(call .. " with ") + 1)
  end
  return summary
end

---Shows all that would be approved. Each row has a margin, so that no text can pass for ours.
---@param approval sidekeep.Approval
---@return sidekeep.Line[]
local function question(approval)
  local heading, subject = split(approval)
  heading = text.reveal(heading)
  local lines = { line.new({ "? " .. heading .. "?", "SidekeepWarning" }) }
  for index, row in ipairs(subject and vim.split(subject, "\n") or {}) do
    local margin = index == 1 and approval.access.command and "  $ " or "  │ "
    table.insert(lines, line.new({ margin, "SidekeepWarning" }, { text.reveal(row) }))
  end
  vim.list_extend(lines, line.diff(approval.diff or ""))
  if #lines > TALL_QUESTION or #(subject or "") > 40 * TALL_QUESTION then
    local size = words.facts(words.count(#lines - 1, "line"), subject and words.count(#subject, "byte"))
    table.insert(
      lines,
      line.new({ ("  %s? %s: read from the top."):format(heading, size), "SidekeepWarning" })
    )
  end
  local always = approval.rule and "always: " .. text.reveal(approval.rule) or "always"
  table.insert(
    lines,
    line.new({ "  " }, keys.hints({ "approve", "yes" }, { "deny", "no" }, { "always", always }))
  )
  return lines
end

---@param session sidekeep.Session
---@param state sidekeep.State
---@return sidekeep.Line[]
local function activity(session, state)
  local lines, tree, draft = {}, session.tree, session.draft
  for _, node in ipairs(tree and not state.node and tree.nodes or {}) do
    if node.status == "running" then
      local about = words.facts(node.role .. ": " .. node.title, node.held and "held")
      table.insert(lines, line.new({ "◇ ", "SidekeepAccent" }, { about, "SidekeepDim" }))
      lines[#lines].item = { node = node.nodeId }
    end
  end
  if tree and #tree.blocked > 0 and not state.node then
    local blocked = "◇ " .. words.count(#tree.blocked, "blocked subsession")
    table.insert(lines, line.new({ blocked, "SidekeepWarning" }, { " · :Sidekeep tree", "SidekeepDim" }))
  end
  for _, job in ipairs(state.background or {}) do
    table.insert(lines, line.dim("◐ In the background: " .. text.gist(job.command) .. " · :Sidekeep stop"))
  end
  for _, queued in ipairs(state.queued) do
    table.insert(lines, line.dim("○ Queued: " .. queued.title))
  end
  if state.status == "running" then
    local thought = draft and draft.text == "" and vim.trim(draft.reasoning:sub(-2000)):match("^.*\n(.*)$")
    local is_thinking = draft and draft.text == "" and draft.reasoning ~= ""
    local doing = is_thinking and "◐ Thinking… "
      or ("◐ %s…"):format((state.detail or "working"):gsub("^%l", string.upper))
    table.insert(lines, line.new({ doing, "SidekeepAccent" }, { text.gist(thought or ""), "SidekeepDim" }))
  elseif state.status == "interrupted" and not state.node then
    table.insert(lines, line.dim(":Sidekeep resume continues, or say what to do instead."))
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
  local lines, is_first = {}, not session or #session.log.blocks == 0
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
    add(state.approvals[1] and question(state.approvals[1]) or {})
  end
  add(line.beside({ "│ ", "SidekeepError" }, problem or session and session.problem or ""))
  if is_first then
    add(session and session.sequence ~= session.live_after and { line.dim("Loading…") } or welcome())
  end
  return lines
end

return M
