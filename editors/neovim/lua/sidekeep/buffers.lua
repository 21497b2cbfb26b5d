-- Keeps file buffers and the agent in step: it reads unsaved text, and its edits reach the buffers.
local soon = require("sidekeep.soon")

local M = {}

---@param buffer integer
---@return boolean
function M.is_file(buffer)
  return vim.api.nvim_buf_is_loaded(buffer)
    and vim.bo[buffer].buftype == ""
    and vim.startswith(vim.api.nvim_buf_get_name(buffer), "/")
end

---Attaches the client to every file buffer, now and later.
---@param client integer
function M.share_with(client)
  ---@param buffer integer
  local function attach(buffer)
    if M.is_file(buffer) and vim.lsp.get_client_by_id(client) then
      vim.lsp.buf_attach_client(buffer, client)
    end
  end
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
    group = vim.api.nvim_create_augroup("sidekeep.buffers", {}),
    callback = function(event)
      attach(event.buf)
    end,
  })
  vim.tbl_map(attach, vim.api.nvim_list_bufs())
end

---@param buffer integer
---@return string bytes What saving it would write, if it is in UTF-8.
function M.content(buffer)
  local options = vim.bo[buffer]
  local ending = options.fileformat == "dos" and "\r\n" or "\n"
  return (options.bomb and "\239\187\191" or "")
    .. table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), ending)
    .. (options.endofline and ending or "")
end

---@param buffer integer
---@param content string A file's bytes.
---@return boolean
local function holds(buffer, content)
  return content:gsub("\r?\n$", "") == M.content(buffer):gsub("\r?\n$", "")
end

---Buffers that took an edit on top of unsaved text, which the agent then writes to disk.
---@type table<integer, true>
local edited = {}

---Each buffer's file, as it was when last checked.
---@type table<integer, table>
local checked = {}

---Reloads a buffer whose file has changed, unless it has unsaved text.
---@param buffer integer
function M.reload(buffer)
  local path = vim.api.nvim_buf_get_name(buffer)
  local stat = vim.uv.fs_stat(path)
  local stamp = stat and stat.type == "file" and { stat.ctime, stat.size }
  local file = stamp and not vim.deep_equal(stamp, checked[buffer]) and io.open(path, "rb")
  if not file then
    return
  end
  local is_saved = edited[buffer] and holds(buffer, file:read("*a") or "")
  file:close()
  if is_saved then
    -- Otherwise the next :write would warn that the file has changed.
    vim.bo[buffer].modified = false
  end
  if not vim.bo[buffer].modified then
    edited[buffer], checked[buffer] = nil, stamp or nil
    vim.api.nvim_buf_call(buffer, function()
      local own = vim.api.nvim_get_option_value("autoread", { scope = "local" })
      vim.cmd("setlocal autoread | silent! checktime " .. buffer)
      vim.cmd(own == nil and "set autoread<" or own and "setlocal autoread" or "setlocal noautoread")
    end)
  end
end

---Reloads what changed on disk. Unsaved text is never dropped.
M.refresh = soon(30, function()
  if vim.fn.getcmdwintype() == "" then
    vim.tbl_map(M.reload, vim.tbl_filter(M.is_file, vim.api.nvim_list_bufs()))
  end
end)

---Neovim's own handler skips an edit for an old version of a buffer, yet says that it was applied.
---@param _ lsp.ResponseError?
---@param params lsp.ApplyWorkspaceEditParams
---@param context lsp.HandlerContext
---@return lsp.ApplyWorkspaceEditResult
function M.apply_edit(_, params, context)
  for _, change in ipairs(params.edit.documentChanges or {}) do
    local document = change.textDocument
    if document then
      local buffer = vim.uri_to_bufnr(document.uri)
      if type(document.version) == "number" and vim.lsp.util.buf_versions[buffer] ~= document.version then
        return { applied = false, failureReason = "the buffer has changed" }
      end
      edited[buffer] = true
    end
  end
  local client = assert(vim.lsp.get_client_by_id(context.client_id))
  local applied, failure = pcall(vim.lsp.util.apply_workspace_edit, params.edit, client.offset_encoding)
  M.refresh()
  return { applied = applied, failureReason = not applied and tostring(failure) or nil }
end

return M
