-- What has been written for a session and not sent. Sidekeep keeps it, so it outlasts Neovim.
local front = require("sidekeep.front")
local soon = require("sidekeep.soon")

---@class sidekeep.PromptDraft
---@field text string
---@field attachments sidekeep.Attachment[]
---@field comments sidekeep.Comment[]

---@class sidekeep.DraftOwner
---@field session? string Absent for the session that is not yet begun.
---@field saved? sidekeep.PromptDraft What Sidekeep has. Absent until that has been read.
---@field left? sidekeep.PromptDraft What was written when the person went elsewhere.

---@class sidekeep.DraftModule: sidekeep.PromptDraft
---@field owner? sidekeep.DraftOwner Absent until it is settled which session is on show.
local M = { text = "", attachments = {}, comments = {} }

---Quitting waits this long for the draft to be kept, in milliseconds.
local TIMEOUT_MS = 2000
---It is unlike any draft, so that the next save is not skipped.
---@type sidekeep.PromptDraft
local UNKNOWN = { text = "\0", attachments = {}, comments = {} }

local unanswered = 0
---@type fun()[]
local watchers = {}

---@param watcher fun()
function M.watch(watcher)
  table.insert(watchers, watcher)
end

---@return sidekeep.PromptDraft
local function copy()
  return vim.deepcopy({ text = M.text, attachments = M.attachments, comments = M.comments })
end

---@param first string
---@param second string
---@return string
local function joined(first, second)
  return (first == "" or first == second) and second or second == "" and first or first .. "\n\n" .. second
end

---@param first table
---@param second sidekeep.PromptDraft
---@return sidekeep.PromptDraft
local function merged(first, second)
  return {
    text = joined(first.text or "", second.text),
    attachments = vim.list_extend(vim.deepcopy(first.attachments or {}), second.attachments),
    comments = vim.list_extend(vim.deepcopy(first.comments or {}), second.comments),
  }
end

---@param method string
---@param owner sidekeep.DraftOwner
---@param params table
---@param answer sidekeep.Answer
local function request(method, owner, params, answer)
  unanswered = unanswered + 1
  params = vim.tbl_extend("error", params, { sessionId = owner.session, front = "neovim" })
  front.request(method, params, function(...)
    answer(...)
    unanswered = unanswered - 1
  end)
end

---@param owner sidekeep.DraftOwner
---@param draft sidekeep.PromptDraft
local function write(owner, draft)
  if owner.saved and not vim.deep_equal(owner.saved, draft) then
    owner.saved = draft
    request("saveDraft", owner, draft, function(refusal)
      if refusal then
        owner.saved = UNKNOWN
        require("sidekeep.say").warn("The draft could not be kept: " .. refusal.message)
      end
    end)
  end
end

function M.save()
  if M.owner then
    write(M.owner, copy())
  end
end

---@return boolean
local function is_written()
  return M.text ~= "" or #M.attachments > 0 or #M.comments > 0
end

---Saves it even unchanged, since another window may have taken it over and cleared it.
local function secure()
  if is_written() and M.owner and M.owner.saved then
    M.owner.saved = UNKNOWN
  end
  M.save()
end

---Returns once Sidekeep has it.
function M.flush()
  -- Nothing can be saved before its session is known, and the stored draft has been read.
  vim.wait(TIMEOUT_MS, function()
    return not is_written() or (M.owner ~= nil and M.owner.saved ~= nil)
  end, 2)
  secure()
  vim.wait(TIMEOUT_MS, function()
    return unanswered == 0
  end, 2)
end

local save_soon = soon(300, M.save)

---Call it after changing a field.
function M.changed()
  save_soon()
  for _, watcher in ipairs(watchers) do
    watcher()
  end
end

---@param text string
function M.set_text(text)
  M.text = text
  M.changed()
end

---@param text string It goes before what has been written.
function M.prepend(text)
  M.set_text(joined(text, M.text))
end

---@param draft sidekeep.PromptDraft
local function replace(draft)
  M.text, M.attachments, M.comments = draft.text, draft.attachments, draft.comments
  M.changed()
end

---@return sidekeep.PromptDraft
local function empty()
  return { text = "", attachments = {}, comments = {} }
end

---Keeps the draft for its session, and empties the input.
function M.leave()
  if M.owner then
    secure()
    M.owner.left, M.owner = copy(), nil
    replace(empty())
  end
end

---Brings back a session's draft. What is written before that arrives comes after it.
---@param session? string
function M.enter(session)
  if M.owner and M.owner.session == session and M.owner.saved then
    return
  elseif not (M.owner and M.owner.session == session) then
    M.leave()
  end
  ---@type sidekeep.DraftOwner
  local owner = { session = session }
  M.owner = owner
  request("readDraft", owner, {}, function(refusal, stored)
    if refusal then
      return
    end
    owner.saved = merged(stored, empty())
    if M.owner == owner then
      replace(merged(stored, copy()))
    elseif owner.left then
      write(owner, merged(stored, owner.left))
    end
  end)
end

---Gives the draft to the session that has just been made for it.
---@param session string
function M.move_to(session)
  local owner = M.owner
  if owner and owner.saved then
    local before = { session = owner.session, saved = owner.saved }
    owner.session, owner.saved = session, empty()
    M.save()
    write(before, empty())
  else
    M.owner = nil
  end
end

---Takes out what has been sent, also if the person has gone to another session meanwhile.
---@param owner? sidekeep.DraftOwner
---@param sent sidekeep.PromptDraft
function M.remove(owner, sent)
  local left = owner and owner.left
  local from = left or copy()
  ---@generic T
  ---@param all T[]
  ---@param gone T[]
  ---@return T[]
  local function without(all, gone)
    return vim.tbl_filter(function(one)
      return not vim.iter(gone):any(function(other)
        return vim.deep_equal(one, other)
      end)
    end, all)
  end
  local first, last = from.text:find(sent.text, 1, true)
  local rest = {
    text = first and from.text:sub(1, first - 1) .. from.text:sub(last + 1) or from.text,
    attachments = without(from.attachments, sent.attachments),
    comments = without(from.comments, sent.comments),
  }
  if owner and left then
    return write(owner, rest)
  end
  replace(rest)
  M.save()
end

local group = vim.api.nvim_create_augroup("sidekeep.draft", {})
vim.api.nvim_create_autocmd("FocusLost", { group = group, callback = M.save })
-- At VimLeavePre the language servers are being stopped already.
vim.api.nvim_create_autocmd("ExitPre", { group = group, callback = M.flush })

return M
