-- Highlights a reply with Tree-sitter. Each is parsed alone, and only once it is in view, so a long
-- transcript costs nothing and an open code fence cannot spill into what follows.
local text = require("sidekeep.text")

local M = {}

local LARGEST_PARSED = 100000
local UNCOLOURED = { spell = true, nospell = true, conceal = true, none = true, ["markup.raw.block"] = true }
---A link's address is never hidden.
local CONCEALED = { code_span_delimiter = true, emphasis_delimiter = true }

---@param rows string[]
---@param spans table<integer, sidekeep.Span[]> By row, filled in.
local function parse(rows, spans)
  local source = table.concat(rows, "\n") .. "\n"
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

---@param content string
---@return sidekeep.Line[]
function M.lines(content)
  local rows = vim.tbl_map(text.defuse, text.lines(content))
  local lines, spans = {}, nil
  for index, row in ipairs(rows) do
    lines[index] = {
      text = row,
      spans = function()
        if not spans then
          spans = {}
          -- Some builds of Neovim come without parsers. The text is then plain.
          pcall(parse, rows, spans)
        end
        return spans[index] or {}
      end,
    }
  end
  return lines
end

return M
