-- The keys of a transcript, and a subsession's transcript in a window of its own.
local Session = require("sidekeep.session")
local Transcript = require("sidekeep.transcript")
local keys = require("sidekeep.ui.keys")
local say = require("sidekeep.say")
local soon = require("sidekeep.soon")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local workspace = require("sidekeep.workspace")

local M = {}

---@param transcript sidekeep.Transcript
---@param session fun(): sidekeep.Session?
---@param more table<string, function> Further actions.
function M.bind(transcript, session, more)
  keys.bind(
    transcript.page.buffer,
    vim.tbl_extend("error", more, {
      toggle = function()
        transcript:toggle()
      end,
      next = function()
        transcript:jump(1)
      end,
      previous = function()
        transcript:jump(-1)
      end,
      open = transcript.page:on_item(function(item)
        if item.is_heading then
          assert(session()):read(0)
        elseif item.linkedSession then
          M.open_child(item.linkedSession)
        elseif item.location then
          window.edit(workspace.absolute(item.location.path), item.location.line)
        else
          transcript:toggle()
        end
      end),
    })
  )
end

---Shows a session beside the current one. A session is followed only once, so the current one is refused.
---@param id string
function M.open_child(id)
  if Session.is_followed_by_id(id) then
    return say.info("That session is on show already.")
  end
  local transcript = Transcript.new("subsession/" .. id)
  local session, float
  session = Session.follow(
    id,
    soon(30, function()
      if transcript.page:exists() then
        transcript:draw(session)
      end
      local title = session.state and session.state.title or ""
      if title ~= "" and vim.api.nvim_win_is_valid(float) then
        vim.api.nvim_win_set_config(float, { title = " " .. text.gist(title, 70) .. " " })
      end
    end)
  )
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = transcript.page.buffer,
    callback = function()
      session:leave()
    end,
  })
  float = window.float(transcript.page.buffer, "Session")
  transcript:dress(float)
  M.bind(transcript, function()
    return session
  end, {})
end

return M
