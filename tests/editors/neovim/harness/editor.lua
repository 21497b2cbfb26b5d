-- A real headless Neovim with the plugin, driven by keys and read from its screen.
local check = require("harness.check")

local Editor = {}
Editor.__index = Editor

-- Pickers wait for `Editor:pick`, as those of a picker plugin would.
local PRELUDE = [[
  vim.o.columns, vim.o.lines, vim.o.swapfile = 160, 50, false
  vim.g.said = ""
  vim.notify = function(message) vim.g.said = vim.g.said .. message .. "\n" end
  vim.ui.select = function(items, options, chosen)
    _G.picker = { title = options.prompt, labels = vim.tbl_map(options.format_item, items), items = items, chosen = chosen }
  end
  vim.ui.input = function(options, answered) answered(vim.g.typed or options.default) end
]]

function Editor.start(project, ...)
  local command =
    { vim.v.progpath, "--clean", "--embed", "--headless", "--cmd", "set rtp^=" .. project.plugin, ... }
  local options = { rpc = true, cwd = project.root, clear_env = true, env = project.environment }
  local self = setmetatable({ job = vim.fn.jobstart(command, options) }, Editor)
  self.process = self.job
  self:lua(PRELUDE)
  return self
end

-- With a real interface in a pseudo-terminal of 80 by 24, and with Neovim's own messages, as a person starts it.
function Editor.start_in_terminal(project, ...)
  local address = ("%s/nvim-%d.sock"):format(project.folder, #project.editors)
  local command =
    { vim.v.progpath, "--clean", "-n", "--listen", address, "--cmd", "set rtp^=" .. project.plugin, ... }
  local environment = vim.tbl_extend("error", project.environment, { TERM = "xterm-256color" })
  local options =
    { pty = true, width = 80, height = 24, cwd = project.root, clear_env = true, env = environment }
  local self = setmetatable({ process = vim.fn.jobstart(command, options) }, Editor)
  check.soon(function()
    self.job = vim.fn.sockconnect("pipe", address, { rpc = true })
  end)
  check.soon(function()
    check.equal(self:eval("v:vim_did_enter"), 1)
  end)
  return self
end

function Editor:lua(code, ...)
  -- Any other request would hang.
  assert(not vim.rpcrequest(self.job, "nvim_get_mode").blocking, "Neovim waits for a key")
  local result = vim.rpcrequest(self.job, "nvim_exec_lua", code, { ... })
  return result
end

function Editor:eval(expression)
  return self:lua("return vim.fn.eval(...)", expression)
end

function Editor:run(command)
  self:lua("vim.cmd(...)", command)
end

function Editor:type(keys)
  vim.rpcrequest(self.job, "nvim_input", keys)
end

-- Typed while Neovim runs a command that is not of our timers, it would interrupt that and not reach its mapping.
function Editor:press_ctrl_c()
  self:lua("vim.api.nvim_feedkeys(vim.keycode('<C-c>'), 'm', false)")
end

function Editor:screen()
  return self:lua([[
    vim.cmd.redraw()
    local rows = {}
    for row = 1, vim.o.lines do
      local cells = {}
      for column = 1, vim.o.columns do
        cells[column] = vim.fn.screenstring(row, column)
      end
      rows[row] = table.concat(cells)
    end
    return table.concat(rows, "\n")
  ]])
end

function Editor:sees(text)
  check.soon(function()
    check.holds(self:screen(), text)
  end)
end

function Editor:no_longer_sees(text)
  check.soon(function()
    check.lacks(self:screen(), text)
  end)
end

function Editor:is_told(text)
  check.soon(function()
    check.holds(self:eval("g:said"), text)
  end)
end

function Editor:text(name)
  return table.concat(self:eval(("getbufline(bufnr('%s'), 1, '$')"):format(name)), "\n")
end

function Editor:has_text(name, text)
  check.soon(function()
    check.equal(self:text(name), text)
  end)
end

function Editor:has_status(status)
  check.soon(function()
    check.holds(self:lua("return require('sidekeep').status()"), status)
  end)
end

-- Sends a prompt, and waits for the end of its turn.
function Editor:ask(prompt, answer)
  self:run("Sidekeep send " .. prompt)
  check.soon(function()
    check.holds(self:text("sidekeep://transcript"), answer .. "\n\n✓ Done")
  end)
end

-- What is typed at the next `vim.ui.input`.
function Editor:will_type(text)
  self:lua("vim.g.typed = ...", text)
end

function Editor:is_asked(text)
  check.soon(function()
    check.holds(self:lua("return _G.picker.title"), text)
  end)
end

function Editor:pick(label)
  check.soon(function()
    self:lua(
      [[
        local open = assert(_G.picker, "no picker is open")
        for index, label in ipairs(open.labels) do
          if label:find(..., 1, true) then
            _G.picker = nil
            return open.chosen(open.items[index])
          end
        end
        error(vim.inspect(open.labels))
      ]],
      label
    )
  end)
end

-- Puts the cursor on that text in one of Sidekeep's buffers.
function Editor:go_to(name, text)
  check.soon(function()
    self:lua("assert(vim.fn.win_gotoid(vim.fn.bufwinid('sidekeep://' .. ...)) == 1)", name)
    self:lua(
      "vim.cmd.stopinsert(); vim.fn.cursor(1, 1); assert(vim.fn.search('\\\\V' .. ..., 'c') > 0)",
      text
    )
  end)
end

function Editor:ends()
  check.soon(function()
    assert(vim.fn.jobwait({ self.process }, 0)[1] ~= -1, "Neovim did not quit")
  end)
  self.has_quit = true
end

-- Fails if anything raised an error in it.
function Editor:quit()
  if not self.has_quit then
    local read, messages = pcall(self.eval, self, "execute('messages')")
    vim.rpcnotify(self.job, "nvim_input", "<C-\\><C-n>:qall!<CR>")
    self:ends()
    assert(read and not messages:find("E%d+:") and not messages:find("stack traceback"), messages)
  end
end

return Editor
