-- Reads what there is to review, and the plain diff of what has been reviewed.
local buffers = require("sidekeep.buffers")
local front = require("sidekeep.front")
local workspace = require("sidekeep.workspace")

local M = {}

---Reads all the pages of `review` or `diff`.
---@param method "review"|"diff"
---@param query table
---@param answer sidekeep.Answer It gets the last page, with the files of all.
---@param files? table[] Those of the earlier pages.
function M.all(method, query, answer, files)
  front.request(method, query, function(refusal, page)
    if refusal then
      return answer(refusal)
    end
    page.files = vim.list_extend(files or {}, page.files or {})
    if not page.hasMore then
      return answer(nil, page)
    end
    local after = { afterPath = page.files[#page.files].path }
    M.all(method, vim.tbl_extend("force", query, after), answer, page.files)
  end)
end

---@return table<string, integer> buffers The loaded ones, by their paths as Sidekeep names them.
function M.buffers()
  local by_path = {}
  for _, buffer in ipairs(vim.tbl_filter(buffers.is_file, vim.api.nvim_list_bufs())) do
    by_path[workspace.relative(vim.api.nvim_buf_get_name(buffer))] = buffer
  end
  return by_path
end

---In a buffer with unsaved text, the hunks are placed in that text.
---@param query sidekeep.ReviewQuery
---@param answer sidekeep.Answer
function M.review(query, answer)
  M.all("review", query, function(refusal, page)
    if refusal then
      return answer(refusal)
    end
    local loaded, awaited = M.buffers(), 1
    local function arrived()
      awaited = awaited - 1
      return awaited == 0 and answer(nil, page)
    end
    for _, file in ipairs(page.files) do
      local buffer = loaded[file.path]
      if buffer then
        buffers.reload(buffer)
      end
      if buffer and vim.bo[buffer].modified then
        awaited = awaited + 1
        local unsaved = { path = file.path, text = buffers.content(buffer) }
        local own = { sessionId = query.sessionId, paths = { file.path }, buffer = unsaved }
        front.request("review", own, function(_, placed)
          file.hunks = placed and vim.tbl_get(placed, "files", 1, "hunks") or {}
          arrived()
        end)
      end
    end
    arrived()
  end)
end

return M
