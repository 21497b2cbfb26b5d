-- Review in the file: keep, reject or comment on what the agent changed. Sidekeep knows what is left, and does the work.
local Tab = require("sidekeep.review.tab")
local buffers = require("sidekeep.buffers")
local current = require("sidekeep.current")
local draft = require("sidekeep.draft")
local fetch = require("sidekeep.review.fetch")
local front = require("sidekeep.front")
local keys = require("sidekeep.ui.keys")
local marks = require("sidekeep.review.marks")
local panel = require("sidekeep.panel")
local prompt = require("sidekeep.prompt")
local say = require("sidekeep.say")
local soon = require("sidekeep.soon")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")
local workspace = require("sidekeep.workspace")

local M = {}

---@class sidekeep.Review
---@field query sidekeep.ReviewQuery
---@field owner? string The session that was on show when it was opened.
---@field tab sidekeep.ReviewTab
---@field steps fun(done: fun())[] The first is under way. Keys wait their turn, so each acts on what the last one left.
---@field presses integer How many of the steps are those of keys.

---@type sidekeep.Review?
local open

function M.close()
  local review = open
  open = nil
  if review then
    vim.api.nvim_del_augroup_by_name("sidekeep.review")
    review.tab:close()
  end
end

---@param step fun(review: sidekeep.Review, done: fun())
local function in_turn(step)
  local review = open
  if not review then
    return
  end
  local function done()
    table.remove(review.steps, 1)
    return open == review and review.steps[1] and review.steps[1](done)
  end
  table.insert(review.steps, function(finished)
    step(review, finished)
  end)
  return #review.steps == 1 and review.steps[1](done)
end

