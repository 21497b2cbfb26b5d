-- Has Sidekeep run one of its commands, and does what the result asks of an editor.
local Page = require("sidekeep.ui.page")
local attachments = require("sidekeep.attachments")
local buffers = require("sidekeep.buffers")
local current = require("sidekeep.current")
local draft = require("sidekeep.draft")
local front = require("sidekeep.front")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local panel = require("sidekeep.panel")
local prompt = require("sidekeep.prompt")
local question = require("sidekeep.question")
local say = require("sidekeep.say")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")

local M = {}

---@param title string
---@param content string
local function show_text(title, content)
  local page = Page.new("text", "sidekeep-text")
  page:set(line.beside({ "" }, content))
  window.float(page.buffer, title, { width = 90, height = #page.lines })
  keys.bind(page.buffer, {})
end

---These are all the kinds of action that Sidekeep sends to Neovim. `send` is the caller's to carry out.
---@type table<string, fun(action: table<string, any>)>
local ACTIONS = {
  -- Nobody answers a question that they cannot see.
  answer = function(action)
    if panel.window() then
      return question.answer(action)
    end
    panel.show()
    say.info("Read the question, then answer again.")
  end,
  new_session = function()
    current.switch(nil)
  end,
  attach_image = function(action)
    panel.attach(attachments.named(action.path))
  end,
  drop_attachments = function()
    draft.attachments = {}
    draft.changed()
  end,
  show_diff = function(action)
    require("sidekeep.review").open_diff(action.turnId)
  end,
  show_review = function(action)
    require("sidekeep.review").open(action.sessionId)
  end,
  show_events = function(action)
    require("sidekeep.events").open(action.filter)
  end,
  show_tree = function()
    require("sidekeep.tree").open()
  end,
  show_transcript = function(action)
    require("sidekeep.transcript.browse").open_child(action.sessionId)
  end,
  show_text = function(action)
    show_text(action.name, action.text)
  end,
  show_help = function(action)
    show_text("Commands", action.text)
  end,
}

---@param item sidekeep.Item
local function tell(item)
  local rows = { words.facts(vim.trim(item.verb .. " " .. (item.subject or "")), item.detail) }
  for _, block in ipairs(item.body or {}) do
    table.insert(rows, block.text)
  end
  (item.tone == "bad" and say.error or item.tone == "warning" and say.warn or say.info)(
    table.concat(rows, "\n")
  )
end

---@param option sidekeep.Choice
---@return string
local function label(option)
  local detail = option.detail and option.detail:gsub("\n", " · ")
  return (option.current and "● " or "  ") .. words.facts(option.label, option.description, detail)
end

---A picker has one line for its title, and nobody should agree to what they could not read.
---@param choices sidekeep.Choices
---@param chosen fun(option: sidekeep.Choice)
local function offer_in_full(choices, chosen)
  local page, lines = Page.new("choices", "sidekeep-choices"), {}
  for _, row in ipairs(text.lines(choices.detail or "")) do
    table.insert(lines, line.new({ text.reveal(row) }))
  end
  table.insert(lines, line.new())
  for _, option in ipairs(choices.options) do
    vim.list_extend(lines, line.about({ line.new({ "›" .. label(option), "SidekeepKey" }) }, option))
  end
  local hints = line.new(keys.hints({ "open", "chooses the cursor's line" }, { "close", "cancels" }))
  page:set(vim.list_extend(lines, { line.new(), hints }))
  vim.cmd.stopinsert()
  local shown = window.float(page.buffer, choices.title, { width = 90, height = #lines })
  keys.bind(page.buffer, {
    open = page:on_item(function(option)
      window.close(shown)
      chosen(option)
    end),
  })
end

---@param choices sidekeep.Choices
---@param done? fun()
local function offer(choices, done)
  local session = current.session and current.session.id
  local options, search =
    vim.list_slice(choices.options), { label = "Search in all sessions…", command = "" }
  options[#options + 1] = choices.name == "sessions" and search or nil
  ---@param option sidekeep.Choice
  local function chosen(option)
    if option == search then
      M.search()
    elseif not session or current.is_still(session) then
      M.run(option.command, done)
    end
  end
  local title = vim.trim(choices.title .. " " .. (choices.detail or ""):gsub("\n+", " "))
  if choices.detail and vim.fn.strwidth(title) > vim.o.columns - 10 then
    return offer_in_full(choices, chosen)
  end
  say.pick(title, options, label, chosen)
end

---@param result sidekeep.CommandResult
---@param done? fun()
local function apply(result, done)
  buffers.refresh()
  if result.sessionId then
    current.switch(result.sessionId, { sought = result.position })
  end
  if result.sessionId or result.turn then
    panel.show()
  end
  vim.tbl_map(tell, result.items or {})
  if result.returned or result.returnedAttachments then
    draft.attachments = vim.list_extend(result.returnedAttachments or {}, draft.attachments)
    draft.prepend(result.returned or "")
    panel.show()
  end
  -- The other session may have a question, whose keys work in Normal mode.
  if result.compose == "" and result.sessionId then
    panel.read()
  elseif result.compose then
    panel.write()
    prompt.offer(result.compose)
  end
  if result.choices then
    return offer(result.choices, done)
  end
  local act = result.action and ACTIONS[result.action.kind]
  if act then
    act(result.action)
  end
  return done and done()
end

---@param params { text: string, typed?: boolean }
---@param answer sidekeep.Answer
local function request(params, answer)
  current.connect(function(connected)
    if connected then
      local session = current.session and current.session.id
      current.prepare_to_act()
      local whole = vim.tbl_extend("error", params, { sessionId = session, front = "neovim" })
      local rejected = params.text:match("^%s*/reject%s+(%S.-)%s*$")
      if rejected and session then
        return require("sidekeep.review").around_rejection(session, rejected, function(done)
          front.request("runCommand", whole, done)
        end, answer)
      end
      front.request("runCommand", whole, function(refusal, result)
        if refusal or session or not result.sessionId then
          return answer(refusal, result)
        end
        -- A command such as `/model` makes the session that the draft was written for. That has no title yet.
        front.request("state", { sessionId = result.sessionId }, function(_, read)
          if read and read.state.title == "" and not current.session then
            draft.move_to(result.sessionId)
          end
          answer(nil, result)
        end)
      end)
    end
  end)
end

---@param command string As a person would type it, with its slash.
---@param done? fun() Called once the command, and any choice that it leads to, has been carried out.
function M.run(command, done)
  request({ text = command }, function(refusal, result)
    if refusal then
      return say.error(refusal.message)
    end
    apply(result, done)
  end)
end

function M.search()
  say.ask("Search in all sessions: ", nil, function(written)
    if written ~= "" then
      M.run("/search " .. written)
    end
  end)
end

---Runs what a person wrote in the prompt, which may turn out to be a prompt after all.
---@param written string
---@param send fun(text?: string, delivery?: "steer"|"queue")
---@param clear fun()
function M.run_typed(written, send, clear)
  request({ text = written, typed = true }, function(refusal, result)
    current.set_problem(refusal and refusal.message)
    if refusal then
      return
    elseif result.action and result.action.kind == "send" then
      return apply(result, function()
        send(result.action.text, result.action.delivery)
      end)
    end
    clear()
    apply(result)
  end)
end

return M
