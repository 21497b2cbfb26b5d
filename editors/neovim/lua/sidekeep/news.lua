-- Tells the status line of changes, and the user of what needs them while the panel is out of sight.
local current = require("sidekeep.current")
local panel = require("sidekeep.panel")
local say = require("sidekeep.say")
local soon = require("sidekeep.soon")
local text = require("sidekeep.text")

local last_status = ""
---@type string?
local last_problem

local update_status = soon(30, function()
  local status = require("sidekeep").status()
  if status ~= last_status then
    last_status = status
    vim.api.nvim_exec_autocmds("User", { pattern = "SidekeepStatus", modeline = false })
    vim.cmd("redrawstatus!")
  end
end)

---@param item sidekeep.Item
local function announce(item)
  if item.kind == "question" and item.status == "waiting" then
    say.warn("Waiting for you: " .. text.gist(current.session.state.detail or item.verb, 40))
  elseif item.kind == "note" and item.topic == "subsession" and item.status == "denied" then
    say.warn("A subsession is blocked; see :Sidekeep tree")
  elseif item.kind == "turn" and item.status == "done" then
    say.info("Done.")
  elseif item.kind == "turn" and item.status == "failed" then
    say.warn("Failed: " .. text.gist(item.body and item.body[1].text or "", 50))
  end
end

current.watch(function(news)
  update_status()
  local problem = current.problem
  if not panel.window() then
    if news then
      vim.tbl_map(announce, news)
    elseif problem and problem ~= last_problem then
      say.error(problem)
    end
  end
  last_problem = problem
end)
