-- Messages, and questions through `vim.ui`.
local text = require("sidekeep.text")

local M = {}

---@param level integer
---@return fun(message: string)
local function at(level)
  return function(message)
    local safe = table.concat(vim.tbl_map(text.defuse, text.lines(message)), "\n")
    vim.notify("Sidekeep: " .. safe, level, { title = "Sidekeep" })
  end
end

M.info = at(vim.log.levels.INFO)
M.warn = at(vim.log.levels.WARN)
M.error = at(vim.log.levels.ERROR)

---@generic T
---@param title string
---@param items T[]
---@param label fun(item: T): string
---@param chosen fun(item: T) Not called if the user cancels.
function M.pick(title, items, label, chosen)
  vim.ui.select(items, {
    prompt = text.defuse(title),
    kind = "sidekeep",
    format_item = function(item)
      return text.defuse(label(item))
    end,
  }, function(item)
    if item ~= nil then
      chosen(item)
    end
  end)
end

---@param title string
---@param default? string
---@param answered fun(answer: string) Not called if the user cancels.
function M.ask(title, default, answered)
  vim.ui.input({ prompt = title, default = default and text.reveal(default) }, function(answer)
    if answer then
      answered(vim.trim(answer))
    end
  end)
end

return M
