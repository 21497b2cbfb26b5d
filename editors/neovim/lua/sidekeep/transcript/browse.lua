-- The keys of a transcript, and a subsession's transcript in a window of its own.
local Session = require("sidekeep.session")
local Transcript = require("sidekeep.transcript")
local keys = require("sidekeep.ui.keys")
local soon = require("sidekeep.soon")
local step = require("sidekeep.transcript.step")
local window = require("sidekeep.ui.window")
local workspace = require("sidekeep.workspace")

local M = {}

local function toggle_fold()
  vim.cmd("silent! normal! za")
end

---@param transcript sidekeep.Transcript
---@param session fun(): sidekeep.Session?
---@param more table<string, function> Further actions.
function M.bind(transcript, session, more)
  keys.bind(
    transcript.page.buffer,
    vim.tbl_extend("error", more, {
      toggle = toggle_fold,
      next = function()
        transcript:jump(1)
      end,
      previous = function()
        transcript:jump(-1)
      end,
      open = transcript.page:on_item(function(item)
        local path, row = step.place(item.step or { tool = "", params = {} })
        if item.is_heading then
          assert(session()):attach(0)
        elseif item.node then
          M.open_child(item.node)
        elseif path then
          window.edit(workspace.absolute(path), row)
        else
          toggle_fold()
        end
      end),
    })
  )
end

---@param id string
function M.open_child(id)
  local transcript = Transcript.new("subsession/" .. id)
  local session
  session = Session.follow(
    id,
    soon(30, function()
      if transcript.page:exists() then
        transcript:draw(session)
      end
    end)
  )
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = transcript.page.buffer,
    callback = function()
      session:leave()
    end,
  })
  transcript:dress(window.float(transcript.page.buffer, "Subsession " .. id))
  M.bind(transcript, function()
    return session
  end, {})
end

return M
