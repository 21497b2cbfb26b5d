-- Highlights a reply with Tree-sitter. Each passage is parsed alone, and only once it is in view,
-- so a long transcript costs nothing and an open code fence cannot spill into the next reply.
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

---Cuts before each paragraph at the margin that is outside a code fence.
---@param rows string[]
---@return string[][]
local function passages(rows)
  local all, fence = {}, nil
  for index, row in ipairs(rows) do
    if index == 1 or (not fence and rows[index - 1] == "" and row:find("^%S")) then
      table.insert(all, {})
    end
    table.insert(all[#all], row)
    local marks = row:match("^%s*(```+)[^`]*$") or row:match("^%s*(~~~+)")
    if marks and not fence then
      fence = marks
    elseif marks and fence and vim.startswith(marks, fence) then
      fence = nil
    end
  end
  return all
end

---@param content string
---@return sidekeep.Line[]
function M.lines(content)
  local lines = {}
  for _, rows in ipairs(passages(vim.tbl_map(text.defuse, text.lines(content)))) do
    local source = table.concat(rows, "\n") .. "\n"
    local spans = parsed[source]
    for index, row in ipairs(rows) do
      lines[#lines + 1] = {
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
  end
  return lines
end

return M
