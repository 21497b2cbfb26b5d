-- Highlights a reply with Tree-sitter. Each passage is parsed alone, and only once it is in view,
-- so a long transcript costs nothing and an open code fence cannot spill into the next reply.
local tables = require("sidekeep.ui.table")
local text = require("sidekeep.text")

local M = {}

local LARGEST_PARSED = 20000
local UNCOLOURED = { spell = true, nospell = true, conceal = true, none = true, ["markup.raw.block"] = true }
---A link's address is never hidden.
local CONCEALED = { code_span_delimiter = true, emphasis_delimiter = true }

---@param source string
---@param rows string[] Its lines.
---@param spans table<integer, sidekeep.Span[]> By row, filled in.
local function parse(source, rows, spans)
  if #source > LARGEST_PARSED then
    return
  end
  local parser = vim.treesitter.get_string_parser(source, "markdown")
  parser:parse(true)
  parser:for_each_tree(function(tree, language)
    local query = vim.treesitter.query.get(language:lang(), "highlights")
    if not query then
      return
    end
    for id, node in query:iter_captures(tree:root(), source) do
      local name, conceal = query.captures[id], CONCEALED[node:type()] and "" or nil
      local is_fence = node:type() == "fenced_code_block_delimiter" or node:type() == "language"
      if conceal or is_fence or not (UNCOLOURED[name] or vim.startswith(name, "_")) then
        local first, from, last, to = node:range()
        for row = first + 1, math.min(last + 1, #rows) do
          spans[row] = spans[row] or {}
          local group = is_fence and "SidekeepDim" or ("@%s.%s"):format(name, language:lang())
          local span = { row == first + 1 and from or 0, row == last + 1 and to or #rows[row], group }
          span.conceal = conceal
          table.insert(spans[row], span)
        end
      end
    end
  end)
end

---Spans by source. A reply that is arriving is drawn again and again, and only its last passage is new.
---@type table<string, table<integer, sidekeep.Span[]>>
local parsed = setmetatable({}, { __mode = "v" })

---Cuts around each table, and before each paragraph at the margin, outside code fences.
---@param rows string[]
---@return { rows: string[], is_table?: boolean }[]
local function passages(rows)
  local all, fence, index = {}, nil, 1
  while rows[index] do
    local row, table_end = rows[index], not fence and tables.find(rows, index)
    if table_end then
      table.insert(all, { rows = vim.list_slice(rows, index, table_end), is_table = true })
    elseif index == 1 or all[#all].is_table or (not fence and rows[index - 1] == "" and row:find("^%S")) then
      table.insert(all, { rows = { row } })
    else
      table.insert(all[#all].rows, row)
    end
    local marks = row:match("^%s*(```+)[^`]*$") or row:match("^%s*(~~~+)")
    if marks and not fence then
      fence = marks
    elseif marks and fence and vim.startswith(marks, fence) then
      fence = nil
    end
    index = (table_end or index) + 1
  end
  return all
end

---@param rows string[]
---@return sidekeep.Line[]
local function prose(rows)
  local source, lines = table.concat(rows, "\n") .. "\n", {}
  local spans = parsed[source]
  for index, row in ipairs(rows) do
    lines[index] = {
      text = row,
      spans = function()
        if not spans then
          spans = {}
          parsed[source] = spans
          -- Some builds of Neovim come without parsers. The text is then plain.
          pcall(parse, source, rows, spans)
        end
        return spans[index] or {}
      end,
    }
  end
  return lines
end

---@param content string
---@param width integer The columns that a table may take.
---@return sidekeep.Line[]
function M.lines(content, width)
  local lines = {}
  for _, passage in ipairs(passages(vim.tbl_map(text.defuse, text.lines(content)))) do
    vim.list_extend(lines, passage.is_table and tables.lines(passage.rows, width) or prose(passage.rows))
  end
  return lines
end

return M
