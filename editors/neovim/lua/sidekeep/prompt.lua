-- The buffer in which a prompt is written, with its attachments and the suggestion's chip.
local attachments = require("sidekeep.attachments")
local completion = require("sidekeep.completion")
local current = require("sidekeep.current")
local draft = require("sidekeep.draft")
local keys = require("sidekeep.ui.keys")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")

local M = {}

local namespace = vim.api.nvim_create_namespace("sidekeep.chip")
local buffer = -1
local is_sending = false

---@return string
local function content()
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n")
end

---Brings the buffer into step with the draft.
local function fill()
  if vim.api.nvim_buf_is_loaded(buffer) and content() ~= draft.text then
    local rows = vim.tbl_map(text.defuse, text.lines(draft.text))
    vim.api.nvim_buf_set_lines(buffer, 0, -1, true, rows)
    for _, shown in ipairs(#rows > 0 and vim.fn.win_findbuf(buffer) or {}) do
      vim.api.nvim_win_set_cursor(shown, { #rows, #rows[#rows] })
    end
  end
end
draft.watch(fill)

---@return string? suggestion Only while the input is empty.
local function suggestion()
  local assist = current.session and current.session.assist
  return assist and assist.suggestion ~= "" and draft.text == "" and assist.suggestion or nil
end

---Virtual text does not wrap, and nobody should accept words that they could not read.
---@param words string
---@param width integer
---@return string[]
local function wrap(words, width)
  local rows = { "" }
  for _, word in ipairs(vim.fn.split(text.defuse(words), [[ \zs\|[^\x00-\u2e7f]\zs]])) do
    if rows[#rows] ~= "" and vim.fn.strdisplaywidth(rows[#rows] .. word) > width then
      table.insert(rows, "")
    end
    rows[#rows] = rows[#rows] .. word
  end
  return rows
end

---@param width integer
---@return integer? height
function M.draw_chip(width)
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  local suggested = suggestion()
  if suggested then
    local rows = vim.tbl_map(function(row)
      return { { " " .. vim.trim(row) .. " ", "SidekeepChip" } }
    end, wrap(suggested, width - 4))
    table.insert(rows, { keys.hints({ "accept", "accept" }, { "dismiss", "dismiss" }) })
    local chip = { virt_text = table.remove(rows, 1), virt_text_pos = "overlay", virt_lines = rows }
    vim.api.nvim_buf_set_extmark(buffer, namespace, 0, 0, chip)
    return #rows + 1
  end
end

---Fills the input, and never sends.
---@return boolean accepted
function M.accept()
  local suggested = suggestion()
  if suggested then
    draft.set_text(suggested)
  end
  return suggested ~= nil
end

function M.dismiss()
  local assist = current.session and current.session.assist
  if assist and assist.suggestion ~= "" then
    current.call("dismissSuggestion", { forMessageID = assist.forMessageID })
  end
end

---Sends `words` with what is attached, and the comments. Nothing is cleared until the service has it.
---@param words string
---@param delivery "steer"|"queue"
---@param done fun(succeeded: boolean)
---@param written? string What the input holds of it.
function M.send(words, delivery, done, written)
  if is_sending then
    return done(false)
  end
  is_sending = true
  local owner, comments, quoted =
    draft.owner, vim.list_slice(draft.comments), vim.list_slice(draft.attachments)
  local attached = vim.list_extend(attachments.mentions(words), quoted)
  local params = { text = words, attachments = attached, delivery = delivery }
  params.comments = #comments > 0 and comments or nil
  current.prompt(params.comments and "comment" or "prompt", params, function(succeeded)
    if succeeded then
      draft.remove(owner, { text = written or "", attachments = quoted, comments = comments })
    end
    is_sending = false
    done(succeeded)
  end)
end

---Keeps a prompt that was given as a command and refused.
---@param words string
function M.keep(words)
  draft.set_text(vim.trim(draft.text .. "\n" .. words))
end

---Puts words in the input for the person to edit, unless they have begun to write.
---@param words string
function M.offer(words)
  if draft.text == "" then
    draft.set_text(words)
  end
end

---@param delivery "steer"|"queue"
function M.submit(delivery)
  local owner, written = draft.owner, draft.text
  local function clear()
    draft.remove(owner, { text = written, attachments = {}, comments = {} })
  end
  ---@param words? string
  ---@param chosen? "steer"|"queue"
  local function send(words, chosen)
    M.send(words or vim.trim(written), chosen or delivery, function() end, written)
  end
  if vim.startswith(vim.trim(written), "/") then
    require("sidekeep.slash").run_typed(vim.trim(written), send, clear)
  elseif vim.trim(written) ~= "" or #draft.comments > 0 then
    send()
  end
end

---@param direction 1|-1
local function recall(direction)
  local prompts, seen = { "" }, {}
  for item in vim.iter(current.session and current.session.items:list() or {}):rev() do
    local sent = item.topic == "prompt" and item.body and item.body[1].text
    if sent and not seen[sent] then
      seen[sent] = true
      table.insert(prompts, sent)
    end
  end
  -- Text that was never sent is not among them, and so is never replaced.
  local at = vim.fn.index(prompts, draft.text) + 1
  if at > 0 and prompts[at + direction] then
    draft.set_text(prompts[at + direction])
  end
end

local function accept_or_complete()
  if not M.accept() and vim.fn.mode() == "i" then
    local own = keys.of("accept") or ""
    local typed = vim.fn.pumvisible() == 1 and "<C-n>" or completion.start() and "<C-x><C-o>" or own
    vim.api.nvim_feedkeys(vim.keycode(typed), "in", false)
  end
end

---@param actions table<string, function> The panel's own.
---@return integer buffer
function M.buffer(actions)
  if vim.api.nvim_buf_is_loaded(buffer) then
    return buffer
  end
  buffer = window.scratch("prompt", "sidekeep-prompt")
  vim.bo[buffer].omnifunc = "v:lua.require'sidekeep.completion'.complete"
  vim.api.nvim_buf_attach(buffer, false, {
    on_lines = function()
      draft.set_text(content())
    end,
  })
  fill()
  ---@param action function
  ---@param argument any
  ---@return function
  local function with(action, argument)
    return function()
      action(argument)
    end
  end
  keys.bind(
    buffer,
    vim.tbl_extend("error", actions, {
      send = with(M.submit, "steer"),
      submit = with(M.submit, "steer"),
      queue = with(M.submit, "queue"),
      older = with(recall, 1),
      newer = with(recall, -1),
      accept = accept_or_complete,
      dismiss = M.dismiss,
      detach = function()
        table.remove(#draft.attachments > 0 and draft.attachments or draft.comments)
        draft.changed()
      end,
    })
  )
  return buffer
end

return M
