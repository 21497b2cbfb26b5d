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
  if not current then
    return ""
  end
  local others = require("sidekeep.inbox").others(current.session)
  return require("sidekeep.status").summary(current.session, #others)
end

return M
