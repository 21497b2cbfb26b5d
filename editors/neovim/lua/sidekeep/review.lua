-- The agent's changes in a tab page: Neovim's diff mode above, and the list of files below.
local Page = require("sidekeep.ui.page")
local buffers = require("sidekeep.buffers")
local current = require("sidekeep.current")
local front = require("sidekeep.front")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local say = require("sidekeep.say")
local slash = require("sidekeep.slash")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")
local workspace = require("sidekeep.workspace")

local M = {}

local MARKS = {
  added = { "A ", "SidekeepAdded" },
  modified = { "M ", "SidekeepAccent" },
  deleted = { "D ", "SidekeepRemoved" },
}

---@class sidekeep.Review
---@field files sidekeep.FileDiff[]
---@field at integer
---@field list integer Windows.
---@field before integer
---@field after integer
---@field actions table<string, function>

---@param digest? string
---@param use fun(content: string, is_text: boolean) What cannot be shown is replaced by the reason.
local function version(digest, use)
  if not digest then
    return use("", false)
  end
  front.request("fileVersion", { digest = digest }, function(refusal, result)
    use(refusal and refusal.message or result.text, not refusal)
  end)
end

---@param review sidekeep.Review
---@param name string
---@param path string
---@param content string
---@return integer buffer
local function snapshot(review, name, path, content)
  local buffer = window.scratch(name .. "/" .. path)
  local rows = content:gsub("^\239\187\191", ""):gsub("\r\n", "\n"):gsub("\n$", "")
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, vim.split(rows, "\n", { plain = true }))
  vim.bo[buffer].filetype = vim.filetype.match({ filename = path }) or ""
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = false, "wipe"
  keys.bind(buffer, { close = review.actions.close })
  return buffer
end

---@param review sidekeep.Review
---@return boolean
local function is_whole(review)
  return vim.iter({ review.list, review.before, review.after }):all(vim.api.nvim_win_is_valid)
end

---@param review sidekeep.Review
---@param file sidekeep.FileDiff
---@param before string
---@param after string
---@param is_text boolean
local function compare(review, file, before, after, is_text)
  vim.api.nvim_win_call(review.after, function()
    vim.cmd("diffoff!")
  end)
  -- The file itself, so that it can be edited, unless it has changed since.
  local path = workspace.absolute(file.path)
  local real = is_text and vim.fn.filereadable(path) == 1 and window.file_buffer(path)
  local is_current = real and pcall(vim.fn.bufload, real) and buffers.holds(real, after)
  vim.api.nvim_win_set_buf(review.before, snapshot(review, "before", file.path, before))
  vim.api.nvim_win_set_buf(review.after, is_current and real or snapshot(review, "after", file.path, after))
  for _, side in ipairs({ review.before, review.after }) do
    vim.api.nvim_win_call(side, vim.cmd.diffthis)
  end
  vim.api.nvim_win_call(review.after, function()
    vim.cmd("silent! normal! gg]c[c")
  end)
end

---@param review sidekeep.Review
---@param index integer
local function show(review, index)
  local file = review.files[index]
  if not (file and is_whole(review)) or review.at == index then
    return
  end
  review.at = index
  vim.api.nvim_win_set_cursor(review.list, { index, 0 })
  version(file.before, function(before)
    version(file.after, function(after, is_text)
      if review.at == index and is_whole(review) then
        compare(review, file, before, after, is_text)
      end
    end)
  end)
end

---@param file sidekeep.FileDiff
---@return sidekeep.Line
local function row(file)
  local added, removed = line.diff_size(file.diff)
  local doubt = { file.uncertain and " · changed while commands ran" or "", "SidekeepDim" }
  return line.new(MARKS[file.status] or MARKS.modified, { file.path }, added, removed, doubt)
end

---Closes the review that is open.
local close = function() end

---@param files sidekeep.FileDiff[]
---@param point integer The event that the changes come after.
local function lay_out(files, point)
  close()
  local session = assert(current.session).id
  local origin = vim.api.nvim_get_current_win()
  local page = Page.new("changes", "sidekeep-changes")
  page:set(vim.tbl_map(row, files))
  vim.cmd.tabnew()
  vim.bo.bufhidden, vim.bo.buflisted, vim.bo[page.buffer].bufhidden = "wipe", false, "wipe"
  local after = vim.api.nvim_get_current_win()
  local before = vim.api.nvim_open_win(0, false, { split = "left", win = after })
  local list =
    vim.api.nvim_open_win(page.buffer, true, { split = "below", win = -1, height = math.min(#files, 8) + 1 })
  local review = { files = files, at = 0, list = list, before = before, after = after, actions = {} }
  close = function()
    local was_here = vim.list_contains({ list, before, after }, vim.api.nvim_get_current_win())
    if vim.api.nvim_win_is_valid(after) then
      vim.api.nvim_win_call(after, vim.cmd.diffoff)
    end
    vim.tbl_map(window.close, { list, before, after })
    return was_here and vim.fn.win_gotoid(origin)
  end
  review.actions.close = close
  review.actions.open = function()
    vim.fn.win_gotoid(after)
  end
  review.actions.revert = function()
    if current.is_still(session) then
      slash.run(("/revert %d --path %s"):format(point, files[vim.fn.line(".")].path), review.actions.close)
    end
  end
  keys.bind(page.buffer, review.actions)
  local hints = window.bar(
    keys.hints({ "open", "go to the diff" }, { "revert", "revert the file" }, { "close", "close " })
  )
  local title = window.bar({ " " .. words.count(#files, "changed file") })
  window.dress(
    list,
    { wrap = false, cursorline = true, winfixheight = true, winbar = title .. "%=" .. hints }
  )
  vim.api.nvim_create_autocmd("CursorMoved", {
    buffer = page.buffer,
    callback = function()
      show(review, vim.fn.line("."))
    end,
  })
  show(review, 1)
end

---@param query table
---@param point integer
---@param files sidekeep.FileDiff[] Those of the earlier pages.
local function fetch(query, point, files)
  current.call("diff", query, function(result)
    vim.list_extend(files, result.files)
    vim.tbl_map(say.warn, result.warnings or {})
    if result.hasMore then
      fetch({ turnId = query.turnId, afterPath = files[#files].path }, point, files)
    elseif #files == 0 then
      say.info("The agent has changed no file" .. (query.turnId and " in the last turn." or "."))
    else
      -- What commands left behind is often a cache, and no place to begin.
      table.sort(files, function(a, b)
        return a.uncertain == b.uncertain and a.path < b.path or b.uncertain and not a.uncertain
      end)
      lay_out(files, point)
    end
  end)
end

---@param turn? string Without one, the whole session.
function M.open(turn)
  if not turn then
    return fetch({}, 1, {})
  end
  current.call("revertPoints", {}, function(result)
    -- A turn that only resumed another has no point of its own, and goes back with that one.
    local point = vim.iter(result.points):find(function(one)
      return one.turnId ~= nil
    end)
    fetch({ turnId = turn }, point and point.sequence or 1, {})
  end)
end

return M
