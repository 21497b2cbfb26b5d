-- Lays out a Markdown table for the width of its window: as columns where they fit, else row under row.
local line = require("sidekeep.ui.line")

local M = {}

---A column that would be narrower than this, and than its text, cannot be read.
local NARROWEST = 10
---A column that holds whole sentences needs this width instead.
local NARROWEST_PROSE = 16
local GAP = " │ "

---@alias sidekeep.Cell sidekeep.Chunk[] Its text, cut after each space and at each change of highlight.

---@param row string
---@return string[]
local function split(row)
  local inner = vim.trim(row):gsub("\\|", "\1"):gsub("^|", ""):gsub("|$", "")
  return vim.tbl_map(function(cell)
    return (vim.trim(cell):gsub("\1", "|"):gsub("<br%s*/?>", " "):gsub("%s+", " "))
  end, vim.split(inner, "|", { plain = true }))
end

---@param rows string[]
---@param at integer
---@return integer? last The last row of the table that begins at that row, if one does.
function M.find(rows, at)
  local rule = rows[at + 1]
  if not (rule and rows[at]:find("|", 1, true) and rule:find("^[%s|:-]+$") and rule:find("|", 1, true)) then
    return nil
  end
  local marks = split(rule)
  local is_rule = vim.iter(marks):all(function(mark)
    return mark:find("^:?%-+:?$") ~= nil
  end)
  local last = at + 1
  while rows[last + 1] and rows[last + 1]:find("|", 1, true) do
    last = last + 1
  end
  return is_rule and #marks == #split(rows[at]) and last or nil
end

local MARKUP = {
  { "^``(.-)``", "@markup.raw" },
  { "^`([^`]+)`", "@markup.raw" },
  { "^%*%*(%S.-)%*%*", "@markup.strong" },
  { "^%*([^%s*][^*]*)%*", "@markup.italic" },
  { "^~~(%S.-)~~", "@markup.strikethrough" },
}