---@param review sidekeep.Review
---@param drawn fun()
---@param failed fun()
local function refresh(review, drawn, failed)
  fetch.review(review.query, function(refusal, page)
    if open ~= review or not review.tab:is_whole() then
      return
    elseif refusal then
      say.error(refusal.message)
      return failed()
    elseif #page.files == 0 then
      M.close()
      local unsent = #draft.comments > 0
        and ":Sidekeep send sends " .. words.count(#draft.comments, "comment")
      return say.briefly("All is reviewed", unsent or nil)
    end
    review.tab.files, review.tab.summary = page.files, page.summary
    review.tab:draw()
    drawn()
  end)
end

local refresh_soon = soon(150, function()
  in_turn(function(review, done)
    refresh(review, done, done)
  end)
end)

---@class sidekeep.Spot
---@field index integer That of the file.
---@field file sidekeep.ReviewFile
---@field before integer How many of its hunks end before the cursor.
---@field hunk? sidekeep.Hunk The one under the cursor.
---@field place? sidekeep.Place Where that lies.
---@field is_whole boolean The keys for a hunk mean the file: in the list, or where it has no hunks.

---@param tab sidekeep.ReviewTab
---@return sidekeep.Spot?
local function spot_of_cursor(tab)
  local is_in_list = vim.api.nvim_get_current_win() == tab.list
  local shown = is_in_list and tab.editor or 0
  local buffer, row = vim.api.nvim_win_get_buf(shown), vim.api.nvim_win_get_cursor(shown)[1]
  local index = is_in_list and vim.fn.line(".") or tab:index_of(tab:path_in(buffer))
  local file = tab.files[index]
  if not (index and file) then
    return nil
  end
  local spot = { index = index, file = file, before = 0, is_whole = is_in_list or #(file.hunks or {}) == 0 }
  for _, place in ipairs(marks.places(buffer)) do
    if place.last < row then
      spot.before = spot.before + 1
    elseif place.first <= row and not spot.hunk then
      spot.hunk, spot.place = place.hunk, place
    end
  end
  return spot
end

---A key means the place where it was pressed, unless an earlier key has yet to move the cursor.
---@param step fun(review: sidekeep.Review, spot: sidekeep.Spot?, done: fun())
local function press(step)
  local review = open
  if not review then
    return
  end
  local is_first, spot = review.presses == 0, spot_of_cursor(review.tab)
  review.presses = review.presses + 1
  in_turn(function(_, done)
    if not is_first then
      spot = spot_of_cursor(review.tab)
    end
    step(review, spot, function()
      review.presses = review.presses - 1
      done()
    end)
  end)
end

---Goes to a hunk of a file, or to the neighbouring file if it has no such hunk.
---@param tab sidekeep.ReviewTab
---@param index integer
---@param number integer
local function go(tab, index, number)
  if number < 1 then
    index, number = index - 1, math.huge
  elseif tab.files[index] and number > math.max(1, #(tab.files[index].hunks or {})) then
    index, number = index + 1, 1
  end
  tab:show((index - 1) % #tab.files + 1, number)
end

---@param direction 1|-1
---@return function
local function mover(direction)
  return function()
    press(function(review, spot, done)
      vim.fn.win_gotoid(review.tab.editor)
      if not spot then
        go(review.tab, vim.fn.line(".", review.tab.list), 1)
      elseif direction == 1 then
        go(review.tab, spot.index, spot.before + ((spot.hunk or #(spot.file.hunks or {}) == 0) and 2 or 1))
      else
        go(review.tab, spot.index, spot.before)
      end
      done()
    end)
  end
end

---@return string
local function nothing_here()
  return ("The cursor is on no change; %s goes to the next."):format(keys.of("next_change") or "the list")
end

---A buffer whose file a rejection has removed would bring that back at the next `:wall`.
---@param files sidekeep.ReviewFile[]
local function drop_buffers_of_removed(files)
  local loaded = fetch.buffers()
  for _, file in ipairs(files) do
    local buffer = loaded[file.path]
    if buffer and not vim.bo[buffer].modified and not vim.uv.fs_stat(workspace.absolute(file.path)) then
      for _, shown in ipairs(vim.fn.win_findbuf(buffer)) do
        vim.api.nvim_win_call(shown, vim.cmd.enew)
      end
      pcall(vim.api.nvim_buf_delete, buffer, {})
    end
  end
end

---Once a rejection has changed a file, Neovim would warn against saving what is unsaved now.
---@param files sidekeep.ReviewFile[]
---@return boolean has_saved, string? failure
local function save_typed(files)
  local loaded, has_saved = fetch.buffers(), false
  for _, file in ipairs(files) do
    local buffer = loaded[file.path]
    if buffer and vim.bo[buffer].modified and file.status ~= "deleted" then
      vim.api.nvim_buf_call(buffer, function()
        -- A formatter must not rewrite the lines that are about to be judged.
        vim.cmd("silent! noautocmd write")
      end)
      if vim.bo[buffer].modified then
        return has_saved, file.path .. " could not be saved, so nothing is rejected."
      end
      has_saved = true
    end
  end
  return has_saved
end

---Does for `/reject` what the keys for rejecting do to the buffers.
---@param session string
---@param named string `all`, or a path.
---@param reject fun(answer: sidekeep.Answer)
---@param answer sidekeep.Answer
function M.around_rejection(session, named, reject, answer)
  local query = { sessionId = session, paths = named ~= "all" and { named } or nil }
  fetch.all("review", query, function(refusal, page)
    if refusal then
      return answer(refusal)
    end
    local _, failure = save_typed(page.files)
    if failure then
      return answer({ message = failure })
    end
    reject(function(...)
      drop_buffers_of_removed(page.files)
      answer(...)
    end)
  end)
end

---Saving can give a hunk another id, and its own to a hunk that is just like it.
---@param spot sidekeep.Spot
---@return sidekeep.Hunk?
local function hunk_after_saving(spot)
  local was, buffer = assert(spot.place), fetch.buffers()[spot.file.path]
  for _, place in ipairs(buffer and marks.places(buffer) or {}) do
    if place.first <= was.last and was.first <= place.last and place.hunk.oldText == was.hunk.oldText then
      return place.hunk
    end
  end
end

---@param verdict "keep"|"reject"
---@param scope "hunk"|"file"|"all"
---@return function
local function judge(verdict, scope)
  ---@param review sidekeep.Review
  ---@param spot? sidekeep.Spot
  ---@param done fun()
  local function step(review, spot, done)
    local tab = review.tab
    local is_hunk = scope == "hunk" and spot and not spot.is_whole
    if scope ~= "all" and not (spot and (spot.hunk or not is_hunk)) then
      say.info(nothing_here())
      return done()
    end
    local files = scope == "all" and tab.files or { assert(spot).file }
    -- A review of some files must not touch the others.
    local paths = (scope ~= "all" or review.query.paths) and files or { {} }
    local function go_on()
      local index = spot and tab:index_of(spot.file.path)
      go(tab, index or spot and spot.index or 1, index and assert(spot).before + 1 or 1)
      done()
    end
    local function send(at)
      local hunk = is_hunk and assert(spot).hunk.id or nil
      local params = { sessionId = review.query.sessionId, path = paths[at].path, hunk = hunk }
      front.request(verdict, params, function(refusal, result)
        if refusal then
          say.warn(refusal.message)
        elseif result then
          vim.tbl_map(say.warn, result.warnings or {})
          for _, path in ipairs(result.uncertain or {}) do
            say.warn(path .. " is left as it is: someone else may have changed it. Reject it by itself.")
          end
        end
        if not refusal and paths[at + 1] then
          return send(at + 1)
        end
        buffers.refresh()
        drop_buffers_of_removed(verdict == "reject" and files or {})
        refresh(review, go_on, done)
      end)
    end
    local has_saved, failure = save_typed(verdict == "reject" and files or {})
    if failure then
      say.warn(failure)
      return done()
    elseif not (has_saved and spot and is_hunk) then
      return send(1)
    end
    refresh(review, function()
      spot.hunk = hunk_after_saving(spot)
      if spot.hunk then
        return send(1)
      end
      say.warn("What you typed has altered that change; look at it again.")
      done()
    end, done)
  end
  return function()
    press(step)
  end
end

local function comment()
  press(function(_, spot, done)
    done()
    if not (spot and (spot.hunk or spot.is_whole)) then
      return say.info(nothing_here())
    end
    local path, hunk = spot.file.path, not spot.is_whole and spot.hunk.id or nil
    local earlier = Tab.comment_on(path, hunk)
    say.ask("Comment: ", earlier and earlier.text, function(written)
      draft.comments = vim.tbl_filter(function(one)
        return one ~= earlier
      end, draft.comments)
      draft.comments[#draft.comments + 1] = written ~= "" and { path = path, hunk = hunk, text = written }
        or nil
      draft.changed()
      refresh_soon()
      if #draft.comments > 0 then
        local key = keys.of("send_comments") or ":Sidekeep send"
        say.briefly(("%s sends %s as one prompt"):format(key, words.count(#draft.comments, "comment")))
      end
    end)
  end)
end

local function send_comments()
  if #draft.comments == 0 then
    return say.info("There are no comments yet.")
  end
  M.close()
  panel.show()
  prompt.send("", "steer", function() end)
end

---@return table<string, function>
local function actions()
  return {
    next_change = mover(1),
    previous_change = mover(-1),
    keep = judge("keep", "hunk"),
    reject = judge("reject", "hunk"),
    keep_file = judge("keep", "file"),
    reject_file = judge("reject", "file"),
    keep_all = judge("keep", "all"),
    reject_all = judge("reject", "all"),
    comment = comment,
    send_comments = send_comments,
    leave = M.close,
  }
end

---@param tab sidekeep.ReviewTab
local function watch(tab)
  local group = vim.api.nvim_create_augroup("sidekeep.review", {})
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    pattern = { tostring(tab.list), tostring(tab.editor) },
    callback = vim.schedule_wrap(function()
      return open and open.tab == tab and M.close() or nil
    end),
  })
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufWritePost", "TextChanged", "InsertLeave", "VimResized" }, {
    group = group,
    callback = function(event)
      if event.event == "VimResized" or buffers.is_file(event.buf) then
        refresh_soon()
      end
    end,
  })
  vim.api.nvim_create_autocmd("CursorMoved", {
    group = group,
    buffer = tab.page.buffer,
    nested = true,
    callback = function()
      local index = vim.fn.line(".")
      if tab.files[index] and index ~= tab:index_of(tab:path_in(vim.api.nvim_win_get_buf(tab.editor))) then
        tab:show(index, 1)
      end
    end,
  })
end

---@param query sidekeep.ReviewQuery
---@param otherwise fun(summary: string) Called if there is nothing to review.
local function begin(query, otherwise)
  fetch.review(query, function(refusal, page)
    if refusal then
      return say.error(refusal.message)
    elseif #page.files == 0 then
      return otherwise(page.summary)
    end
    M.close()
    vim.tbl_map(say.warn, page.warnings or {})
    local tab = Tab.open(actions())
    open =
      { query = query, owner = current.session and current.session.id, tab = tab, steps = {}, presses = 0 }
    local in_list = vim.tbl_extend("error", actions(), {
      close = M.close,
      revert = judge("reject", "file"),
      open = function()
        vim.fn.win_gotoid(tab.editor)
      end,
    })
    keys.bind(tab.page.buffer, in_list)
    tab.files, tab.summary = page.files, page.summary
    tab:draw()
    tab:show(1, 1)
    watch(tab)
    -- The gutter has its width only now.
    refresh_soon()
  end)
end

---@param session string
function M.open(session)
  -- Comments go to the session on show.
  if not (current.session and current.session.id == session) then
    current.switch(session)
  end
  begin({ sessionId = session }, say.info)
end

---@param files { diff: string }[]
local function show_patch(files)
  local buffer, rows = window.scratch("diff", "diff"), {}
  for _, file in ipairs(files) do
    vim.list_extend(rows, vim.tbl_map(text.defuse, text.lines(file.diff)))
  end
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, rows)
  vim.bo[buffer].modifiable = false
  window.float(buffer, "Changes, all reviewed")
  keys.bind(buffer, {})
end

---Reviews the files that a turn changed. Once all of that is reviewed, it shows their diff.
---@param turn? string Without one, the whole session.
function M.open_diff(turn)
  current.with(function(session)
    fetch.all("diff", { sessionId = session.id, turnId = turn }, function(refusal, page)
      if refusal then
        return say.error(refusal.message)
      elseif #page.files == 0 then
        return say.info("The agent has changed no file" .. (turn and " in the last turn." or "."))
      end
      local paths = turn and vim.tbl_map(function(file)
        return file.path
      end, page.files)
      begin({ sessionId = session.id, paths = paths }, function()
        show_patch(page.files)
      end)
    end)
  end)
end

front.listen(function(name)
  if name == "reviewChanged" then
    refresh_soon()
  end
end)

current.watch(function()
  if open and open.owner ~= (current.session and current.session.id) then
    M.close()
  end
end)

return M
