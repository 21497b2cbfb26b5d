-- Numbers and names, as people read them.
local M = {}

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---@param count integer
---@return string
function M.tokens(count)
  if count < 1000 then
    return tostring(count)
  end
  return count < 999950 and ("%.1fk"):format(count / 1e3) or ("%.1fM"):format(count / 1e6)
end

---Joins the parts that are there.
---@param ... string|false|nil
---@return string
function M.facts(...)
  local parts = {}
  for index = 1, select("#", ...) do
    local part = select(index, ...)
    if part and part ~= "" then
      parts[#parts + 1] = part
    end
  end
  return table.concat(parts, " · ")
end

---@param usage sidekeep.Usage
---@return string?
function M.cost(usage)
  return usage.cost and (usage.cost > 0 and usage.cost < 0.01 and "<$0.01" or ("$%.2f"):format(usage.cost))
end

---@param attachment sidekeep.Attachment
---@return string
function M.attachment(attachment)
  local name, lines =
    attachment.label or attachment.path or attachment.url or attachment.kind, attachment.lines
  if not lines then
    return name
  end
  return name .. ":" .. lines.start .. (lines["end"] > lines.start and "-" .. lines["end"] or "")
end

return M