---Concealed marks would shift the columns, so they are taken out, and become highlights.
---@param source string
---@param highlight? string
---@param cell? sidekeep.Cell Added to.
---@return sidekeep.Cell
local function parse(source, highlight, cell)
  cell = cell or {}
  while source ~= "" do
    local length
    for _, markup in ipairs(highlight == "@markup.raw" and {} or MARKUP) do
      local _, last, inner = source:find(markup[1])
      if last then
        length = last
        parse(inner, markup[2], cell)
        break
      end
    end
    if not length then
      local word = source:match("^.[^ `*~]* ?")
      word = vim.startswith(word, " ") and " " or word
      length, cell[#cell + 1] = #word, { word, highlight }
    end
    source = source:sub(length + 1)
  end
  return cell
end

---@param cell sidekeep.Cell
---@return string
local function plain(cell)
  return table.concat(vim.tbl_map(function(chunk)
    return chunk[1]
  end, cell))
end

---@param cell sidekeep.Cell
---@return integer
local function width_of(cell)
  return vim.fn.strwidth((plain(cell):gsub(" $", "")))
end

---@param cell sidekeep.Cell
---@return sidekeep.Cell[]
local function words_of(cell)
  local words = { {} }
  for _, chunk in ipairs(cell) do
    table.insert(words[#words], chunk)
    words[#words + 1] = vim.endswith(chunk[1], " ") and {} or nil
  end
  return words
end

---Breaks at spaces, and within a word only if that is wider than the column.
---@param cell sidekeep.Cell
---@param width integer
---@return sidekeep.Cell[]
local function wrap(cell, width)
  local rows, used = { {} }, 0
  for _, word in ipairs(words_of(cell)) do
    local size = width_of(word)
    if used > 0 and size > 0 and used + size > width then
      rows[#rows + 1], used = {}, 0
    end
    for _, chunk in ipairs(word) do
      for _, piece in ipairs(size > width and vim.fn.split(chunk[1], [[\zs]]) or { chunk[1] }) do
        if size > width and piece ~= " " and used + vim.fn.strwidth(piece) > width then
          rows[#rows + 1], used = {}, 0
        end
        table.insert(rows[#rows], { piece, chunk[2] })
        used = used + vim.fn.strwidth(piece)
      end
    end
  end
  for _, row in ipairs(rows) do
    if #row > 0 then
      row[#row] = { (row[#row][1]:gsub(" $", "")), row[#row][2] }
    end
  end
  return rows
end

---Each column gets its longest word, and those that want more share the rest evenly.
---@param grid sidekeep.Cell[][]
---@param room integer
---@return integer[]? widths Absent if the columns would be too narrow.
local function share(grid, room)
  local widths, wanted = {}, {}
  for column = 1, #grid[1] do
    local widest, longest_word = 1, 1
    for _, row in ipairs(grid) do
      widest = math.max(widest, width_of(row[column]))
      for _, word in ipairs(words_of(row[column])) do
        longest_word = math.max(longest_word, width_of(word))
      end
    end
    wanted[column] = widest
    local least = widest > 3 * NARROWEST and NARROWEST_PROSE or NARROWEST
    widths[column] = math.min(widest, math.max(least, math.min(longest_word, 3 * NARROWEST)))
    room = room - widths[column]
  end
  if room < 0 then
    return nil
  end
  for _ = 1, room do
    local neediest
    for column, width in ipairs(widths) do
      neediest = width < wanted[column] and (not neediest or width < widths[neediest]) and column or neediest
    end
    if neediest then
      widths[neediest] = widths[neediest] + 1
    end
  end
  return widths
end

---@param row sidekeep.Cell[]
---@param widths integer[]
---@param marks string[] The cells of the rule, whose colons align the columns.
---@return sidekeep.Line[]
local function row_lines(row, widths, marks)
  local cells, height, lines = {}, 1, {}
  for column, width in ipairs(widths) do
    cells[column] = wrap(row[column], width)
    height = math.max(height, #cells[column])
  end
  for index = 1, height do
    local chunks = {}
    for column, width in ipairs(widths) do
      local cell = cells[column][index] or {}
      local spare = width - width_of(cell)
      local before = marks[column]:find("^:.*:$") and math.floor(spare / 2)
        or vim.endswith(marks[column], ":") and spare
        or 0
      vim.list_extend(chunks, { { column > 1 and GAP or "", "SidekeepDim" }, { (" "):rep(before) } })
      vim.list_extend(chunks, cell)
      table.insert(chunks, { column < #widths and (" "):rep(spare - before) or "" })
    end
    lines[index] = line.of(chunks)
  end
  return lines
end

---@param grid sidekeep.Cell[][]
---@param widths integer[]
---@param marks string[]
---@return sidekeep.Line[]
local function columns(grid, widths, marks)
  local rule = table.concat(
    vim.tbl_map(function(width)
      return ("─"):rep(width)
    end, widths),
    "─┼─"
  )
  local rows, is_wrapped, lines = {}, false, {}
  for index, row in ipairs(grid) do
    rows[index] = row_lines(row, widths, marks)
    is_wrapped = is_wrapped or (index > 1 and #rows[index] > 1)
  end
  for index, row in ipairs(rows) do
    vim.list_extend(lines, row)
    -- Where rows take several lines, only a rule tells them apart.
    lines[#lines + 1] = (index == 1 or (is_wrapped and index < #rows)) and line.dim(rule) or nil
  end
  return lines
end

---@param grid sidekeep.Cell[][]
---@param width integer
---@return sidekeep.Line[]
local function records(grid, width)
  local lines = {}
  for index = 2, #grid do
    lines[#lines + 1] = index > 2 and line.dim(("─"):rep(width)) or nil
    for column, cell in ipairs(grid[index]) do
      local name = plain(grid[1][column])
      local field = vim.list_extend(parse(name == "" and "" or name .. ": ", "SidekeepTitle"), cell)
      for number, row in ipairs(#cell > 0 and wrap(field, math.max(2, width - 2)) or {}) do
        table.insert(lines, line.of(vim.list_extend({ { number > 1 and "  " or "" } }, row)))
      end
    end
  end
  return lines
end

---@param rows string[] The heading, the rule and the body.
---@param width integer
---@return sidekeep.Line[]
function M.lines(rows, width)
  local marks, grid = split(rows[2]), {}
  local texts = vim.tbl_map(split, vim.list_extend({ rows[1] }, rows, 3))
  for index, cells in ipairs(texts) do
    -- A row with too many cells has a bare `|` in its text, none of which is dropped.
    if #cells > #marks then
      cells[#marks] = table.concat(cells, " | ", #marks)
    end
    grid[index] = {}
    for column = 1, #marks do
      grid[index][column] = parse(cells[column] or "", index == 1 and "SidekeepTitle" or nil)
    end
  end
  local widths = share(grid, width - vim.fn.strwidth(GAP) * (#marks - 1))
  if widths then
    return columns(grid, widths, marks)
  end
  return #grid > 1 and records(grid, width) or { line.new({ rows[1] }) }
end

return M
