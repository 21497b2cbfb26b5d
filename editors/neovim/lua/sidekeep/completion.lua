-- Completes `@file` and `/command` in the prompt.
local front = require("sidekeep.front")
local text = require("sidekeep.text")
local workspace = require("sidekeep.workspace")

local M = {}

local MOST_FILES = 50000
local MOST_OFFERED = 50

---Completion on the command line waits this long for Sidekeep's first answer, in milliseconds.
local TIMEOUT_MS = 3000

---@alias sidekeep.Listed { name: string, description: string, aliases?: string[], values?: string[] }

---@type { commands: sidekeep.Listed[], builtIn: sidekeep.Listed[] }
local listed = { commands = {}, builtIn = {} }
local is_fetching = false

function M.fetch_commands()
  is_fetching = true
  front.request("commands", { front = "neovim" }, function(refusal, result)
    listed, is_fetching = refusal and listed or result, false
  end)
end

---@return sidekeep.Listed[]
function M.built_in()
  if #listed.builtIn == 0 then
    M.fetch_commands()
    vim.wait(TIMEOUT_MS, function()
      return not is_fetching
    end, 5)
  end
  return listed.builtIn
end

---@return string[]
local function files()
  if vim.fn.executable("git") == 1 then
    local command = { "git", "-c", "core.fsmonitor=false", "ls-files", "-z", "-co", "--exclude-standard" }
    local ran = vim.system(command, { cwd = workspace.root }):wait(2000)
    if ran.code == 0 then
      return vim.split(ran.stdout, "\0", { plain = true, trimempty = true })
    end
  end
  local found = {}
  local function enters(folder)
    return not vim.startswith(vim.fs.basename(folder), ".")
  end
  for path, kind in vim.fs.dir(workspace.root, { depth = 8, skip = enters }) do
    found[#found + 1] = kind == "file" and path or nil
    if #found == MOST_FILES then
      break
    end
  end
  return found
end

---@return integer? column Where the `@` or the `/` before the cursor stands, from 0.
function M.start()
  local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1)
  if vim.fn.line(".") == 1 and before:match("^/%S*$") then
    return 0
  end
  local column = (" " .. before):match("%s()@%S*$")
  return column and column - 2
end

---An 'omnifunc'.
---@param finds_start 0|1
---@param base string
---@return integer|table[]
function M.complete(finds_start, base)
  if finds_start == 1 then
    return M.start() or -3
  end
  local typed = base:sub(2)
  if vim.startswith(base, "/") then
    local commands = vim.list_extend(vim.list_slice(listed.commands), listed.builtIn)
    return vim.tbl_map(function(command)
      return { word = "/" .. command.name, menu = text.gist(command.description, 50) }
    end, typed == "" and commands or vim.fn.matchfuzzy(commands, typed, { key = "name" }))
  end
  local paths = typed == "" and files() or vim.fn.matchfuzzy(files(), typed)
  return vim.tbl_map(function(path)
    return { word = "@" .. text.defuse(path):gsub(" ", "\\ ") }
  end, vim.list_slice(paths, 1, MOST_OFFERED))
end

return M
