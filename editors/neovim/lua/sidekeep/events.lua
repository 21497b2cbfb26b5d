-- Browses a session's events, the newest first, a page at a time.
local Page = require("sidekeep.ui.page")
local slash = require("sidekeep.slash")
local current = require("sidekeep.current")
local front = require("sidekeep.front")
local keys = require("sidekeep.ui.keys")
local line = require("sidekeep.ui.line")
local text = require("sidekeep.text")
local window = require("sidekeep.ui.window")
local words = require("sidekeep.words")

local M = {}

local PAGE = 500

---@param event sidekeep.Event
---@param gist { text: string, tone: string? }
---@return sidekeep.Line
local function row(event, gist)
  local time = os.date("%H:%M:%S", math.floor(event.timestamp / 1000))
  local made = line.new({ ("%5d  %s  "):format(event.sequence, time), "SidekeepDim" }, {
    ("%-18s "):format(event.event_type),
    gist.tone == "bad" and "SidekeepError" or "SidekeepAccent",
  }, { text.gist(gist.text) })
  made.item = event
  return made
end

---Fields as an outline, with each text on lines of its own, as it was written.
---@param value table
---@param indent string
---@param lines sidekeep.Line[]
---@return sidekeep.Line[]
local function outline(value, indent, lines)
  for key, inner in vim.spairs(value) do
    local name = { indent .. key .. ": ", "SidekeepKey" }
    if type(inner) == "table" then
      table.insert(lines, line.new(name))
      outline(inner, indent .. "  ", lines)
    elseif tostring(inner):find("\n") then
      table.insert(lines, line.new(name))
      vim.list_extend(lines, line.beside({ indent .. "  │ ", "SidekeepDim" }, inner))
    else
      table.insert(lines, line.new(name, { tostring(inner) }))
    end
  end
  return lines
end

---@param event sidekeep.Event
local function inspect(event)
  local page = Page.new("event", "sidekeep-event")
  page:set(outline(event, "", {}))
  window.float(page.buffer, "Event " .. event.sequence, { width = 90, height = #page.lines + 2 })
  keys.bind(page.buffer, {})
end

---@param grep? string Only the events that hold this text.
function M.open(grep)
  current.with(function(session)
    local page = Page.new("events", "sidekeep-events")
    vim.bo[page.buffer].bufhidden = "wipe"
    local lines = {}
    ---@param before? integer
    local function load(before)
      local query = { sessionId = session.id, grep = grep, newestFirst = true, limit = PAGE, gists = true }
      query.beforeSequence = before
      front.call("events", query, function(result)
        if page:exists() and before == (lines[#lines] and lines[#lines].item.sequence) then
          for index, event in ipairs(result.events) do
            table.insert(lines, row(event, result.gists[index]))
          end
          local last =
            line.dim(result.hasMore and "… <CR> loads earlier events" or words.count(#lines, "event"))
          last.item = result.hasMore and { before = lines[#lines].item.sequence } or nil
          page:set(vim.list_extend(vim.list_slice(lines), { last }))
        end
      end)
    end
    local place = { split = "below", win = -1, height = math.floor(vim.o.lines / 3) }
    local shown = vim.api.nvim_open_win(page.buffer, true, place)
    local hints = window.bar(
      keys.hints({ "open", "inspect" }, { "fork", "fork" }, { "revert", "revert" }, { "close", "close " })
    )
    window.dress(
      shown,
      { wrap = false, cursorline = true, winbar = window.bar({ " Events" }) .. "%=" .. hints }
    )
    local actions = {
      open = page:on_item(function(item)
        if item.before then
          load(item.before)
        else
          inspect(item)
        end
      end),
    }
    for _, action in ipairs({ "fork", "revert" }) do
      actions[action] = page:on_item(function(item)
        if item.sequence and current.is_still(session.id) then
          slash.run(("/%s %d"):format(action, item.sequence))
        end
      end)
    end
    keys.bind(page.buffer, actions)
    load()
  end)
end

return M
