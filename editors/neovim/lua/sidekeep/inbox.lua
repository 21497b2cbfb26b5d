-- What needs the person in the whole workspace, as Sidekeep last sent it.
local front = require("sidekeep.front")

---@class sidekeep.InboxModule
---@field latest? sidekeep.Inbox
local M = {}

---@type fun(is_first: boolean)[]
local watchers = {}

---@param watcher fun(is_first: boolean) The first list of a workspace holds no news.
function M.watch(watcher)
  table.insert(watchers, watcher)
end

---The last event of each session when it was marked as seen, which Sidekeep's list learns a moment later.
---@type table<string, integer>
local seen = {}

---@param session sidekeep.Session
function M.mark_seen(session)
  seen[session.id] = session.sequence
  front.request("markSeen", { sessionId = session.id }, function() end)
end

---@param inbox? sidekeep.Inbox
function M.take(inbox)
  for _, entry in ipairs(inbox and inbox.entries or {}) do
    local is_seen = entry.kind == "finished" and entry.sequence <= (seen[entry.sessionId] or -1)
    entry.needsYou = entry.needsYou and not is_seen
  end
  local is_first = M.latest == nil
  M.latest = inbox
  for _, watcher in ipairs(watchers) do
    watcher(is_first)
  end
end

---@return sidekeep.InboxEntry[]
function M.entries()
  return M.latest and M.latest.entries or {}
end

---@param session? sidekeep.Session
---@return sidekeep.InboxEntry?
function M.entry_of(session)
  return vim.iter(M.entries()):find(function(entry)
    return session ~= nil and entry.sessionId == session.id
  end)
end

---@param session? sidekeep.Session
---@return sidekeep.InboxEntry[] entries Those of the other sessions that need the person.
function M.others(session)
  return vim.tbl_filter(function(entry)
    return entry.needsYou == true and not (session and entry.sessionId == session.id)
  end, M.entries())
end

front.listen(function(name, params)
  if name == "inbox" then
    M.take(params)
  elseif name == "started" then
    front.request("watch", {}, function(refusal, inbox)
      if not refusal then
        M.take(inbox)
      end
    end)
  end
end)

return M
