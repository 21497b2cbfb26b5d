-- Follows one session: its events as a log, the reply that is arriving, and the service's view of it.
local Log = require("sidekeep.transcript.log")
local front = require("sidekeep.front")
local soon = require("sidekeep.soon")

---How many of the latest events are shown until the user asks for all.
local RECENT = 2000

---@class sidekeep.Session
---@field id string
---@field log sidekeep.Log
---@field sequence? integer The last event taken, once attached.
---@field live_after integer The state from the last attach takes in the events up to this one.
---@field package news_after integer Later events are news, and not history.
---@field state? sidekeep.State The last good one.
---@field tree? sidekeep.Tree
---@field draft? sidekeep.Draft
---@field assist? sidekeep.Assist
---@field notice? string A passing trouble.
---@field problem? string Why the view may be out of date.
---@field changed fun(event?: sidekeep.Event) The event is given if it is news.
---@field refresh fun()
---@field refresh_tree fun()
local Session = {}
Session.__index = Session

---@type table<string, sidekeep.Session>
local followed = {}

---@param id string
---@param changed fun(event?: sidekeep.Event)
---@return sidekeep.Session
function Session.follow(id, changed)
  local self =
    setmetatable({ id = id, log = Log.new(0), live_after = 0, news_after = 0, changed = changed }, Session)
  self.refresh = soon(40, function()
    self:ask("state", {}, function(result)
      self.state, self.assist = result.state, result.state.assist
    end)
  end)
  self.refresh_tree = soon(100, function()
    self:ask("tree", {}, function(tree)
      self.tree = tree
    end)
  end)
  followed[id] = self
  self:ask("state", {}, function(result)
    self.state, self.news_after = result.state, result.sequence
    self:attach(math.max(0, result.sequence - RECENT))
  end)
  return self
end

---A refusal leaves the last good view, with the reason under it.
---@package
---@param method string
---@param params table
---@param take fun(result: any)
function Session:ask(method, params, take)
  if followed[self.id] ~= self then
    return
  end
  params.sessionId = self.id
  front.request(method, params, function(refusal, result)
    if followed[self.id] == self then
      self.problem = refusal and refusal.message
      if not refusal then
        take(result)
      end
      self.changed()
    end
  end)
end

---Starts the log again, after that event.
---@param after integer
function Session:attach(after)
  self:ask("attach", { afterSequence = after }, function(result)
    self.log, self.sequence, self.live_after = Log.new(after), after, result.sequence
    self.state, self.draft, self.assist = result.state, result.state.draft, result.state.assist
    self.refresh_tree()
  end)
end

function Session:leave()
  if followed[self.id] == self then
    followed[self.id] = nil
    if front.is_running() then
      front.request("detach", { sessionId = self.id }, function() end)
    end
  end
end

---@return boolean
function Session:is_followed()
  return followed[self.id] == self
end

---@param event sidekeep.Event
function Session:take_event(event)
  if event.sequence - 1 ~= self.sequence then
    return
  end
  self.sequence = event.sequence
  self.log:take(event)
  local is_news = event.sequence > self.news_after
  self.news_after = math.max(self.news_after, event.sequence)
  if event.sequence <= self.live_after then
    return self.changed(is_news and event or nil)
  end
  local ends_draft = self.draft and event.payload.reply_id == self.draft.replyId
  if ends_draft or event.payload.state == "turn_ended" then
    self.draft = nil
  end
  self.notice = nil
  self.refresh()
  self.changed(event)
end

---@param delta { replyId: string, offset: integer, kind: string, text: string }
function Session:take_delta(delta)
  if not self.draft or self.draft.replyId ~= delta.replyId then
    self.draft, self.notice = { replyId = delta.replyId, text = "", reasoning = "" }, nil
  end
  local before = self.draft[delta.kind]
  if before then
    self.draft[delta.kind] = before:sub(1, delta.offset) .. delta.text
  end
end

---@param name string
---@param params table
local function hear(name, params)
  if name == "exit" or name == "stopping" then
    for id, session in pairs(followed) do
      if name == "exit" then
        followed[id], session.problem = nil, params.message
      else
        session.notice = "The service was stopped. Your next prompt starts it again."
      end
      session.changed()
    end
    return
  end
  local session = followed[params.sessionId or params.session_id]
  if not session then
    return
  elseif name == "event" then
    return session:take_event(params)
  elseif name == "delta" then
    session:take_delta(params)
  elseif name == "assist" then
    session.assist = params
  elseif name == "treeChanged" then
    session.refresh_tree()
  elseif name == "notice" then
    session.notice = params.message
  end
  session.changed()
end
front.listen(hear)

return Session
