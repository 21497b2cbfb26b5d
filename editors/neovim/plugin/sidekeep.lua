-- Apart from the greeting, nothing is loaded or started until one of these is used.
if vim.g.loaded_sidekeep then
  return
end
vim.g.loaded_sidekeep = true

if vim.fn.has("nvim-0.10") == 0 then
  vim.notify("Sidekeep needs Neovim 0.10 or later.", vim.log.levels.ERROR)
  return
end

vim.api.nvim_create_user_command("Sidekeep", function(command)
  require("sidekeep.commands").run(command)
end, {
  desc = "Work with the Sidekeep coding agent",
  nargs = "*",
  range = true,
  complete = function(_, line, column)
    return require("sidekeep.commands").complete(line:sub(1, column))
  end,
})

vim.api.nvim_create_autocmd("UIEnter", {
  group = vim.api.nvim_create_augroup("sidekeep.greeting", {}),
  once = true,
  callback = vim.schedule_wrap(function()
    require("sidekeep.greeting").run()
  end),
})

for name in
  ([[toggle open add diagnostics interrupt approve deny accept dismiss
     new sessions model mode diff revert tree next inbox review search]]):gmatch("%S+")
do
  local keys = ("<Plug>(sidekeep-%s)"):format(name)
  local options = { desc = "Sidekeep " .. name, silent = true }
  vim.keymap.set("n", keys, ("<Cmd>Sidekeep %s<CR>"):format(name), options)
  if name == "add" or name == "diagnostics" then
    vim.keymap.set("x", keys, (":Sidekeep %s<CR>"):format(name), options)
  end
end
