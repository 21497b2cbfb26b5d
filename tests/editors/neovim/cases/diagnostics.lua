local check = require("harness.check")

-- Sends the front's request, as Neovim's client would dispatch it. The answer goes to `_G.answer`.
local REQUEST = [[
  local path, wait = ...
  local client = vim.lsp.get_clients({ name = "sidekeep" })[1]
  local params = { uri = vim.uri_from_fname(vim.fn.fnamemodify(path, ":p")), waitMs = wait }
  _G.answer = nil
  coroutine.wrap(function()
    _G.answer = client.handlers["sidekeep/diagnostics"](nil, params, { client_id = client.id })
  end)()
  return _G.answer ~= nil
]]

-- A server within Neovim, which reports only when it is asked, and only once `_G.respond` is called.
local PULLED_SERVER = [[
  local function server()
    return {
      request = function(method, _, answer)
        if method == "initialize" then
          local provider = { interFileDependencies = false, workspaceDiagnostics = false }
          answer(nil, { capabilities = { textDocumentSync = 1, diagnosticProvider = provider } })
        elseif method == "textDocument/diagnostic" then
          local at = { line = 0, character = 2 }
          local item = { range = { start = at, ["end"] = at }, message = "pulled", severity = 2, code = 7 }
          _G.respond = function() answer(nil, { kind = "full", items = { item } }) end
        else
          answer(nil, nil)
        end
        return true, 1
      end,
      notify = function() return true end,
      is_closing = function() return false end,
      terminate = function() end,
    }
  end
  vim.api.nvim_create_autocmd("FileType", {
    pattern = "python",
    callback = function(event) vim.lsp.start({ name = "pulled", cmd = server }, { bufnr = event.buf }) end,
  })
]]

local function answer_of(editor)
  check.soon(function()
    assert(editor:lua("return _G.answer ~= nil"), "there is no answer yet")
  end)
  return editor:lua("return _G.answer.diagnostics")
end

local function connected(project)
  local editor = project:open()
  editor:run("Sidekeep connect")
  check.soon(function()
    assert(editor:lua("return vim.fn.exists('#sidekeep.diagnostics#LspAttach') == 1"))
  end)
  return editor
end

return function(test)
  test("diagnostics wait for the language server, in a buffer that nobody sees", function(project)
    project:write("a.py", "éé = 1\n")
    project:write("b.txt", "text\n")
    local editor = connected(project)
    editor:lua(PULLED_SERVER)
    editor:lua(REQUEST, "b.txt", 600000)
    check.equal(answer_of(editor), {})
    check.equal(editor:lua(REQUEST, "a.py", 0), true)
    editor:lua(REQUEST, "a.py", 50)
    check.equal(answer_of(editor), {})

    editor:lua(REQUEST, "a.py", 600000)
    editor:type("ityped meanwhile<Esc>")
    editor:has_text("%", "typed meanwhile")
    check.equal(editor:lua("return _G.answer == nil"), true)
    editor:lua("_G.respond()")
    local found = answer_of(editor)[1]
    local counts_bytes =
      editor:lua("return vim.lsp.get_clients({ name = 'sidekeep' })[1].offset_encoding == 'utf-8'")
    check.equal(
      { found.message, found.severity, found.code, found.range.start.character },
      { "pulled", 2, 7, counts_bytes and 4 or 2 }
    )
    check.equal(editor:lua(REQUEST, "a.py", 600000), true)
    check.equal(editor:eval("[buflisted('a.py'), bufwinid('a.py'), swapname('a.py')]"), { 0, -1, "" })
  end)

  test("the model hears what a real language server says of its edit", function(project, model)
    local cache = vim.env.XDG_CACHE_HOME or vim.env.HOME .. "/.cache"
    local server = { cache .. "/sidekeep/neovim/bin/lua-language-server", "--logpath", project.folder }
    assert(vim.fn.executable(server[1]) == 1, "lua-language-server is missing; scripts/test installs it")
    project:write("a.lua", "return old_mistake\n")
    project:write("b.lua", "local one = 1\nreturn one\n")
    model:script({
      { { "edit", { path = "b.lua", old = "return one", new = "return one +" } } },
      { { "edit", { path = "b.lua", old = "return one +", new = "return one" } } },
      { "Mended." },
    })
    local editor = connected(project)
    editor:lua(
      [[
        local settings = { name = "lua", cmd = ..., root_dir = vim.fn.getcwd() }
        vim.api.nvim_create_autocmd("FileType", {
          pattern = "lua",
          callback = function(event) vim.lsp.start(settings, { bufnr = event.buf }) end,
        })
      ]],
      vim.list_extend(server, { "--metapath", project.folder .. "/meta" })
    )
    -- Some builds lack the parser that Neovim's own plugin for Lua wants.
    editor:run("filetype plugin off")
    editor:run("edit a.lua")
    check.soon(function()
      assert(editor:lua("return #vim.diagnostic.get(0) > 0"), "the server has not started")
    end)
    editor:ask("Go", "Mended.")
    local results = vim.tbl_filter(function(message)
      return message.role == "tool"
    end, model.requests[3].messages)
    check.holds(results[1].content, "expected")
    check.lacks(results[2].content, "expected")
    check.equal(editor:eval("buflisted('b.lua')"), 0)
  end)
end
