-- The tab page of a review: the file itself above, and the list of files below.
local Page = require("sidekeep.ui.page")
local bars = require("sidekeep.bars")
local draft = require("sidekeep.draft")
local fetch = require("sidekeep.review.fetch")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local marks = require("sidekeep.review.marks")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")
local workspace = require("sidekeep.workspace")

local TALLEST_LIST = 8
local STATUSES = {
  added = { "A ", "SidekeepAdded" },
  modified = { "M ", "SidekeepAccent" },
  deleted = { "D ", "SidekeepRemoved" },
}

---@class sidekeep.ReviewTab
---@field files sidekeep.ReviewFile[]
---@field summary string
---@field page sidekeep.Page
---@field list integer The window of the list.
---@field editor integer The window of the file.
---@field private origin integer The window from which it was opened.
---@field private actions table<string, function> The keys of the files.
---@field private dressed table<integer, { path: string, unbind: fun() }> The buffers that have marks and keys.
---@field private stand_ins table<string, integer> The buffers for files that are gone or are no text.
local Tab = {}
Tab.__index = Tab

---@param actions table<string, function>
---@return sidekeep.ReviewTab
function Tab.open(actions)
  local origin, page = vim.api.nvim_get_current_win(), Page.new("changes", "sidekeep-changes")
  vim.cmd.stopinsert()
  vim.cmd.tabnew()
  vim.bo.bufhidden = "wipe"
  vim.bo.buflisted = false
  vim.bo[page.buffer].bufhidden = "wipe"
  local editor = vim.api.nvim_get_current_win()
  local list = vim.api.nvim_open_win(page.buffer, false, { split = "below", win = -1, height = 2 })
  window.dress(list, { wrap = false, cursorline = true, winfixheight = true, winfixbuf = true })
  if bars.owns_status_lines() then
    window.set(list, { statusline = " " })
  end
  local self = { files = {}, summary = "", page = page, list = list, editor = editor, origin = origin }
  self.actions, self.dressed, self.stand_ins = actions, {}, {}
  return setmetatable(self, Tab)
end

---@return boolean
function Tab:is_whole()
  return vim.api.nvim_win_is_valid(self.list) and vim.api.nvim_win_is_valid(self.editor)
end

function Tab:close()
  local was_here = vim.list_contains({ self.list, self.editor }, vim.api.nvim_get_current_win())
  for buffer in pairs(self.dressed) do
    self:undress(buffer)
  end
  window.close(self.list)
  window.close(self.editor)
  return was_here and vim.fn.win_gotoid(self.origin)
end

---@private
---@param buffer integer
function Tab:undress(buffer)
  marks.clear(buffer)
  self.dressed[buffer].unbind()
  self.dressed[buffer] = nil
end

---@param path string
---@param hunk? string
---@return sidekeep.Comment?
function Tab.comment_on(path, hunk)
  return vim.iter(draft.comments):find(function(comment)
    return comment.path == path and comment.hunk == hunk
  end)
end

---@param file sidekeep.ReviewFile
---@return sidekeep.Line
local function row(file)
  local comments = #vim.tbl_filter(function(comment)
    return comment.path == file.path
  end, draft.comments)
  local hunks = #(file.hunks or {})
  local about = words.facts(
    hunks > 1 and words.count(hunks, "change"),
    file.note,
    comments > 0 and words.count(comments, "comment")
  )
  return line.new(
    STATUSES[file.status] or STATUSES.modified,
    { file.path },
    { file.added > 0 and " +" .. file.added or "", "SidekeepAdded" },
    { file.removed > 0 and " -" .. file.removed or "", "SidekeepRemoved" },
    { about ~= "" and " · " .. about or "", "SidekeepDim" }
  )
end

---@param file sidekeep.ReviewFile
---@return boolean
local function needs_stand_in(file)
  return file.status == "deleted" or (file.note ~= nil and #(file.hunks or {}) == 0)
end

---Marks the files that are loaded, and takes marks and keys from those that are done.
function Tab:draw()
  self.page:set(vim.tbl_map(row, self.files))
  local tallest = math.min(TALLEST_LIST, math.floor(vim.o.lines / 5))
  local hints = window.bar(
    keys.hints(
      { "keep", "keep" },
      { "reject", "reject" },
      { "comment", "comment" },
      { "next_change", "next" }
    )
  ) .. window.bar({ "  " }, keys.hints({ "help", "more " }))
  window.set(self.list, { winbar = window.bar({ " " .. self.summary }) .. "%<%=" .. hints })
  vim.api.nvim_win_set_height(self.list, math.max(1, math.min(#self.files, tallest)) + 1)
  local loaded, wanted = fetch.buffers(), {}
  -- The signs widen the gutter only at the next redraw.
  local gutter = math.max(vim.fn.getwininfo(self.editor)[1].textoff, vim.wo[self.editor].number and 6 or 2)
  local width = math.max(10, vim.api.nvim_win_get_width(self.editor) - gutter)
  for _, file in ipairs(self.files) do
    local buffer = (needs_stand_in(file) and self.stand_ins or loaded)[file.path]
    if buffer and vim.api.nvim_buf_is_loaded(buffer) then
      wanted[buffer] = true
      self.dressed[buffer] = self.dressed[buffer]
        or { path = file.path, unbind = keys.lend(buffer, self.actions) }
      marks.draw(buffer, file, function(hunk)
        return (Tab.comment_on(file.path, hunk.id) or {}).text
      end, gutter, width)
    end
  end
  for buffer in pairs(self.dressed) do
    if not wanted[buffer] then
      self:undress(buffer)
    end
  end
end

---@param path? string
---@return integer? index
function Tab:index_of(path)
  for index, file in ipairs(self.files) do
    if file.path == path then
      return index
    end
  end
end

---@param buffer integer
---@return string? path Absent if the buffer has nothing to review.
function Tab:path_in(buffer)
  return self.dressed[buffer] and self.dressed[buffer].path
end

---@param file sidekeep.ReviewFile
---@return integer buffer
local function stand_in(file)
  local buffer = window.scratch((file.status == "deleted" and "deleted/" or "changed/") .. file.path)
  local content = (file.note or file.hunks[1].oldText):gsub("\r\n", "\n"):gsub("\n$", "")
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(content, "\n", { plain = true }))
  vim.bo[buffer].filetype = not file.note and vim.filetype.match({ filename = file.path }) or ""
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = false, "wipe"
  return buffer
end

---Shows a file, with the cursor on one of its hunks.
---@param index integer
---@param number integer That of the hunk. Past the last, it means the last.
function Tab:show(index, number)
  local file = self.files[index]
  if self:path_in(vim.api.nvim_win_get_buf(self.editor)) ~= file.path then
    self.stand_ins[file.path] = needs_stand_in(file) and stand_in(file) or nil
    local buffer = self.stand_ins[file.path] or window.file_buffer(workspace.absolute(file.path))
    -- A swap file, or a fault in a plugin of the person's, raises an error although the file is shown.
    pcall(vim.api.nvim_win_set_buf, self.editor, buffer)
    self:draw()
  end
  vim.api.nvim_win_set_cursor(self.list, { index, 0 })
  local places = marks.places(vim.api.nvim_win_get_buf(self.editor))
  local place = places[math.min(number, #places)]
  if place then
    vim.api.nvim_win_call(self.editor, function()
      vim.cmd(("normal! %dGzvzz"):format(place.first))
      if place.first == 1 then
        -- Virtual lines above the first line are out of view until they are scrolled in.
        vim.cmd(("normal! %d\25"):format(math.max(1, vim.fn.winheight(0) - 2)))
      end
    end)
  end
end

return Tab
