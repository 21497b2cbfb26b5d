-- The session that the panel shows and that commands act on.
local Session = require("sidekeep.session")
local buffers = require("sidekeep.buffers")
local draft = require("sidekeep.draft")
local front = require("sidekeep.front")
local inbox = require("sidekeep.inbox")
local say = require("sidekeep.say")
local soon = require("sidekeep.soon")
local workspace = require("sidekeep.workspace")

---@class sidekeep.Current
---@field session? sidekeep.Session Absent until the first prompt of a new session.
---@field problem? string Why the last attempt to connect or to send failed.
local M = {}

---@type fun(news?: sidekeep.Item[])[]
local watchers = {}
---Whether it is settled which session to show.
local is_chosen = false
---@type fun(connected: boolean)[]?
local waiting

---@param watcher fun(news?: sidekeep.Item[]) It is given the items that were just pushed.
function M.watch(watcher)
  table.insert(watchers, watcher)
end

---Commands and subsessions change files without an event that says so.
local keep_reloading
keep_reloading = soon(1000, function()
  buffers.refresh()
  local session = M.session
  if session and session:is_followed() and session.state and session.state.status == "running" then
    keep_reloading()
  end
end)

---@param news? sidekeep.Item[]
local function changed(news)
  if news then
    buffers.refresh()
  end
  keep_reloading()
  for _, watcher in ipairs(watchers) do
    watcher(news)
  end
end

---@param problem? string
function M.set_problem(problem)
  M.problem = problem
  changed()
end

---Call it before a prompt or a command.
function M.prepare_to_act()
  if M.session then
    M.session.advice = nil
    M.session:attach()
    changed()
  end
end

---@param id? string Without one, the next prompt starts a session.
---@param options? sidekeep.FollowOptions
function M.switch(id, options)
  if M.session then
    M.session:leave()
  end
  M.session = id and Session.follow(id, changed, options) or nil
  is_chosen = true
  draft.enter(id)
  if id then
    workspace.remember_session(id)
  end
  M.set_problem(nil)
end

-- A session that was only looked at is followed as soon as it is known to be at work.
inbox.watch(function()
  local entry = inbox.entry_of(M.session)
  if entry and (entry.kind == "running" or entry.kind == "question") then
    M.session:attach()
  end
end)

---Moves to the workspace of the current directory, if that is another.
---@return boolean has_moved
function M.follow_directory()
  local root = workspace.find()
  if root == workspace.root then
    return false
  end
  draft.leave()
  draft.flush()
  front.stop()
  if M.session then
    M.session:leave()
  end
  workspace.root = root
  M.session = nil
  is_chosen = false
  waiting = nil
  inbox.take(nil)
  M.set_problem(nil)
  return true
end

---Takes up the session that needs the person or is at work, else the one last shown here, else the latest.
---@param done fun(connected: boolean)
function M.connect(done)
  if M.session and not (M.session:is_followed() and (M.session.sequence or not M.session.problem)) then
    M.switch(M.session.id)
  end
  if is_chosen then
    return done(true)
  elseif waiting then
    waiting[#waiting + 1] = done
    return
  end
  waiting = { done }
  front.request("sessions", {}, function(refusal, result)
    local callbacks = waiting or {}
    waiting = nil
    if refusal then
      M.set_problem(refusal.message)
    elseif not is_chosen then
      local last = inbox.latest and inbox.latest.next or workspace.last_session()
      local found = vim.iter(result.sessions):find(function(session)
        return session.sessionId == last
      end) or result.sessions[1]
      M.switch(found and found.sessionId)
    end
    for _, callback in ipairs(callbacks) do
      callback(not refusal)
    end
  end)
end

---@param use fun(session: sidekeep.Session)
function M.with(use)
  M.connect(function(connected)
    local session = M.session
    if not connected then
      return
    elseif not session then
      return say.info("There is no session yet. Send a prompt first.")
    end
    use(session)
  end)
end

---Warns if another session is on show, in which a list's event numbers would mean something else.
---@param id string
---@return boolean
function M.is_still(id)
  local is_same = M.session ~= nil and M.session.id == id
  if not is_same then
    say.warn("That list is of another session; open it again.")
  end
  return is_same
end

---Calls a method about the session.
---@param method string
---@param params? table
---@param done? fun(result: any)
function M.call(method, params, done)
  M.with(function(session)
    front.call(method, vim.tbl_extend("error", { sessionId = session.id }, params or {}), done)
  end)
end

---Sends a prompt. It starts a session if there is none, and shows a refusal under the transcript.
---@param method "prompt"|"comment"
---@param params table
---@param done fun(succeeded: boolean)
function M.prompt(method, params, done)
  ---@param refusal? sidekeep.Refusal
  local function finish(refusal)
    M.set_problem(refusal and refusal.message)
    done(not refusal)
  end
  ---@param id string
  local function send(id)
    M.prepare_to_act()
    front.request(method, vim.tbl_extend("error", { sessionId = id }, params), finish)
  end
  M.connect(function(connected)
    if not connected then
      return done(false)
    elseif M.session then
      return send(M.session.id)
    end
    -- The model is checked first, so that a missing one leaves no empty session behind.
    front.request("createSession", { model = "" }, function(refusal, created)
      if refusal then
        return finish(refusal)
      end
      draft.move_to(created.sessionId)
      M.switch(created.sessionId)
      send(created.sessionId)
    end)
  end)
end

return M
