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
---@field assist? sidekeep.Assist
---@field notice? string A passing trouble.
---@field problem? string Why the view may be out of date.
---@field changed fun(news?: sidekeep.Item[])
---@field refresh_tree fun()
local Session = {}
Session.__index = Session

---@type table<string, sidekeep.Session>
local followed = {}

---@param id string
---@param changed fun(news?: sidekeep.Item[])
---@return sidekeep.Session
function Session.follow(id, changed)
  local self = setmetatable({ id = id, items = Items.new(), changed = changed }, Session)
  self.refresh_tree = soon(100, function()
    self:ask("tree", {}, function(tree)
      self.tree = tree
    end)
  end)
  followed[id] = self
  self:ask("attach", { transcript = true }, function(result)
    self.sequence, self.state = result.sequence, result.state
    self.draft, self.assist = result.state.draft, result.state.assist
    self:read(math.huge)
    self.refresh_tree()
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
    if front.is_running() then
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
  self.sequence, self.state, self.notice = news.sequence, news.state or self.state, nil
  self.items:put(news.items)
  for _, item in ipairs(news.items) do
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
  if not session then
    return
  elseif name == "items" then
    return session:take_items(params)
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
