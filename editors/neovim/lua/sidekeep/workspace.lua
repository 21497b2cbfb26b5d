-- The workspace's root, paths in it, and the session that was last shown there.
local M = {}

---This follows the service's rule, so that both mean the same by a path. In a worktree, `.git` names the real folder.
---@param git string
---@return boolean
local function is_repository(git)
  if vim.fn.filereadable(git) == 1 then
    local real = (vim.fn.readfile(git, "", 1)[1] or ""):match("^gitdir:%s*(.-)%s*$")
    if not real then
      return false
    end
    git = vim.startswith(real, "/") and real or vim.fs.joinpath(vim.fs.dirname(git), real)
  end
  return vim.fn.filereadable(git .. "/HEAD") == 1
end

---@return string root That of the current directory.
function M.find()
  local folder = vim.fn.getcwd()
  folder = vim.uv.fs_realpath(folder) or folder
  local git =
    vim.iter(vim.fs.find(".git", { path = folder, upward = true, limit = math.huge })):find(is_repository)
  return git and vim.fs.dirname(git) or folder
end

M.root = M.find()

---@param path string As events hold it.
---@return string
function M.absolute(path)
  return vim.startswith(path, "/") and path or vim.fs.joinpath(M.root, path)
end

---@param path string Absolute.
---@return string path As events hold it.
function M.relative(path)
  path = vim.uv.fs_realpath(path) or path
  return vim.startswith(path, M.root .. "/") and path:sub(#M.root + 2) or path
end

---@return string
local function note()
  return ("%s/sidekeep/%s"):format(vim.fn.stdpath("state"), vim.fn.sha256(M.root))
end

---@return string?
function M.last_session()
  return vim.fn.filereadable(note()) == 1 and vim.fn.readfile(note())[1] or nil
end

---Without the note the latest session is shown, so a failure to write it is no error.
---@param id string
function M.remember_session(id)
  pcall(vim.fn.mkdir, vim.fs.dirname(note()), "p")
  pcall(vim.fn.writefile, { id }, note())
end

return M
