-- Makes outside text safe to show.
local M = {}

---Controls, line separators and bidirectional overrides, as patterns of UTF-8 bytes.
local ACTS = { "[%z\1-\8\10-\31\127]", "\194[\128-\159]", "\226\128[\168-\174]", "\226\129[\166-\169]" }
---Invisible characters, and blanks that a shell does not take for one.
local HIDES = {
  "\194[\160\173]",
  "\216\156",
  "\225\154\128",
  "\226\128[\128-\143\175]",
  "\226\129[\159-\164]",
  "\227\128\128",
  "\239\187\191",
  "\243\160[\128\129].",
}

---@param character string
---@return string
local function spell(character)
  return ("<U+%04X>"):format(#character == 1 and character:byte() or vim.fn.char2nr(character))
end

---@param text string
---@param patterns string[]
---@return string
local function spell_out(text, patterns)
  if text:find("[^ -~]") then
    for _, pattern in ipairs(patterns) do
      text = text:gsub(pattern, spell)
    end
  end
  return text
end

---Gives one line, in which nothing acts on a terminal or reorders its neighbours.
---@param text string
---@return string
function M.defuse(text)
  return spell_out(text, ACTS)
end

---Also spells out invisible characters, since nothing may hide in a line that a person approves.
---@param text string
---@return string
function M.reveal(text)
  return spell_out(M.defuse(text), HIDES)
end

---@param text string
---@return string[]
function M.lines(text)
  return vim.split(text:gsub("\r\n", "\n"), "\n", { plain = true, trimempty = true })
end

---Cuts a line into pieces that each fit a width.
---@param text string
---@param width integer
---@return string[]
function M.cut(text, width)
  if vim.fn.strwidth(text) <= width then
    return { text }
  end
  local pieces, used = { "" }, 0
  for _, character in ipairs(vim.fn.split(text, [[\zs]])) do
    local size = vim.fn.strwidth(character)
    if used + size > width then
      pieces[#pieces + 1], used = "", 0
    end
    pieces[#pieces], used = pieces[#pieces] .. character, used + size
  end
  return pieces
end

---Gives both ends of a line that is too wide, since a tool's verdict often comes last.
---@param text string
---@param width integer
---@return string
function M.ends(text, width)
  text = M.defuse(text)
  if vim.fn.strwidth(text) <= width then
    return text
  end
  local start = M.cut(vim.fn.strcharpart(text, 0, width), math.floor(width / 2))[1] .. "…"
  local rest = vim.fn.slice(text, -width) --[[@as string]]
  while vim.fn.strwidth(start .. rest) > width and rest ~= "" do
    rest = vim.fn.slice(rest, 1) --[[@as string]]
  end
  return start .. rest
end

---The start of the first line, which with its ellipsis fits a width.
---@param text string
---@param width integer
---@return string
function M.clip(text, width)
  local start = M.gist(text, width)
  return vim.fn.strwidth(start) <= width and start or M.cut(start, math.max(2, width - 1))[1] .. "…"
end

---The start of the first line.
---@param text string
---@param most? integer Characters.
---@return string
function M.gist(text, most)
  most = most or 80
  text = vim.trim(text)
  local first = text:match("^[^\r\n]*")
  local line = M.defuse(first:sub(1, most * 4 + 4))
  local start = #line > most and vim.fn.strcharpart(line, 0, most) or line
  return (start ~= line or first ~= text) and start .. "…" or start
end

return M
