-- A read-only buffer of highlighted lines. Only the lines in view are highlighted.
local window = require("sidekeep.ui.window")

---@class sidekeep.Page
---@field buffer integer
---@field lines sidekeep.Line[]
local Page = {}
Page.__index = Page

---@type table<integer, sidekeep.Page>
local pages = {}

local namespace = vim.api.nvim_create_namespace("sidekeep.page")
vim.api.nvim_set_decoration_provider(namespace, {
  on_win = function(_, _, buffer)
    return pages[buffer] ~= nil
  end,
  on_line = function(_, _, buffer, row)
    local line = pages[buffer].lines[row + 1]
    local spans = line and line.spans or {}
    for index, span in
      ipairs(type(spans) == "function" and spans() or spans --[[@as sidekeep.Span[] ]])
    do
      vim.api.nvim_buf_set_extmark(buffer, namespace, row, span[1], {
        end_col = span[2],
        hl_group = span[3],
        conceal = span.conceal,
        priority = 100 + math.min(index, 1000),
        ephemeral = true,
      })
    end
  end,
})

---@param name string
---@param filetype string
---@return sidekeep.Page
function Page.new(name, filetype)
  local buffer = window.scratch(name, filetype)
  vim.bo[buffer].modifiable = false
  vim.bo[buffer].undolevels = -1
  -- A wrapped line hangs under its margin or its bullet.
  vim.bo[buffer].formatlistpat =
    [[^[ │0-9]*\([│▌●◇✓✗■○◐└$?*+-]\|[├└]─\|\d\+\.\)\s\+]]
  pages[buffer] = setmetatable({ buffer = buffer, lines = { { text = "", spans = {} } } }, Page)
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = buffer,
    callback = function()
      pages[buffer] = nil
    end,
  })
  return pages[buffer]
end

---@return boolean
function Page:exists()
  return pages[self.buffer] == self
end

---Replaces `count` lines after the first `start`.
---@param start integer
---@param count integer
---@param lines sidekeep.Line[]
function Page:splice(start, count, lines)
  local rest = vim.list_slice(self.lines, start + count + 1)
  for index = #self.lines, start + 1, -1 do
    self.lines[index] = nil
  end
  vim.list_extend(vim.list_extend(self.lines, lines), rest)
  local rows = vim.tbl_map(function(line)
    return line.text
  end, lines)
  vim.bo[self.buffer].modifiable = true
  vim.api.nvim_buf_set_lines(self.buffer, start, start + count, false, rows)
  vim.bo[self.buffer].modifiable = false
end

---Replaces all after the first `start` lines, and touches none that stay the same.
---@param lines sidekeep.Line[]
---@param start? integer
function Page:set(lines, start)
  start = start or 0
  local same = 0
  while lines[same + 1] and lines[same + 1].text == (self.lines[start + same + 1] or {}).text do
    same = same + 1
    self.lines[start + same] = lines[same]
  end
  if same < #lines or start + same < #self.lines then
    self:splice(start + same, #self.lines - start - same, vim.list_slice(lines, same + 1))
  end
end

---@param act fun(item: any)
---@return fun() action Acts on the item under the cursor, if there is one.
function Page:on_item(act)
  return function()
    local line = self.lines[vim.fn.line(".")]
    if line and line.item then
      act(line.item)
    end
  end
end

return Page
