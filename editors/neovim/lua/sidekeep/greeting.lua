-- When Neovim opens, asks Sidekeep once whether work is running or waiting here. If none is, nothing stays running.
local config = require("sidekeep.config")

local M = {}

local TIMEOUT_MS = 10000

---@return boolean # Whether another program has opened Neovim for a moment, as git does.
local function is_opened_by_another_program()
  local is_for_git = vim.api.nvim_buf_get_name(0):find("/%.git/") ~= nil
    or vim.startswith(vim.bo.filetype, "git")
  return is_for_git or vim.wo.diff or vim.bo.buftype ~= "" or vim.list_contains(vim.v.argv, "-")
end

---@param inbox sidekeep.Inbox
local function greet(inbox)
  require("sidekeep.commands")
  local current, panel = require("sidekeep.current"), require("sidekeep.panel")
  -- The person was quicker.
  if require("sidekeep.front").is_running() then
    return
  end
  current.switch(inbox.next, { only_looks = true })
  if config.options.on_start == "open" and vim.fn.getcmdwintype() == "" then
    panel.show()
  end
  require("sidekeep.say").briefly(inbox.summary, not panel.window() and ":Sidekeep opens it" or nil)
end

function M.run()
  local program = vim.fn.exepath(vim.fs.normalize(config.options.path))
  if config.options.on_start == "nothing" or program == "" or is_opened_by_another_program() then
    return
  end
  local request = vim.json.encode({ jsonrpc = "2.0", id = 1, method = "sidekeep/inbox" }) .. "\n"
  local options = { stdin = request, timeout = TIMEOUT_MS }
  pcall(vim.system, { program, "rpc" }, options, function(ran)
    local is_json, answer = pcall(vim.json.decode, ran.stdout, { luanil = { object = true } })
    if is_json and type(answer) == "table" and vim.tbl_get(answer, "result", "next") then
      vim.schedule(function()
        greet(answer.result)
      end)
    end
  end)
end

return M
