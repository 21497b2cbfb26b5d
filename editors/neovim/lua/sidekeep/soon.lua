---Makes a function that runs `work` once, after a delay, however often it is called meanwhile.
---@param milliseconds integer
---@param work fun()
---@return fun()
return function(milliseconds, work)
  local due = false
  local function ask()
    if not due then
      due = true
      vim.defer_fn(function()
        due = false
        local finished, failure = xpcall(work, debug.traceback)
        if not finished and tostring(failure):find("Keyboard interrupt", 1, true) then
          -- CTRL-C breaks off whatever runs, but the person meant it for their window, and knows of no timer.
          vim.api.nvim_feedkeys(vim.keycode("<C-c>"), "m", false)
          ask()
        elseif not finished then
          error(failure, 0)
        end
      end, milliseconds)
    end
  end
  return ask
end
