-- The user's options.
local M = {}

---@class sidekeep.Options
---@field path? string The `sidekeep` program.
---@field side? "left"|"right"
---@field width? number Columns, or below 1 a share of the screen.
---@field prompt_height? integer The least; the prompt grows with its text.
---@field on_start? "open"|"say"|"nothing" What to do if work is running or waiting when Neovim opens.
---@field keys? table<string, string|false> Keys in Sidekeep's own buffers, by action.

local defaults =
  { path = "sidekeep", side = "right", width = 0.4, prompt_height = 3, on_start = "open", keys = {} }

M.options = defaults

---@param name string
---@param value any
---@return string?
local function fault(name, value)
  if defaults[name] == nil then
    return "is not an option"
  elseif type(value) ~= type(defaults[name]) then
    return "must be a " .. type(defaults[name])
  elseif name == "side" and value ~= "left" and value ~= "right" then
    return 'must be "left" or "right"'
  elseif name == "on_start" and not vim.list_contains({ "open", "say", "nothing" }, value) then
    return 'must be "open", "say" or "nothing"'
  elseif type(value) == "number" and value <= 0 then
    return "must be more than 0"
  end
end

---A wrong option is reported, and keeps its default.
---@param options sidekeep.Options
function M.set(options)
  M.options = vim.deepcopy(defaults)
  for name, value in pairs(options) do
    local wrong = fault(name, value)
    if wrong then
      require("sidekeep.say").error(("`%s` %s; see :help sidekeep-options"):format(name, wrong))
    else
      M.options[name] = value
    end
  end
end

return M
