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

---@param event sidekeep.Event
local function announce(event)
  local payload = event.payload
  if event.event_type == "ApprovalRequested" then
    say.warn("Waiting for you: " .. text.gist(payload.summary, 40))
  elseif event.event_type == "NodeClosed" and payload.status == "blocked" then
    say.warn("A subsession is blocked; see :Sidekeep tree")
  elseif payload.state == "turn_ended" and payload.outcome == "succeeded" then
    say.info("Done.")
  elseif payload.state == "turn_ended" and payload.outcome == "failed" then
    say.warn("Failed: " .. text.gist(payload.message or "", 50))
  end
end

current.watch(function(event)
  update_status()
  local problem = current.problem
  if not panel.window() then
    if event then
      announce(event)
    elseif problem and problem ~= last_problem then
      say.error(problem)
    end
  end
  last_problem = problem
end)
