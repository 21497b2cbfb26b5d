-- The public API. Every other module is internal.
local M = {}

---Optional. See `:help sidekeep-options`.
---@param options? sidekeep.Options
function M.setup(options)
  require("sidekeep.config").set(options or {})
end

---For a status line: fixed words and numbers only. It is empty, and loads nothing, until there is a session.
---@return string
function M.status()
  local current = package.loaded["sidekeep.current"]
  local state = current and current.session and current.session.state
  return state and require("sidekeep.status").summary(state) or ""
end

return M
