-- What goes along with a prompt: a selection, a file, diagnostics, and files that it names.
local buffers = require("sidekeep.buffers")
local say = require("sidekeep.say")
local words = require("sidekeep.words")
local workspace = require("sidekeep.workspace")

local M = {}

---@alias sidekeep.Range { start: integer, end: integer }

local IMAGES = { png = true, jpg = true, jpeg = true, gif = true, webp = true }

---@return integer? buffer The current one; from one of Sidekeep's own, the file beside it.
local function source()
  if not vim.startswith(vim.bo.filetype, "sidekeep") then
    return vim.api.nvim_get_current_buf()
  end
  return vim
    .iter({ vim.fn.winbufnr(vim.fn.winnr("#")), unpack(vim.fn.tabpagebuflist()) })
    :find(buffers.is_file)
end

---@param buffer integer
---@return string
local function name(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  return path == "" and "[No Name]" or workspace.relative(path)
end

---@param range? sidekeep.Range Without one, the whole buffer.
---@return sidekeep.Attachment?
function M.quote(range)
  local buffer = range and vim.api.nvim_get_current_buf() or source()
  if not buffer then
    return say.warn("There is no file here to add.")
  end
  local rows =
    vim.api.nvim_buf_get_lines(buffer, range and range.start - 1 or 0, range and range["end"] or -1, false)
  local quote = table.concat(rows, "\n")
  if vim.bo[buffer].filetype == "sidekeep" then
    return { kind = "chat_quote", label = "the conversation", quote = quote }
  elseif vim.bo[buffer].buftype == "terminal" then
    return { kind = "terminal_selection", label = "terminal", quote = vim.trim(quote) }
  end
  return { kind = "file_quote", path = name(buffer), lines = range, quote = quote }
end

---@param range? sidekeep.Range
---@return sidekeep.Attachment?
function M.diagnostics(range)
  local buffer = source()
  local found = vim.tbl_filter(function(one)
    return not range or (one.lnum < range["end"] and (one.end_lnum or one.lnum) + 1 >= range.start)
  end, buffer and vim.diagnostic.get(buffer) or {})
  if not buffer or #found == 0 then
    return say.info("There are no diagnostics here.")
  end
  table.sort(found, function(a, b)
    return a.lnum < b.lnum
  end)
  local path = name(buffer)
  local rows = vim.tbl_map(function(one)
    local severity = vim.diagnostic.severity[one.severity]:lower()
    local origin = one.source and (" (%s)"):format(one.source) or ""
    return ("%s:%d:%d: %s: %s%s"):format(path, one.lnum + 1, one.col + 1, severity, one.message, origin)
  end, found)
  local label = words.count(#found, "diagnostic") .. " in " .. path
  return { kind = "diagnostics", label = label, path = path, quote = table.concat(rows, "\n") }
end

---@param path string As events hold it.
---@return sidekeep.Attachment? mention Absent if there is no such file.
function M.file(path)
  if vim.uv.fs_stat(workspace.absolute(path)) then
    return { kind = IMAGES[(path:match("%.(%w+)$") or ""):lower()] and "image" or "file_quote", path = path }
  end
end

---@param path string As a person typed it.
---@return sidekeep.Attachment?
function M.named(path)
  return M.file(workspace.relative(vim.fn.fnamemodify(path, ":p"))) or say.error("There is no file " .. path)
end

---@param prompt string
---@return sidekeep.Attachment[] files Those that it names as `@path`, with `\ ` for a space.
function M.mentions(prompt)
  local found, seen = {}, {}
  for word in (" " .. prompt):gsub("\\ ", "\1"):gmatch("%s@(%S+)") do
    local path = word:gsub("\1", " ")
    local file = M.file(path) or M.file(path:match("^(..-)%p*$"))
    if file and not seen[file.path] then
      seen[file.path] = true
      table.insert(found, file)
    end
  end
  return found
end

return M
