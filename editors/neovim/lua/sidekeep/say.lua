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

---Shows news that nobody asked for. It fits one line, since a longer message would stop the typing for an Enter.
---@param message string
---@param hint? string It is never cut.
---@param is_warning? boolean
function M.briefly(message, hint, is_warning)
  local ending = hint and " · " .. hint or ""
  local room = math.max(10, vim.v.echospace - vim.fn.strwidth("Sidekeep: " .. ending));
  (is_warning and M.warn or M.info)(text.clip(message, room) .. ending)
end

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
