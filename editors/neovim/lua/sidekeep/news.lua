-- Tells the status line of changes, the person of what needs them out of sight, and Sidekeep of what they have seen.
local current = require("sidekeep.current")
local inbox = require("sidekeep.inbox")
local panel = require("sidekeep.panel")
local say = require("sidekeep.say")
local soon = require("sidekeep.soon")
local words = require("sidekeep.words")

---A narrower message has no room for details.
local WIDE = 120

local last_status = ""
---@type string?
local last_problem
---What has been said of each session that is in the inbox.
---@type table<string, string>
local told = {}
local has_focus = true

---@param has_ended? boolean A turn has just ended. The inbox lags, and the person may move on before it says so.
local function mark_seen(has_ended)
  local session = current.session
  local entry = inbox.entry_of(session)
  local is_news = has_ended or (entry and entry.needsYou and entry.kind ~= "question")
  if session and session.state and is_news and has_focus and panel.window() then
    inbox.mark_seen(session)
  end
end

local update = soon(30, function()
  mark_seen()
  local status = require("sidekeep").status()
  if status ~= last_status then
    last_status = status
    vim.api.nvim_exec_autocmds("User", { pattern = "SidekeepStatus", modeline = false })
    vim.cmd("redrawstatus!")
  end
end)

inbox.watch(function(is_first)
  local before, on_show = told, panel.window() and inbox.entry_of(current.session)
  told = {}
  for _, entry in ipairs(inbox.entries()) do
    told[entry.sessionId] = entry.kind .. entry.sequence
    local is_news = not is_first and before[entry.sessionId] ~= told[entry.sessionId]
    if is_news and entry.needsYou and entry ~= on_show then
      local about = words.facts(entry.label .. ": " .. entry.title, vim.o.columns >= WIDE and entry.detail)
      say.briefly(about, ":Sidekeep next", entry.kind ~= "finished")
    end
  end
  update()
end)

current.watch(function(news)
  if vim.iter(news or {}):any(function(item)
    return item.kind == "turn"
  end) then
    mark_seen(true)
  end
  update()
  local problem = current.problem
  if problem and problem ~= last_problem and not panel.window() then
    say.error(problem)
  end
  last_problem = problem
end)

vim.api.nvim_create_autocmd({ "FocusGained", "FocusLost", "TabEnter", "BufWinEnter" }, {
  group = vim.api.nvim_create_augroup("sidekeep.news", {}),
  callback = function(event)
    if vim.startswith(event.event, "Focus") then
      has_focus = event.event == "FocusGained"
    end
    update()
  end,
})
