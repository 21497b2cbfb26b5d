-- The subsession tree and the blocked queue, in a buffer that keeps itself up to date.
local Page = require("sidekeep.ui.page")
local browse = require("sidekeep.transcript.browse")
local current = require("sidekeep.current")
local front = require("sidekeep.front")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local panel = require("sidekeep.panel")
local say = require("sidekeep.say")
local slash = require("sidekeep.slash")
local soon = require("sidekeep.soon")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")

local M = {}

local HIGHLIGHTS = {
  running = "SidekeepAccent",
  done = "SidekeepOk",
  failed = "SidekeepError",
  blocked = "SidekeepWarning",
  held = "SidekeepWarning",
}

---@type sidekeep.Page?
local page

---@param node sidekeep.Node
---@return string
local function facts(node)
  local cap = words.tokens(node.tokenCap) .. " tokens"
  return words.facts(
    node.tokensUsed and words.tokens(node.tokensUsed) .. " of " .. cap or "cap " .. cap,
    words.cost(node.usage),
    node.checkpoint and "at " .. text.gist(node.checkpoint.phase, 30),
    node.continues and "a successor",
    node.successor and "has a successor"
  )
end

---@param tree sidekeep.Tree
---@param parent string
---@param margin string
---@param lines sidekeep.Line[] Added to.
local function branches(tree, parent, margin, lines)
  local children = vim.tbl_filter(function(node)
    return node.parentId == parent
  end, tree.nodes)
  for index, node in ipairs(children) do
    local is_last = index == #children
    local under = margin .. (is_last and "   " or "│  ")
    local status = node.held and "held" or node.status
    local own = {
      line.new(
        { margin .. (is_last and "└─ " or "├─ "), "SidekeepDim" },
        { status, HIGHLIGHTS[status] or "SidekeepDim" },
        { " " .. node.role .. ": ", "SidekeepTitle" },
        { node.title }
      ),
      line.dim(under .. facts(node)),
      node.report and line.new({ under, "SidekeepDim" }, { text.gist(node.report.summary, 200) }),
    }
    vim.list_extend(lines, line.about(own, node))
    branches(tree, node.nodeId, under, lines)
  end
end

---@param node sidekeep.Node
---@return sidekeep.Line[]
local function blocked(node)
  local lines =
    { line.new({ "■ ", "SidekeepWarning" }, { node.role .. ": ", "SidekeepTitle" }, { node.title }) }
  local report = node.report or { summary = "" }
  for _, reason in ipairs(#(report.blockers or {}) > 0 and report.blockers or { report.summary }) do
    table.insert(lines, line.new({ "  │ ", "SidekeepWarning" }, { text.reveal(reason) }))
  end
  for _, rule in ipairs(node.grant or {}) do
    table.insert(lines, line.new({ "  was granted ", "SidekeepDim" }, { text.reveal(rule) }))
  end
  lines[#lines + 1] = node.needs and line.new({ "  needs ", "SidekeepDim" }, { text.reveal(node.needs) })
  local go_on = node.needs and "allow that and go on" or "go on"
  table.insert(
    lines,
    line.new({ "  " }, keys.hints({ "succeed", go_on }, { "handover", "copy the handover" }))
  )
  return line.about(lines, node)
end

---@param tree? sidekeep.Tree
---@return sidekeep.Line[]
local function render(tree)
  if not tree or #tree.nodes == 0 then
    return { line.dim("No subsessions. The agent starts them to share out large tasks.") }
  end
  local lines = {}
  branches(tree, tree.rootId, "", lines)
  if #tree.blocked > 0 then
    vim.list_extend(lines, { line.new(), line.new({ "Blocked", "SidekeepWarning" }) })
  end
  for _, node in ipairs(tree.nodes) do
    vim.list_extend(lines, vim.list_contains(tree.blocked, node.nodeId) and blocked(node) or {})
  end
  return lines
end

local function draw()
  if page and page:exists() then
    page:set(render(current.session and current.session.tree))
  end
end
current.watch(soon(50, draw))

---@param node sidekeep.Node
local function copy_handover(node)
  front.call("handover", { nodeId = node.nodeId }, function(handover)
    vim.fn.setreg('"', handover.text)
    if vim.fn.has("clipboard") == 1 then
      vim.fn.setreg("+", handover.text)
    end
    say.info("The handover is copied.")
  end)
end

---A grant does not pass to a successor, which would block on what its predecessor was allowed.
---@param node sidekeep.Node
local function succeed(node)
  local command = "/succeed " .. node.nodeId .. " "
  local advised = vim.tbl_map(text.reveal, vim.list_extend(vim.list_slice(node.grant or {}), { node.needs }))
  local choices = {
    { label = "Grant `" .. table.concat(advised, "`, `") .. "`", flag = "--needed" },
    { label = "Grant nothing", flag = "--no-grant" },
    { label = node.grant and "Grant what it had, and another rule…" or "Grant another rule…" },
  }
  say.pick("Start a successor", vim.list_slice(choices, #advised > 0 and 1 or 2), function(choice)
    return choice.label
  end, function(choice)
    if choice.flag then
      return slash.run(command .. choice.flag)
    end
    -- One line of input cannot hold every rule, and half of one would grant something else.
    local draft = node.needs and text.reveal(node.needs) == node.needs and node.needs or nil
    say.ask("Grant: ", draft, function(rule)
      slash.run(command .. rule)
    end)
  end)
end

function M.open()
  current.with(function(session)
    session.refresh_tree()
    if page and page:exists() and vim.fn.win_gotoid(vim.fn.bufwinid(page.buffer)) == 1 then
      return
    end
    page = Page.new("tree", "sidekeep-tree")
    vim.bo[page.buffer].bufhidden = "wipe"
    draw()
    local beside = panel.window()
    local height = math.floor(vim.o.lines / 3)
    local place = { split = beside and "above" or "below", win = beside or -1, height = height }
    local hints = window.bar(keys.hints({ "open", "read" }, { "succeed", "successor" }, { "help", "keys " }))
    vim.cmd.stopinsert()
    window.dress(vim.api.nvim_open_win(page.buffer, true, place), {
      cursorline = true,
      winfixheight = true,
      winbar = window.bar({ " Subsessions" }) .. "%=" .. hints,
    })
    keys.bind(page.buffer, {
      open = page:on_item(function(node)
        browse.open_child(node.nodeId)
      end),
      handover = page:on_item(copy_handover),
      succeed = page:on_item(succeed),
    })
  end)
end

return M
