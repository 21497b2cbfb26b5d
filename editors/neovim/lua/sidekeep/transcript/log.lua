-- Turns a session's events into blocks of lines. It knows nothing of buffers.
local line = require("sidekeep.ui.line")
local markdown = require("sidekeep.ui.markdown")
local notes = require("sidekeep.transcript.notes")
local step = require("sidekeep.transcript.step")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

---@class sidekeep.Block
---@field index integer
---@field lines sidekeep.Line[] The first is blank if it stands apart from the block before.
---@field is_apart boolean
---@field fold? "open"|"closed" Set once its lines are final.
---@field point integer The event to go back to, to take back its turn.
---@field prompt? string
---@field step? sidekeep.Step
---@field node? string The subsession that it is about.

---@class sidekeep.Log
---@field after integer The events up to this one are left out.
---@field blocks sidekeep.Block[]
---@field rewritten table<sidekeep.Block, true> For the view to take.
---@field private calls table<string, sidekeep.Block> Those with no result yet.
---@field private queued table<string, sidekeep.Event>
---@field private turn? sidekeep.Event The start of the open turn.
---@field private point integer
local Log = {}
Log.__index = Log

---@param after integer
---@return sidekeep.Log
function Log.new(after)
  return setmetatable(
    { after = after, point = after, blocks = {}, rewritten = {}, calls = {}, queued = {} },
    Log
  )
end

---@param block sidekeep.Block
---@param lines sidekeep.Line[]
local function fill(block, lines)
  block.lines = line.about(vim.list_extend({ block.is_apart and line.new() or nil }, lines), block)
end

---@private
---@param lines sidekeep.Line[]
---@param call? sidekeep.Step
---@return sidekeep.Block
function Log:add(lines, call)
  local last = self.blocks[#self.blocks]
  local is_apart = last ~= nil and not (call and last.step)
  local block = { index = #self.blocks + 1, lines = {}, is_apart = is_apart, point = self.point, step = call }
  fill(block, lines)
  self.blocks[block.index] = block
  return block
end

---@private
---@param input table<string, any>
---@param event sidekeep.Event Where it enters the conversation.
function Log:add_prompt(input, event)
  if input.delivery ~= "steer" then
    self.point = event.sequence - 1
  end
  local margin = { "▌ ", "SidekeepAccent" }
  local lines = line.beside(margin, input.content, "SidekeepPrompt")
  for _, attachment in ipairs(input.attachments or {}) do
    table.insert(lines, line.new(margin, { "+ " .. words.attachment(attachment), "SidekeepDim" }))
  end
  if input.delivery == "steer" then
    table.insert(lines, line.new(margin, { "steers the running turn", "SidekeepDim" }))
  end
  self:add(lines).prompt = input.content
end

---@private
---@param event sidekeep.Event
function Log:take_result(event)
  local result = event.payload
  -- Its call may be among the events that are left out.
  local block = self.calls[result.call_id] or self:add({}, { tool = result.tool_name, params = {} })
  local call = assert(block.step)
  call.result = result
  local lines, fold = step.render(call)
  fill(block, lines)
  call.result, block.fold = nil, #lines > 1 and fold or nil
  self.calls[result.call_id], self.rewritten[block] = nil, true
end

---@private
---@param event sidekeep.Event
function Log:take_note(event)
  local is_of_turn = self.turn and self.turn.turn_id == event.turn_id
  if event.payload.state == "turn_ended" and not is_of_turn then
    for id, input in pairs(self.queued) do
      if input.turn_id == event.turn_id then
        self.queued[id] = nil
        self:add({ line.dim("○ Dropped from the queue: " .. text.gist(input.payload.content)) })
        return
      end
    end
  end
  local lines = notes.render(event, is_of_turn and event.timestamp - self.turn.timestamp or nil)
  if lines then
    self:add(lines).node = event.event_type == "NodeClosed" and event.payload.node_id or nil
  end
end

---@param event sidekeep.Event
function Log:take(event)
  local kind, payload = event.event_type, event.payload
  if kind == "UserInput" and payload.origin == "person" then
    if payload.delivery == "queue" then
      self.queued[event.event_id] = event
    else
      self:add_prompt(payload, event)
    end
  elseif kind == "InputDelivered" and self.queued[payload.input_event_id] then
    self:add_prompt(self.queued[payload.input_event_id].payload, event)
    self.queued[payload.input_event_id] = nil
  elseif kind == "AgentAction" and payload.call_id then
    local call = { tool = payload.action_type, params = payload.params }
    self.calls[payload.call_id] = self:add(step.render(call), call)
  elseif kind == "AgentAction" or kind == "ReplyCut" then
    local lines = markdown.lines(payload.text or payload.params.content)
    if #lines > 0 then
      self:add(lines)
    end
  elseif kind == "ToolStarted" and self.calls[payload.call_id] then
    self.calls[payload.call_id].step.change = payload.change
  elseif kind == "ToolResult" then
    self:take_result(event)
  elseif kind == "SessionEvent" and payload.state == "turn_started" then
    self.turn = event
  else
    self:take_note(event)
  end
end

return Log
