-- The column at the side: the current session's transcript, with the prompt under it.
local Transcript = require("sidekeep.transcript")
local browse = require("sidekeep.transcript.browse")
local completion = require("sidekeep.completion")
local config = require("sidekeep.config")
local current = require("sidekeep.current")
local keys = require("sidekeep.ui.keys")
local prompt = require("sidekeep.prompt")
local soon = require("sidekeep.soon")
local status = require("sidekeep.status")
local text = require("sidekeep.text")
local turn = require("sidekeep.turn")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")

local M = {}

local TALLEST_PROMPT = 12

---@type sidekeep.Transcript?
local transcript
---@type { transcript: integer, prompt: integer }?
local windows

---@return boolean
function M.is_open()
  return windows ~= nil
end

---@return integer? window The transcript's, if it is in this tab page.
function M.window()
  local is_here = windows and vim.list_contains(vim.api.nvim_tabpage_list_wins(0), windows.transcript)
  return windows and is_here and windows.transcript or nil
end

---@param state? sidekeep.State
---@return string
local function title_bar(state)
  if not state then
    return window.bar({ " Sidekeep" })
  end
  local word, highlight = status.look(state.status)
  local usage = words.usage(state.usage)
  -- The title gives way first, from its end.
  local right =
    { { " " .. word, highlight }, { (usage == "" and "" or " · " .. usage) .. " ", "SidekeepDim" } }
  local room = vim.api.nvim_win_get_width(assert(windows).transcript)
    - vim.fn.strwidth(right[1][1] .. right[2][1])
  local title = text.gist(state.title == "" and "New session" or state.title, math.max(1, room - 3))
  return window.bar({ " " .. title }) .. "%<%=" .. window.bar(unpack(right))
end

---@param state? sidekeep.State
---@return string
local function prompt_bar(state)
  if #prompt.attached > 0 then
    local names = table.concat(vim.tbl_map(words.attachment, prompt.attached), ", ")
    return window.bar({ " + " .. names, "SidekeepAccent" })
      .. "%="
      .. window.bar(keys.hints({ "detach", "remove " }))
  end
  local is_busy = state and (state.status == "running" or state.status == "waiting")
  local hints = is_busy and { { "send", "steer" }, { "interrupt", "stop" } }
    or { { "send", "send" }, { "help", "keys" } }
  local plan = { state and state.mode == "plan" and " plan" or "", "SidekeepWarning" }
  local model = { " " .. words.facts(state and state.model, state and state.effort) .. " ", "SidekeepDim" }
  return window.bar({ " " }, keys.hints(unpack(hints)))
    .. "%="
    .. window.bar(plan)
    .. "%<"
    .. window.bar(model)
end

local function draw()
  if not (windows and transcript and transcript.page:exists()) then
    return
  end
  local session = current.session
  local state = session and session.state
  window.set(windows.transcript, { winbar = title_bar(state) })
  window.set(windows.prompt, { winbar = prompt_bar(state) })
  local chip = prompt.draw_chip(vim.api.nvim_win_get_width(windows.prompt))
  local needed = math.min(chip or vim.api.nvim_win_text_height(windows.prompt, {}).all, TALLEST_PROMPT)
  vim.api.nvim_win_set_height(windows.prompt, math.max(needed, config.options.prompt_height) + 1)
  transcript:draw(session, current.problem)
  local approval = state and state.approvals[1]
  turn.shown = session and approval and { sessionId = session.id, approvalId = approval.approvalId } or nil
end

M.redraw = soon(30, draw)
current.watch(M.redraw)

function M.close()
  local open = windows
  windows, turn.shown = nil, nil
  if open then
    if vim.api.nvim_get_current_win() == open.prompt then
      vim.cmd.stopinsert()
    end
    window.close(open.prompt)
    window.close(open.transcript)
  end
end

---@return table<string, function>
local function shared_actions()
  return vim.tbl_extend("error", turn.actions(), { close = M.close })
end

---@return sidekeep.Transcript
local function make_transcript()
  local made = Transcript.new("transcript")
  local actions = shared_actions()
  actions.write = M.write
  for _, action in ipairs({ "fork", "revert" }) do
    actions[action] = made.page:on_item(function(block)
      require("sidekeep.history")[action](block.point)
    end)
  end
  browse.bind(made, function()
    return current.session
  end, actions)
  return made
end

---The two windows live and die together, and never keep Neovim open by themselves.
---@param open { transcript: integer, prompt: integer }
local function watch_windows(open)
  local group = vim.api.nvim_create_augroup("sidekeep.panel", {})
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    pattern = { tostring(open.transcript), tostring(open.prompt) },
    callback = function()
      windows, turn.shown = nil, nil
      vim.schedule(function()
        window.close(open.prompt)
        window.close(open.transcript)
      end)
    end,
  })
  vim.api.nvim_create_autocmd("QuitPre", {
    group = group,
    callback = function()
      local others = vim.tbl_filter(function(one)
        local is_ours = vim.startswith(vim.bo[vim.api.nvim_win_get_buf(one)].filetype, "sidekeep")
        return not is_ours and vim.api.nvim_win_get_config(one).relative == ""
      end, vim.api.nvim_tabpage_list_wins(0))
      if M.window() and vim.deep_equal(others, { vim.api.nvim_get_current_win() }) then
        M.close()
      end
    end,
  })
  vim.api.nvim_create_autocmd("WinResized", { group = group, callback = M.redraw })
end

---Shows the panel in this tab page, and leaves the cursor where it is.
function M.show()
  current.connect(completion.fetch_commands)
  if M.window() then
    return
  end
  M.close()
  transcript = transcript and transcript.page:exists() and transcript or make_transcript()
  local options = config.options
  local width = math.floor(options.width < 1 and math.max(vim.o.columns * options.width, 40) or options.width)
  local above =
    vim.api.nvim_open_win(transcript.page.buffer, false, { split = options.side, win = -1, width = width })
  local input = prompt.buffer(shared_actions(), M.redraw)
  local below =
    vim.api.nvim_open_win(input, false, { split = "below", win = above, height = options.prompt_height + 1 })
  windows = { transcript = above, prompt = below }
  local fixed = { winfixbuf = true, winfixwidth = true, diff = false, scrollbind = false, cursorbind = false }
  window.set(above, fixed)
  transcript:dress(above)
  window.dress(below, vim.tbl_extend("error", fixed, { winfixheight = true }))
  watch_windows(windows)
  draw()
end

---Shows the panel, with the cursor in the prompt.
function M.write()
  M.show()
  vim.api.nvim_set_current_win(assert(windows).prompt)
  vim.cmd("startinsert!")
end

function M.toggle()
  if M.window() then
    M.close()
  else
    M.write()
  end
end

return M
