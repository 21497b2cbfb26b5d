-- A loopback model that follows scripts, in OpenAI's chat API.
-- A reply is a list of parts: a text, `{ tool, arguments }`, or a gate that holds the rest back.
local Model = {}
Model.__index = Model

function Model.gate()
  local gate = { is_gate = true, held = {} }
  function gate.open()
    gate.is_open = true
    for _, go_on in ipairs(gate.held) do
      go_on()
    end
  end
  return gate
end

function Model.spawn(mission)
  local brief = { briefVersion = 1, role = "worker", mission = mission, scope = { "docs/**" }, depth = 0 }
  brief.tokenCap, brief.report = 50000, { sections = { "changes" }, maxTokens = 400 }
  return { "subsession_spawn", { brief = brief } }
end

function Model.report(summary)
  local report = { kind = "final", outcome = "done", summary = summary, sections = { changes = "None." } }
  return { "subsession_report", report }
end

function Model.start()
  local self =
    setmetatable({ requests = {}, scripts = { [""] = {} }, calls = 0, server = vim.uv.new_tcp() }, Model)
  self.advice = { recap = "", suggestion = "" }
  assert(self.server:bind("127.0.0.1", 0))
  self.server:listen(64, function()
    local socket, received = vim.uv.new_tcp(), ""
    self.server:accept(socket)
    socket:read_start(function(_, bytes)
      if not bytes then
        return socket:is_closing() or socket:close()
      end
      received = received .. bytes
      local head, body = received:match("^(.-)\r\n\r\n(.*)$")
      if head and #body >= tonumber(head:lower():match("content%-length: (%d+)") or 0) then
        self:serve(socket, body)
      end
    end)
  end)
  self.url = ("http://127.0.0.1:%d/v1"):format(self.server:getsockname().port)
  return self
end

function Model:script(replies)
  vim.list_extend(self.scripts[""], replies)
end

-- For the subsession with this mission.
function Model:script_for(mission, replies)
  self.scripts[mission] = replies
end

function Model:reply_to(request)
  if request.model == "small" then
    return { vim.json.encode(self.advice) }
  end
  -- A blocked child is asked once more, for its checkpoint. That takes nothing from its script.
  local last = request.messages[#request.messages].content
  if type(last) == "string" and vim.startswith(last, "You are blocked until") then
    return { "I am blocked." }
  end
  table.insert(self.requests, request)
  local opening = vim.json.encode(request.messages[2])
  for mission, replies in pairs(self.scripts) do
    if mission ~= "" and opening:find(mission, 1, true) then
      return table.remove(replies, 1)
    end
  end
  return table.remove(self.scripts[""], 1)
end

function Model:serve(socket, body)
  local function write(bytes)
    return socket:is_closing() or socket:write(bytes)
  end
  local function finish(bytes)
    return write(bytes) and (socket:is_closing() or socket:shutdown())
  end
  local head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: %s\r\n\r\n"
  if body == "" then
    return finish(head:format("application/json") .. '{"data":[{"id":"big"},{"id":"other"}]}')
  end
  local function chunk(delta, reason, usage)
    local choice = { index = 0, delta = delta, finish_reason = reason }
    write("data: " .. vim.json.encode({ choices = { choice }, usage = usage }) .. "\n\n")
  end
  local reply, calls = self:reply_to(vim.json.decode(body)) or { "Nothing more is scripted." }, 0
  local function play(from)
    for index = from, #reply do
      local part = reply[index]
      if type(part) == "string" then
        chunk({ content = part })
      elseif part.error then
        return finish("data: " .. vim.json.encode(part) .. "\n\n")
      elseif not part.is_gate then
        local arguments = type(part[2]) == "string" and part[2] or vim.json.encode(part[2])
        local call = { name = part[1], arguments = arguments }
        self.calls = self.calls + 1
        chunk({
          tool_calls = {
            { index = calls, id = "call_" .. self.calls, type = "function", ["function"] = call },
          },
        })
        calls = calls + 1
      elseif not part.is_open then
        return table.insert(part.held, function()
          play(index + 1)
        end)
      end
    end
    chunk(
      vim.empty_dict(),
      calls > 0 and "tool_calls" or "stop",
      { prompt_tokens = 1000, completion_tokens = 200 }
    )
    finish("data: [DONE]\n\n")
  end
  write(head:format("text/event-stream"))
  play(1)
end

-- All that the last request said, as one text.
function Model:heard()
  local texts = {}
  for _, message in ipairs(self.requests[#self.requests].messages) do
    table.insert(texts, type(message.content) == "string" and message.content or vim.inspect(message.content))
  end
  return table.concat(texts, "\n")
end

return Model
