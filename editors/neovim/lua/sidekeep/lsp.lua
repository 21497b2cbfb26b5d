-- Evens out the differences between the releases of Neovim's LSP client.
local M = {}

M.has_methods = vim.fn.has("nvim-0.11") == 1

---Calls one of a client's functions, which became methods in Neovim 0.11.
---@param client vim.lsp.Client
---@param name "request"|"notify"|"supports_method"
---@return any
function M.call(client, name, ...)
  local own = client[name] --[[@as function]]
  if M.has_methods then
    return own(client, ...)
  end
  return own(...)
end

return M
