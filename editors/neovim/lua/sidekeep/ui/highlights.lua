-- Each group links to a standard one, unless the user or the colour scheme defines it.
local LINKS = {
  SidekeepAccent = "DiagnosticInfo",
  SidekeepAdded = "Added",
  SidekeepChip = "Pmenu",
  SidekeepDim = "Comment",
  SidekeepError = "DiagnosticError",
  SidekeepFold = "Normal",
  SidekeepKey = "Special",
  SidekeepNewLines = "DiffAdd",
  SidekeepOldLines = "DiffDelete",
  SidekeepOk = "DiagnosticOk",
  SidekeepPrompt = "Title",
  SidekeepRecap = "DiagnosticHint",
  SidekeepRemoved = "Removed",
  SidekeepTitle = "Title",
  SidekeepWarning = "DiagnosticWarn",
}

-- A default link outlives `:highlight clear`, and so a change of colour scheme.
for group, link in pairs(LINKS) do
  vim.cmd.highlight({ "default", "link", group, link })
end
