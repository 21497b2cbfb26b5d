-- The items of a session that have been read or pushed, in order.

---@class sidekeep.Items
---@field floor number The position at which the pages that have been read begin.
---@field has_more boolean There are items before the floor.
---@field private by_id table<string, sidekeep.Item>
---@field private ordered? sidekeep.Item[]
local Items = {}
Items.__index = Items

---@return sidekeep.Items
function Items.new()
  return setmetatable({ floor = math.huge, has_more = false, by_id = {} }, Items)
end

---A page and a notification can overtake each other, so the later form of an item is kept.
---@param items sidekeep.Item[]
function Items:put(items)
  for _, item in ipairs(items) do
    local old = self.by_id[item.id]
    if not old or old.revision <= item.revision then
      self.by_id[item.id], self.ordered = item, nil
    end
  end
end

---@param page { items: sidekeep.Item[], hasMore: boolean }
function Items:put_page(page)
  self:put(page.items)
  local start = page.hasMore and page.items[1].position or 0
  if start < self.floor then
    self.floor, self.has_more, self.ordered = start, page.hasMore, nil
  end
end

---@return sidekeep.Item[]
function Items:list()
  if not self.ordered then
    self.ordered = vim.tbl_filter(function(item)
      return item.position >= self.floor
    end, vim.tbl_values(self.by_id))
    table.sort(self.ordered, function(a, b)
      return a.position < b.position
    end)
  end
  return self.ordered
end

---The item's own point, or else the one before the prompt that led to it.
---@param item sidekeep.Item
---@return sidekeep.RevertPoint?
function Items:point_of(item)
  local found = vim.iter(self:list()):rev():find(function(other)
    local leads_to_it = other.topic == "prompt" and other.position < item.position and not item.reverted
    return other.revertPoint and (other.id == item.id or leads_to_it)
  end)
  return found and found.revertPoint
end

return Items
