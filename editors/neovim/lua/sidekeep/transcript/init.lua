-- Draws a session in a buffer. Only what changed is touched, so the cursor and the folds stay.
local Page = require("sidekeep.ui.page")
local line = require("sidekeep.ui.line")
local tail = require("sidekeep.transcript.tail")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")

---@class sidekeep.Transcript
---@field page sidekeep.Page
---@field private log? sidekeep.Log
---@field private ends integer[] The last row of each block that is drawn; at 0, of the heading.
local Transcript = {}
Transcript.__index = Transcript

---@param name string
---@return sidekeep.Transcript
function Transcript.new(name)
  return setmetatable({ page = Page.new(name, "sidekeep"), ends = { [0] = 0 } }, Transcript)
end

---Folds are made by hand, since Neovim computes none while the user types in the prompt.
---@private
---@param windows integer[]
---@param blocks sidekeep.Block[]
function Transcript:fold(windows, blocks)
  local commands = {}
  for _, block in ipairs(blocks) do
    if block.fold then
      local first = self.ends[block.index - 1] + (block.is_apart and 2 or 1)
      table.insert(commands, ("%d,%dfold"):format(first, self.ends[block.index]))
      commands[#commands + 1] = block.fold == "open" and first .. "foldopen" or nil
    end
  end
  for _, shown in ipairs(#commands > 0 and windows or {}) do
    if vim.wo[shown].foldmethod == "manual" then
      vim.api.nvim_win_call(shown, function()
        vim.cmd(table.concat(commands, "\n"))
      end)
    end
  end
end

---@param shown integer
local function erase_folds(shown)
  vim.api.nvim_win_call(shown, function()
    vim.cmd("silent! normal! zE")
  end)
end

---@param shown integer
function Transcript:scroll_to_end(shown)
  vim.api.nvim_win_call(shown, function()
    local last = #self.page.lines
    vim.fn.winrestview({ lnum = last, col = math.max(0, #self.page.lines[last].text - 1) })
    vim.fn.winline()
  end)
end

---@param shown integer A window that has just begun to show it.
function Transcript:dress(shown)
  local colours = vim.wo[shown].winhighlight:gsub(",?Folded:%w+", "")
  window.dress(shown, {
    concealcursor = "nc",
    conceallevel = 2,
    foldenable = true,
    foldlevel = 0,
    foldmethod = "manual",
    foldtext = "",
    smoothscroll = true,
    winhighlight = (colours == "" and "" or colours .. ",") .. "Folded:SidekeepFold",
  })
  erase_folds(shown)
  self:fold({ shown }, vim.list_slice(self.log and self.log.blocks or {}, 1, #self.ends))
  self:scroll_to_end(shown)
end

---@private
---@param log? sidekeep.Log
function Transcript:restart(log)
  local heading = {}
  if log and log.after > 0 then
    local earlier = line.dim(("… %s: <CR> loads them"):format(words.count(log.after, "earlier event")))
    heading = line.about({ earlier, line.new() }, { is_heading = true })
  end
  self.page:set(#heading > 0 and heading or { line.new() })
  self.log, self.ends = log, { [0] = #heading }
  vim.tbl_map(erase_folds, vim.fn.win_findbuf(self.page.buffer))
end

---@private
---@param block sidekeep.Block
function Transcript:redraw(block)
  local start = self.ends[block.index - 1]
  local count = self.ends[block.index] - start
  self.page:splice(start, count, block.lines)
  for index = block.index, #self.ends do
    self.ends[index] = self.ends[index] + #block.lines - count
  end
end

---@param session? sidekeep.Session
---@param problem? string
function Transcript:draw(session, problem)
  local log, windows = session and session.log, vim.fn.win_findbuf(self.page.buffer)
  -- A reader who has moved up is left in peace.
  local following = vim.tbl_filter(function(shown)
    local is_elsewhere = shown ~= vim.api.nvim_get_current_win()
    return log ~= self.log
      or vim.fn.line(".", shown) == #self.page.lines
      or (is_elsewhere and vim.fn.line("w$", shown) == #self.page.lines)
  end, windows)
  if log ~= self.log then
    self:restart(log)
  end
  local drawn, fresh, lines = #self.ends, {}, {}
  if log then
    for block in pairs(log.rewritten) do
      if block.index <= drawn then
        self:redraw(block)
        table.insert(fresh, block)
      end
    end
    log.rewritten = {}
    for index = drawn + 1, #log.blocks do
      table.insert(fresh, log.blocks[index])
      self.ends[index] = self.ends[drawn] + #vim.list_extend(lines, log.blocks[index].lines)
    end
  end
  self.page:set(vim.list_extend(lines, tail.render(session, problem)), self.ends[drawn])
  self:fold(windows, fresh)
  for _, shown in ipairs(following) do
    self:scroll_to_end(shown)
  end
end

---Moves the cursor to a neighbouring prompt.
---@param direction 1|-1
function Transcript:jump(direction)
  local lines = self.page.lines
  for row = vim.fn.line(".") + direction, direction == 1 and #lines or 1, direction do
    local block = lines[row].item
    if block and block.prompt and lines[row] == block.lines[block.is_apart and 2 or 1] then
      vim.cmd("normal! " .. row .. "G")
      return
    end
  end
end

return Transcript
