-- `:checkhealth sidekeep`. It starts no service, since that could resume a turn.
local config = require("sidekeep.config")
local front = require("sidekeep.front")
local text = require("sidekeep.text")
local workspace = require("sidekeep.workspace")

local M = {}

local TIMEOUT_MS = 10000

---@return boolean works
local function check_program()
  local program = vim.fn.exepath(vim.fs.normalize(config.options.path))
  if program == "" then
    vim.health.error(("The program `%s` was not found."):format(config.options.path), front.HOW_TO_INSTALL)
    return false
  end
  local hello = vim.json.encode({ jsonrpc = "2.0", id = 1, method = "sidekeep/hello" }) .. "\n"
  local ran = vim.system({ program, "rpc" }, { stdin = hello }):wait(TIMEOUT_MS)
  local is_json, answer = pcall(vim.json.decode, ran.stdout)
  local version = is_json and type(answer) == "table" and vim.tbl_get(answer, "result", "version")
  if not version then
    local said = text.gist(ran.stderr or "", 300)
    vim.health.error(("`%s rpc` did not answer. %s"):format(program, said), front.HOW_TO_INSTALL)
    return false
  end
  vim.health.ok(("sidekeep %s: %s"):format(version, program))
  return true
end

local function check_model()
  if not front.is_running() then
    return vim.health.info(
      "Not connected. :Sidekeep connect lets this check the model, as `sidekeep doctor` does."
    )
  end
  vim.health.ok("Connected for " .. workspace.root)
  local refusal, listed
  front.request("models", {}, function(...)
    refusal, listed = ...
  end)
  vim.wait(TIMEOUT_MS, function()
    return (refusal or listed) ~= nil
  end)
  if not listed then
    return vim.health.error(refusal and refusal.message or "The providers did not answer in time.")
  elseif listed.default then
    vim.health.ok("The model is " .. text.defuse(listed.default))
  else
    vim.health.error(
      "No model is set up.",
      "Set a provider's key, or run `sidekeep init` and name a model in that file."
    )
  end
  for _, warning in ipairs(listed.warnings or {}) do
    vim.health.warn(text.gist(warning, 300))
  end
end

function M.check()
  vim.health.start("Sidekeep")
  if check_program() then
    check_model()
  end
  if pcall(vim.treesitter.get_string_parser, "", "markdown") then
    vim.health.ok("Replies are highlighted with Tree-sitter.")
  else
    vim.health.warn(
      "Replies are plain text.",
      "Install the Tree-sitter parsers markdown and markdown_inline."
    )
  end
end

return M
