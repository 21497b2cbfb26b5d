-- Scratch buffers, and the windows that show them.
local text = require("sidekeep.text")
require("sidekeep.ui.highlights")

local M = {}

---@param name string
---@param filetype? string
---@return integer buffer It has no file, no swap file and no modelines.
function M.scratch(name, filetype)
  name = "sidekeep://" .. text.defuse(name)
  for _, other in ipairs(vim.api.nvim_list_bufs()) do
    -- :mksession brings back the name without the content.
    if vim.api.nvim_buf_get_name(other) == name then
      vim.api.nvim_buf_delete(other, { force = true })
    end
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, name)
  vim.bo[buffer].filetype = filetype or ""
  return buffer
end

---Sets options as :setlocal does, so that other buffers do not inherit them.
---@param window integer
---@param options table<string, any>
function M.set(window, options)
  for name, value in pairs(options) do
    vim.api.nvim_set_option_value(name, value, { win = window, scope = "local" })
  end
end

---@param window integer
---@param options? table<string, any>
function M.dress(window, options)
  M.set(window, {
    breakindent = true,
    breakindentopt = "list:-1",
    colorcolumn = "",
    cursorline = false,
    fillchars = "eob: ,fold: ,foldopen: ,foldclose: ,foldsep: ",
    -- This is the margin. Neovim leaves a 'statuscolumn' out when it reckons how lines wrap, and then hides the last.
    foldcolumn = "1",
    linebreak = true,
    list = false,
    number = false,
    relativenumber = false,
    scrolloff = 0,
    signcolumn = "no",
    spell = false,
    statuscolumn = "",
    wrap = true,
  })
  M.set(window, options or {})
  local colours = vim.wo[window].winhighlight:gsub(",?FoldColumn:%w+", ""):gsub("^,", "")
  M.set(window, { winhighlight = (colours == "" and "" or colours .. ",") .. "FoldColumn:SidekeepFold" })
end

---@param ... sidekeep.Chunk
---@return string items For 'winbar'. The text itself can hold none.
function M.bar(...)
  local items = ""
  for _, chunk in ipairs({ ... }) do
    items = items
      .. ("%%#%s#%s"):format(chunk[2] or "SidekeepTitle", (text.defuse(chunk[1]):gsub("%%", "%%%%")))
  end
  return items .. "%*"
end

---@param buffer integer
---@param title string
---@param size? { width: integer, height: integer }
---@return integer window
function M.float(buffer, title, size)
  local width = math.max(1, math.min(size and size.width or 100, vim.o.columns - 6))
  local height = math.max(1, math.min(size and size.height or math.huge, vim.o.lines - 7))
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    width = width,
    height = height,
    col = math.floor((vim.o.columns - width) / 2) - 1,
    row = math.floor((vim.o.lines - height) / 2) - 2,
    border = "rounded",
    title = " " .. text.gist(title, 70) .. " ",
  })
  M.dress(window, { winbar = "", winhighlight = "NormalFloat:Normal,FloatBorder:SidekeepDim" })
  if size then
    local wrapped = vim.api.nvim_win_text_height(window, {}).all
    vim.api.nvim_win_set_height(window, math.max(height, math.min(wrapped, vim.o.lines - 7)))
  end
  vim.bo[buffer].bufhidden = "wipe"
  return window
end

---Closing the last window leaves an empty one.
---@param window integer
function M.close(window)
  if vim.api.nvim_win_is_valid(window) and not pcall(vim.api.nvim_win_close, window, false) then
    M.set(window, { winfixbuf = false })
    vim.api.nvim_win_call(window, vim.cmd.enew)
  end
end

---@param path string Absolute.
---@return integer buffer
function M.file_buffer(path)
  local buffer = vim.fn.bufadd(vim.fn.fnamemodify(path, ":."))
  vim.bo[buffer].buflisted = true
  return buffer
end

---Opens a file in a window that is not Sidekeep's.
---@param path string Absolute.
---@param row? integer
function M.edit(path, row)
  local windows = { vim.fn.win_getid(vim.fn.winnr("#")), unpack(vim.api.nvim_tabpage_list_wins(0)) }
  local window = vim.iter(windows):find(function(one)
    return one ~= 0 and vim.bo[vim.api.nvim_win_get_buf(one)].buftype == "" and not vim.wo[one].winfixbuf
  end)
  local buffer = M.file_buffer(path)
  if window then
    vim.api.nvim_set_current_win(window)
    vim.api.nvim_win_set_buf(window, buffer)
  else
    vim.api.nvim_open_win(buffer, true, { split = "left", win = -1 })
  end
  if row then
    vim.fn.cursor(row, 1)
  end
end

return M
