---Makes a function that runs `work` once, after a delay, however often it is called meanwhile.
---@param milliseconds integer
---@param work fun()
---@return fun()
return function(milliseconds, work)
  local due = false
  return function()
    if not due then
      due = true
      vim.defer_fn(function()
        due = false
        work()
      end, milliseconds)
    end
  end
end
