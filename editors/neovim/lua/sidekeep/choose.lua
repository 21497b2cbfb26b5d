-- Pickers for the session, and for what can be chosen in one.
local current = require("sidekeep.current")
local front = require("sidekeep.front")
local panel = require("sidekeep.panel")
local say = require("sidekeep.say")
local status = require("sidekeep.status")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

M.EFFORTS = { "default", "low", "medium", "high", "xhigh", "max" }

---The names from the last time that they were asked for, for completion.
---@type string[]
M.known_models = {}

function M.session()
  front.call("sessions", {}, function(result)
    if #result.sessions == 0 then
      return say.info("There is no session yet. Send a prompt first.")
    end
    say.pick("Session", result.sessions, function(session)
      local mark = current.session and current.session.id == session.sessionId and "● " or "  "
      local title = session.title == "" and "New session" or text.gist(session.title, 50)
      local detail = session.detail and text.gist(session.detail, 60)
      local recap = session.recap and text.gist(session.recap, 60)
      local word = status.look(session.status)
      return mark .. words.facts(title, word, words.ago(session.updatedAt), detail, recap)
    end, function(session)
      current.switch(session.sessionId)
      panel.show()
    end)
  end)
end

---@param name? string
function M.model(name)
  if name then
    return current.start("setModel", { model = name })
  end
  front.call("models", {}, function(result)
    M.known_models = result.models
    vim.tbl_map(say.warn, result.warnings or {})
    local state = current.session and current.session.state
    local chosen = state and state.model or result.default
    if #result.models == 0 then
      return say.warn(
        "No provider lists a model. Name one with :Sidekeep model provider/model, or run `sidekeep init`."
      )
    end
    say.pick("Model", result.models, function(model)
      return (model == chosen and "● " or "  ") .. model
    end, M.model)
  end)
end

---@param level? string
function M.effort(level)
  if level then
    return current.start("setModel", { effort = level })
  end
  say.pick("Effort", M.EFFORTS, tostring, M.effort)
end

---@param mode? string Without one, the other.
function M.mode(mode)
  if mode then
    return current.start("setMode", { mode = mode })
  end
  current.connect(function()
    if not current.session then
      return M.mode("plan")
    end
    current.with(function(session)
      M.mode(session.state.mode == "plan" and "normal" or "plan")
    end)
  end)
end

---@param title? string
function M.title(title)
  if title then
    return current.call("renameSession", { title = title })
  end
  current.with(function(session)
    say.ask("Title: ", session.state.title, M.title)
  end)
end

function M.command_to_stop()
  current.with(function(session)
    local jobs = session.state.background or {}
    if #jobs == 0 then
      return say.info("No command runs in the background.")
    end
    say.pick("Stop", jobs, function(job)
      return text.gist(job.command)
    end, function(job)
      front.call("stopCommand", { sessionId = session.id, id = job.id })
    end)
  end)
end

return M
