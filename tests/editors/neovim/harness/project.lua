-- A scratch workspace and home, with a scripted model and a clean environment.
local Editor = require("harness.editor")
local Model = require("harness.model")

local Project = {}
Project.__index = Project

local SETTINGS = [[
model = "test/big"
small_model = "test/small"
[providers.test]
api = "openai-chat"
base_url = "%s"
[providers.test.models.big]
context_window = 100000000
price = { input = 10, output = 50 }
[sandbox]
enabled = false
[assist]
idle = "200ms"
]]

function Project.new(binary, plugin)
  local folder = vim.fn.resolve((assert(vim.uv.fs_mkdtemp("/tmp/sidekeep-nvim-XXXXXX"))))
  local self =
    setmetatable({ folder = folder, plugin = plugin, model = Model.start(), editors = {} }, Project)
  self.root, self.home, self.program = folder .. "/my café", folder .. "/home", folder .. "/bin/sidekeep"
  for _, made in ipairs({ self.root, self.home, folder .. "/bin" }) do
    vim.fn.mkdir(made)
  end
  assert(vim.uv.fs_symlink(binary, self.program))
  self.environment =
    { HOME = self.home, SIDEKEEP_HOME = self.home, PATH = folder .. "/bin:/usr/bin:/bin", LANG = "C.UTF-8" }
  self:configure("")
  return self
end

function Project:configure(more)
  vim.fn.writefile(vim.split(SETTINGS:format(self.model.url) .. more, "\n"), self.home .. "/config.toml")
end

function Project:write(path, content)
  vim.fn.mkdir(vim.fs.dirname(self.root .. "/" .. path), "p")
  vim.fn.writefile(vim.split(content, "\n"), self.root .. "/" .. path, "b")
end

function Project:read(path)
  return table.concat(vim.fn.readfile(self.root .. "/" .. path, "b"), "\n")
end

function Project:cli(...)
  return self:pipe(nil, ...)
end

function Project:pipe(lines, ...)
  -- With `clear_env`, Neovim 0.10's `vim.system` passes no variable at all.
  local command = { "env", "-i" }
  for name, value in pairs(self.environment) do
    table.insert(command, name .. "=" .. value)
  end
  local ran =
    vim.system(vim.list_extend(command, { self.program, ... }), { cwd = self.root, stdin = lines }):wait()
  assert(ran.code == 0, ran.stderr)
  return ran.stdout
end

function Project:open(...)
  table.insert(self.editors, Editor.start(self, ...))
  return self.editors[#self.editors]
end

function Project:open_in_terminal(...)
  table.insert(self.editors, Editor.start_in_terminal(self, ...))
  return self.editors[#self.editors]
end

-- Gives the first failure of an editor, if there was one.
function Project:close()
  local failure
  for _, editor in ipairs(self.editors) do
    local quit, why = pcall(editor.quit, editor)
    failure = failure or not quit and why
    vim.fn.jobstop(editor.process)
  end
  self:cli("server", "stop")
  self.model.server:close()
  vim.fn.delete(self.folder, "rf")
  return failure
end

return Project
