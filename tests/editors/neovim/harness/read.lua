-- Prints what Neovim shows of the latest session, as JSON, for the test that compares the fronts.
-- It runs under `nvim -l`, in the project's folder. Its argument is the plugin's folder.
local PATIENCE = 60000

vim.opt.runtimepath:prepend(arg[1])
vim.cmd.runtime("plugin/sidekeep.lua")

---@type string[]?
local points
---@diagnostic disable-next-line: duplicate-set-field
vim.ui.select = function(items, options)
  points = vim.tbl_map(options.format_item, items)
end

---@return string
local function transcript()
  return table.concat(vim.fn.getbufline(vim.fn.bufnr("sidekeep://transcript"), 1, "$"), "\n")
end

vim.cmd("Sidekeep open")
assert(vim.wait(PATIENCE, function()
  return transcript():find("Done in", 1, true) ~= nil
end))
vim.cmd("Sidekeep revert")
assert(vim.wait(PATIENCE, function()
  return points ~= nil
end))
io.write(vim.json.encode({ transcript = transcript(), points = points }))
