-- Usage: nvim --clean -l tests/editors/neovim/run.lua [SIDEKEEP_BINARY [PART_OF_A_TEST_NAME]]
-- The tests drive the same Neovim that runs this.
local here = vim.fn.fnamemodify(arg[0], ":p:h")
package.path = here .. "/?.lua;" .. package.path
local Project = require("harness.project")

local binary = assert(vim.uv.fs_realpath(arg[1] or "target/debug/sidekeep"))
local plugin = vim.fn.simplify(here .. "/../../../editors/neovim")
local passed, failed = 0, 0

local function test(name, body)
  if name:find(arg[2] or "", 1, true) then
    local project = Project.new(binary, plugin)
    local _, failure = xpcall(body, debug.traceback, project, project.model)
    local late = project:close()
    failure = (failure or late) and ("%s\n%s\n"):format(failure or "", late or "")
    io.write(("%s %s\n%s"):format(failure and "FAILED" or "ok    ", name, failure or ""))
    io.flush()
    passed, failed = passed + (failure and 0 or 1), failed + (failure and 1 or 0)
  end
end

for file in vim.fs.dir(here .. "/cases") do
  dofile(here .. "/cases/" .. file)(test)
end
io.write(("Neovim %s: %d passed, %d failed\n"):format(vim.version(), passed, failed))
os.exit(failed == 0 and passed > 0 and 0 or 1)
