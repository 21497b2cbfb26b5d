-- The column at the side: the current session's transcript, with the prompt under it.
local Transcript = require("sidekeep.transcript")
local bars = require("sidekeep.bars")
local browse = require("sidekeep.transcript.browse")
local completion = require("sidekeep.completion")
local config = require("sidekeep.config")
local current = require("sidekeep.current")
local draft = require("sidekeep.draft")
local inbox = require("sidekeep.inbox")
local prompt = require("sidekeep.prompt")
local question = require("sidekeep.question")
local say = require("sidekeep.say")
local soon = require("sidekeep.soon")
local window = require("sidekeep.ui.window")

local M = {}

local TALLEST_PROMPT = 12
local WIDEST_FOR_QUESTION = 100
local LEAST_BESIDE = 10

---@class sidekeep.PanelWindows
---@field transcript integer
---@field prompt integer
---@field height? integer The prompt's, as it was last set.
---@field widened? { from: integer, to: integer }

---@type sidekeep.Transcript?
local transcript
---@type sidekeep.PanelWindows?
local windows

---@return integer? window The transcript's, if it is in this tab page.
function M.window()
  local is_here = windows and vim.list_contains(vim.api.nvim_tabpage_list_wins(0), windows.transcript)
  return windows and is_here and windows.transcript or nil
end

---Widens the panel while the person is in it, and a question is open that it could not show whole.
---@param open sidekeep.PanelWindows
---@param asked? sidekeep.Question
local function make_room_for(open, asked)
  local width = vim.api.nvim_win_get_width(open.transcript)
  if not (asked and vim.list_contains({ open.transcript, open.prompt }, vim.api.nvim_get_current_win())) then
    if open.widened and open.widened.to == width then
      vim.api.nvim_win_set_width(open.transcript, open.widened.from)
    end
    open.widened = nil
  elseif not open.widened then
    local rows, widest = 0, math.min(WIDEST_FOR_QUESTION, vim.o.columns - LEAST_BESIDE)
    for _, row in ipairs(question.render(asked)) do
      -- Lines break at words, and hang under their margin.
      rows = rows + math.max(1, math.ceil(vim.fn.strwidth(row.text) / math.max(1, width - 8)))
    end
    if rows > vim.fn.winheight(open.transcript) and widest > width then
      vim.api.nvim_win_set_width(open.transcript, widest)
      open.widened = { from = width, to = vim.api.nvim_win_get_width(open.transcript) }
    end
  end
end

local function draw()
  if not (windows and transcript and transcript.page:exists()) then
    return
  end
  local session = current.session
  local state = session and session.state
  window.set(
    windows.transcript,
    { winbar = bars.title(session, vim.api.nvim_win_get_width(windows.transcript)) }
  )
  window.set(windows.prompt, { winbar = bars.prompt(state) })
  if bars.owns_status_lines() then
    window.set(windows.transcript, { statusline = bars.status_line(state) })
    window.set(windows.prompt, { statusline = " " })
  end
  local chip = prompt.draw_chip(vim.api.nvim_win_get_width(windows.prompt))
  local needed = math.min(chip or vim.api.nvim_win_text_height(windows.prompt, {}).all, TALLEST_PROMPT)
  local height = math.max(needed, config.options.prompt_height) + 1
  -- A height that the user chose stays until the text needs another.
  if height ~= windows.height then
    windows.height = height
    vim.api.nvim_win_set_height(windows.prompt, height)
    vim.api.nvim_win_call(windows.prompt, function()
      vim.fn.winrestview({ topline = 1, skipcol = 0 })
    end)
  end
  local asked = state and state.questions[1]
  make_room_for(windows, asked)
  transcript:draw(session, current.problem)
  question.shown = session and asked and { session = session.id, question = asked } or nil
end

M.redraw = soon(30, draw)
current.watch(M.redraw)
draft.watch(M.redraw)
inbox.watch(M.redraw)

function M.close()
  local open = windows
  windows, question.shown = nil, nil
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
  local actions = vim.tbl_extend("error", question.actions(), { close = M.close })
  for action, command in pairs({ interrupt = "interrupt", inbox = "next", review = "review" }) do
    actions[action] = function()
      vim.cmd.Sidekeep(command)
    end
  end
  return actions
end

---@return sidekeep.Transcript
local function make_transcript()
  local made = Transcript.new("transcript")
  local actions = shared_actions()
  actions.write = M.write
  for _, action in ipairs({ "fork", "revert" }) do
    actions[action] = made.page:on_item(function(item)
      local point = item.position and assert(current.session).items:point_of(item)
      if not point then
        return say.info("There is no point to go back to here.")
      end
      local flag = action == "revert" and point.filesOnly and " --files-only" or ""
      require("sidekeep.slash").run(("/%s %d%s"):format(action, point.sequence, flag))
    end)
  end
  browse.bind(made, function()
    return current.session
  end, actions)
  return made
end

---The two windows live and die together, and never keep Neovim open by themselves.
---@param open sidekeep.PanelWindows
local function watch_windows(open)
  local group = vim.api.nvim_create_augroup("sidekeep.panel", {})
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    pattern = { tostring(open.transcript), tostring(open.prompt) },
    callback = function()
      windows, question.shown = nil, nil
      vim.schedule(function()
        window.close(open.prompt)
        window.close(open.transcript)
      end)
    end,
  })
  -- Neovim gives the rows of a split that closes below, such as a terminal, all to the prompt.
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    callback = function()
      local before = windows == open and vim.api.nvim_win_get_height(open.prompt)
      vim.schedule(function()
        if windows == open and vim.api.nvim_win_get_height(open.prompt) ~= before then
          open.height = nil
          draw()
        end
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
  local function follow_directory()
    if M.window() and current.follow_directory() then
      M.show()
    end
  end
  vim.api.nvim_create_autocmd("TabEnter", { group = group, callback = follow_directory })
  vim.api.nvim_create_autocmd("DirChanged", {
    group = group,
    pattern = { "global", "tabpage", "window" },
    callback = function()
      if not vim.v.event.changed_window then
        follow_directory()
      end
    end,
  })
  vim.api.nvim_create_autocmd(
    { "WinResized", "WinEnter", "InsertEnter", "InsertLeave" },
    { group = group, callback = M.redraw }
  )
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
  local input = prompt.buffer(shared_actions())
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

---Shows the panel, with the cursor in the prompt, where the keys for a question work.
function M.read()
  M.show()
  vim.api.nvim_set_current_win(assert(windows).prompt)
end

---Shows the panel, with the cursor in the prompt in Insert mode.
function M.write()
  M.read()
  vim.cmd("startinsert!")
end

---@param attachment? sidekeep.Attachment
function M.attach(attachment)
  if attachment then
    table.insert(draft.attachments, attachment)
    draft.changed()
    M.write()
  end
end

function M.toggle()
  if M.window() then
    M.close()
  else
    M.write()
  end
end

return M
