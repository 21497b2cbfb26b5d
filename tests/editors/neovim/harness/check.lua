-- Assertions and waits.
local M = {}

-- It guards against hangs, and measures nothing.
local PATIENCE = 60000

function M.equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(("expected %s\nbut got %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.holds(text, part)
  if not text:find(part, 1, true) then
    error(("expected %q in:\n%s"):format(part, text), 2)
  end
end

function M.lacks(text, part)
  if text:find(part, 1, true) then
    error(("did not expect %q in:\n%s"):format(part, text), 2)
  end
end

-- Waits until `assertion` no longer fails.
function M.soon(assertion)
  local deadline = vim.uv.hrtime() / 1e6 + (tonumber(vim.env.PATIENCE) or PATIENCE)
  while true do
    local passed, failure = pcall(assertion)
    if passed then
      return
    elseif vim.uv.hrtime() / 1e6 > deadline then
      error(failure, 0)
    end
    vim.wait(20)
  end
end

return M
