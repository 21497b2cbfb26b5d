-- Checkpoints, and going back: forks and reverts.
local buffers = require("sidekeep.buffers")
local current = require("sidekeep.current")
local front = require("sidekeep.front")
local panel = require("sidekeep.panel")
local say = require("sidekeep.say")
local text = require("sidekeep.text")
local words = require("sidekeep.words")

local M = {}

---@alias sidekeep.Point { sequence: integer, label: string, time: integer }

---@param point sidekeep.Point
---@return string
local function describe(point)
  return words.facts(point.label, words.ago(point.time), "event " .. point.sequence)
end

---@param checkpoint table<string, any>
---@return sidekeep.Point
local function point_of(checkpoint)
  local name = checkpoint.label or (checkpoint.trigger == "request" and "unnamed" or "automatic")
  return { sequence = checkpoint.baseSequence, label = "Checkpoint: " .. name, time = checkpoint.createdAt }
end

---Offers the moments before each prompt and each revert, and the checkpoints that a person made.
---@param title string
---@param first sidekeep.Point[]
---@param chosen fun(sequence: integer)
local function pick_point(title, first, chosen)
  current.call(
    "events",
    { types = { "UserInput", "Reverted" }, newestFirst = true, limit = 200 },
    function(page)
      current.call("checkpoints", {}, function(result)
        local points = {}
        for _, event in ipairs(page.events) do
          local input = event.payload
          local label = event.event_type == "Reverted" and "Before the revert to event " .. input.to_sequence
            or input.origin == "person"
              and not input.delivery
              and "Before: " .. text.gist(input.content, 50)
          points[#points + 1] = label
              and { sequence = event.sequence - 1, label = label, time = event.timestamp }
            or nil
        end
        for _, checkpoint in ipairs(result.checkpoints) do
          points[#points + 1] = checkpoint.trigger == "request" and point_of(checkpoint) or nil
        end
        table.sort(points, function(a, b)
          return a.sequence > b.sequence
        end)
        if #first + #points == 0 then
          return say.info("There is nothing to go back to yet.")
        end
        say.pick(title, vim.list_extend(first, points), describe, function(point)
          chosen(point.sequence)
        end)
      end)
    end
  )
end

---@param sequence? integer Without one, the user picks.
function M.fork(sequence)
  if not sequence then
    local now = current.session and current.session.sequence
    return pick_point(
      "Fork from",
      { now and { sequence = now, label = "Now", time = os.time() * 1000 } },
      M.fork
    )
  end
  current.call("fork", { atSequence = sequence }, function(fork)
    current.switch(fork.sessionId)
    panel.show()
  end)
end

---@param paths string[]
---@return string
local function some(paths)
  local more = #paths > 3 and (" and %d more"):format(#paths - 3) or ""
  return #paths == 0 and "no file" or table.concat(paths, ", ", 1, math.min(3, #paths)) .. more
end

---Says what would be restored, and asks first.
---@param sequence? integer Without one, the user picks.
---@param paths? string[] Only these; the conversation then stays.
---@param done? fun()
function M.revert(sequence, paths, done)
  if not sequence then
    return pick_point("Revert to", {}, M.revert)
  end
  current.call("revert", { toSequence = sequence, paths = paths, dryRun = true }, function(plan)
    local request = { sessionId = assert(current.session).id, toSequence = sequence, paths = paths }
    local choices = {}
    ---@param label string
    ---@param options table
    local function offer(label, options)
      local function revert()
        front.call("revert", vim.tbl_extend("error", request, options), function(result)
          buffers.refresh()
          say.info(("Restored %s."):format(words.count(#result.restored, "file")))
          vim.tbl_map(say.warn, result.warnings or {})
          if done then
            done()
          end
        end)
      end
      table.insert(choices, { label, revert })
    end
    if not paths then
      offer("Take back the conversation, and restore " .. some(plan.restored), {})
    end
    if #plan.restored > 0 then
      offer("Only restore " .. some(plan.restored), { filesOnly = true })
    end
    if #plan.uncertain > 0 then
      offer(
        "Revert, and also restore what changed while commands ran: " .. some(plan.uncertain),
        { includeCommands = true }
      )
    end
    local kept = #plan.conflicts > 0 and (" Changed since, and so kept: %s."):format(some(plan.conflicts))
      or ""
    if #choices == 0 then
      return say.warn("There is nothing to restore." .. kept)
    end
    table.insert(choices, { "Cancel", function() end })
    say.offer(("Revert to event %d?%s"):format(sequence, kept), choices)
  end)
end

---@param label? string
function M.checkpoint(label)
  current.call("createCheckpoint", { label = label }, function(made)
    say.info(("Checkpoint at event %d."):format(made.baseSequence))
  end)
end

function M.checkpoints()
  current.call("checkpoints", {}, function(result)
    if #result.checkpoints == 0 then
      return say.info("No checkpoint yet. :Sidekeep checkpoint makes one.")
    end
    say.pick(
      "Checkpoint",
      vim.iter(result.checkpoints):rev():map(point_of):totable(),
      describe,
      function(point)
        say.pick(point.label, { "Fork", "Revert" }, function(verb)
          return verb .. " from here"
        end, function(verb)
          M[verb:lower()](point.sequence)
        end)
      end
    )
  end)
end

return M
