-- Follows one session: its items, the reply that is arriving, and its state.
local Items = require("sidekeep.transcript.items")
local front = require("sidekeep.front")
local soon = require("sidekeep.soon")

---How many items are read at a time. One page is shown until the user asks for all.
local PAGE = 500

---@class sidekeep.Session
---@field id string
---@field items sidekeep.Items
---@field sequence? integer The event that the items stand at, once attached.
---@field state? sidekeep.State The last good one.
---@field tree? sidekeep.Tree
---@field draft? sidekeep.Draft
---@field outputs table<string, string> The last lines of each running command, by its step.
---@field is_attached? boolean
---@field sought? integer The position of an item that is to be scrolled to.
---@field assist? sidekeep.Assist
---@field notice? string A passing trouble.
---@field advice? string What the person can do about the settings. It stays until their next prompt or command.
---@field problem? string Why the view may be out of date.
---@field changed fun(news?: sidekeep.Item[])
---@field refresh_tree fun()
local Session = {}
Session.__index = Session

---@type table<string, sidekeep.Session>
local followed = {}

---@class sidekeep.FollowOptions
---@field sought? integer
---@field only_looks? boolean Attaching starts the service, which resumes turns, so it is left until `attach`.

---@param id string
---@param changed fun(news?: sidekeep.Item[])
---@param options? sidekeep.FollowOptions
---@return sidekeep.Session
function Session.follow(id, changed, options)
  local self = setmetatable({ id = id, items = Items.new(), outputs = {}, changed = changed }, Session)
  self.sought = options and options.sought
  self.refresh_tree = soon(100, function()
    self:ask("tree", {}, function(tree)
      self.tree = tree
    end)
  end)
  followed[id] = self
  if options and options.only_looks then
    self:begin("state", {})
  else
    self:attach()
  end
  return self
end

function Session:attach()
  if not self.is_attached then
    self.is_attached = true
    self:begin("attach", { transcript = true })
  end
end

---@package
---@param method "attach"|"state"
---@param params table
function Session:begin(method, params)
  self:ask(method, params, function(result)
    self.sequence, self.state = result.sequence, result.state
    self.draft, self.assist = result.state.draft, result.state.assist
    self:read(self.sought or self.items.floor)
    self.refresh_tree()
  end)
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

---Reads pages from the end, back to a position.
---@param floor number
---@param before? integer
function Session:read(floor, before)
  self:ask("transcript", { atSequence = self.sequence, beforePosition = before, limit = PAGE }, function(page)
    self.items:put_page(page)
    if page.hasMore and page.items[1].position > floor then
      self:read(floor, page.items[1].position)
    end
  end)
end

function Session:leave()
  if followed[self.id] == self then
    followed[self.id] = nil
    if self.is_attached and front.is_running() then
      front.request("detach", { sessionId = self.id }, function() end)
    end
  end
end

---@return boolean
function Session:is_followed()
  return followed[self.id] == self
end

---@param id string
---@return boolean
function Session.is_followed_by_id(id)
  return followed[id] ~= nil
end

---@param news { sequence: integer, items: sidekeep.Item[], earlierChanged?: boolean, state?: sidekeep.State }
function Session:take_items(news)
  self.sequence = news.sequence
  self.state = news.state or self.state
  self.notice = nil
  self.items:put(news.items)
  for _, item in ipairs(news.items) do
    if item.status ~= "running" and item.status ~= "waiting" and item.status ~= "pending" then
      self.outputs[item.id] = nil
    end
    if self.draft and (item.replyId == self.draft.replyId or item.kind == "turn") then
      self.draft = nil
    end
  end
  if news.earlierChanged then
    self:read(self.items.floor)
  end
  self.changed(news.items)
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
  local session = followed[params.sessionId]
  if not session or name == "reviewChanged" then
    return
  elseif name == "items" then
    return session:take_items(params)
  elseif name == "delta" then
    session:take_delta(params)
  elseif name == "output" then
    session.outputs[params.stepId] = params.text
  elseif name == "assist" then
    session.assist = params
  elseif name == "treeChanged" then
    session.refresh_tree()
  elseif name == "notice" and params.code == "CONFIG_INVALID" then
    session.advice = params.message
  elseif name == "notice" then
    session.notice = params.message
  end
  session.changed()
end
front.listen(hear)

return Session
