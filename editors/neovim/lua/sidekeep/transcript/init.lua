-- Draws a session in a buffer. Only what changed is touched, so the cursor and the folds stay.
local Page = require("sidekeep.ui.page")
local item = require("sidekeep.transcript.item")
local line = require("sidekeep.ui.line")
local tail = require("sidekeep.transcript.tail")
local window = require("sidekeep.ui.window")

---@class sidekeep.Drawn
---@field item sidekeep.Item
---@field lines sidekeep.Line[] The first is blank if the item stands apart from the one before.
---@field fold? sidekeep.Fold
---@field width integer The columns for which it was laid out.
---@field output? string
---@field last integer The row at which it ends.

---@class sidekeep.Transcript
---@field page sidekeep.Page
---@field private items? sidekeep.Items
---@field private floor? number
---@field private is_drawing? boolean It stays set if CTRL-C breaks a drawing off.
---@field private drawn sidekeep.Drawn[]
local Transcript = {}
Transcript.__index = Transcript

---@param name string
---@return sidekeep.Transcript
function Transcript.new(name)
  return setmetatable({ page = Page.new(name, "sidekeep"), drawn = {} }, Transcript)
end

---Folds are made by hand, since Neovim computes none while the user types in the prompt.
---@param windows integer[]
---@param drawn sidekeep.Drawn[]
local function fold(windows, drawn)
  local commands = {}
  for _, one in ipairs(drawn) do
    if one.fold then
      local first = one.last - #one.lines + one.fold.from
      table.insert(commands, ("%d,%dfold"):format(first, one.last))
      commands[#commands + 1] = one.fold.is_open and first .. "foldopen" or nil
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
    -- What has gone from the end, such as a question, would otherwise leave the window half empty.
    if vim.fn.winline() < vim.fn.winheight(0) and vim.fn.line("w0") > 1 then
      vim.cmd("normal! zb")
    end
  end)
end

---@param shown integer A window that has just begun to show it.
function Transcript:dress(shown)
  local colours = vim.wo[shown].winhighlight:gsub(",?Folded:%w+", ""):gsub("^,", "")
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
  fold({ shown }, self.drawn)
  self:scroll_to_end(shown)
end

---@param one sidekeep.Item
---@param before? sidekeep.Drawn
---@param start integer The rows before it.
---@param width integer
---@param output? string
---@return sidekeep.Drawn
local function lay_out(one, before, start, width, output)
  local lines, its_fold = item.render(one, width, output)
  if before and not (one.kind == "step" and before.item.kind == "step") then
    table.insert(lines, 1, line.new())
    its_fold = its_fold and { from = its_fold.from + 1, is_open = its_fold.is_open }
  end
  return { item = one, lines = lines, fold = its_fold, last = start + #lines, width = width, output = output }
end

---Redraws in place each item that changed, and lays out afresh all after one that came or moved.
---@private
---@param items sidekeep.Item[]
---@param start integer The rows of the heading.
---@param width integer
---@param outputs table<string, string>
---@return sidekeep.Drawn[] fresh, sidekeep.Line[] new_lines, integer kept_rows
function Transcript:update(items, start, width, outputs)
  local drawn, fresh, lines, index = self.drawn, {}, {}, 1
  while items[index] and drawn[index] and items[index].id == drawn[index].item.id do
    local old, output = drawn[index], outputs[items[index].id]
    local is_misfit = old.width ~= width and item.depends_on_width(old.item)
    if old.item ~= items[index] or old.output ~= output or is_misfit then
      drawn[index] = lay_out(items[index], drawn[index - 1], start, width, output)
      self.page:splice(start, #old.lines, drawn[index].lines)
      table.insert(fresh, drawn[index])
    end
    start = start + #drawn[index].lines
    drawn[index].last, index = start, index + 1
  end
  self.drawn = vim.list_slice(drawn, 1, index - 1)
  for new = index, #items do
    self.drawn[new] = lay_out(items[new], self.drawn[new - 1], start + #lines, width, outputs[items[new].id])
    vim.list_extend(lines, self.drawn[new].lines)
    table.insert(fresh, self.drawn[new])
  end
  return fresh, lines, start
end

---@param windows integer[]
---@return integer columns Those that the narrowest has for text, beside its margin.
local function width_of(windows)
  return vim.iter(windows):map(vim.api.nvim_win_get_width):fold(vim.o.columns, math.min) - 1
end

---@param session? sidekeep.Session
---@param problem? string
function Transcript:draw(session, problem)
  local items, windows = session and session.items, vim.fn.win_findbuf(self.page.buffer)
  local starts_over = self.is_drawing or items ~= self.items or (items and items.floor) ~= self.floor
  self.is_drawing = true
  -- A reader who has moved up is left in peace.
  local following = vim.tbl_filter(function(shown)
    local is_elsewhere = shown ~= vim.api.nvim_get_current_win()
    return starts_over
      or vim.fn.line(".", shown) == #self.page.lines
      or (is_elsewhere and vim.fn.line("w$", shown) == #self.page.lines)
  end, windows)
  local heading = items and items.has_more and { line.dim("… <CR> loads the earlier part"), line.new() }
    or {}
  if starts_over then
    self.items, self.floor, self.drawn = items, items and items.floor, {}
    self.page:set(#heading > 0 and line.about(heading, { is_heading = true }) or { line.new() })
    vim.tbl_map(erase_folds, windows)
  end
  local width = width_of(windows)
  local drawable = vim.tbl_filter(item.is_drawn, items and items:list() or {})
  local fresh, lines, kept = self:update(drawable, #heading, width, session and session.outputs or {})
  self.page:set(vim.list_extend(lines, tail.render(session, problem, width)), kept)
  fold(windows, fresh)
  self.is_drawing = false
  for _, shown in ipairs(following) do
    self:scroll_to_end(shown)
  end
  if session and session.sought and session.items.floor <= session.sought then
    self:reveal(session.sought, windows)
    session.sought = nil
  end
end

---Scrolls to the item at a position, or to the last one before it.
---@private
---@param position integer
---@param windows integer[]
function Transcript:reveal(position, windows)
  local found = vim.iter(self.drawn):rev():find(function(one)
    return one.item.position <= position
  end)
  for _, shown in ipairs(found and windows or {}) do
    vim.api.nvim_win_call(shown, function()
      local first = found.last - #found.lines + (found.lines[1].item and 1 or 2)
      vim.cmd(("silent! %d,%dfoldopen! | normal! %dGzt"):format(first, found.last, first))
    end)
  end
end

---Moves the cursor to a neighbouring prompt.
---@param direction 1|-1
function Transcript:jump(direction)
  local lines = self.page.lines
  for row = vim.fn.line(".") + direction, direction == 1 and #lines or 1, direction do
    local one = lines[row].item
    if one and one.topic == "prompt" and one ~= (lines[row - 1] or {}).item then
      vim.cmd("normal! " .. row .. "G")
      return
    end
  end
end

---Opens or closes the fold of the item under the cursor, which may begin below the cursor.
function Transcript:toggle()
  local lines, row = self.page.lines, vim.fn.line(".")
  while vim.fn.foldlevel(row) == 0 and lines[row].item and lines[row].item == (lines[row + 1] or {}).item do
    row = row + 1
  end
  vim.cmd(("silent! %d%s"):format(row, vim.fn.foldclosed(row) == -1 and "foldclose" or "foldopen"))
end

return Transcript
