local check = require("harness.check")

return function(test)
  test("a prompt takes a selection, a file, diagnostics and a completed mention", function(project, model)
    project:write("a.py", "first\nsecond\nthird\n")
    project:write("docs/long name.md", "")
    project:write("b.py", "all of b\n")
    local editor = project:open("a.py")
    editor:lua([[vim.diagnostic.set(vim.api.nvim_create_namespace("test"), 0, {
      { lnum = 2, col = 0, message = "not defined", severity = 1, source = "lint" } })]])
    editor:run("xmap <F2> <Plug>(sidekeep-add)")
    editor:type("jV<F2>")
    editor:sees("+ a.py:2")
    editor:run("Sidekeep diagnostics")
    editor:sees("1 diagnostic in a.py")
    editor:run("wincmd t | edit b.py | Sidekeep add")
    editor:sees("a.py, b.py")
    editor:type("See @lnam<Tab>")
    editor:has_text("sidekeep://prompt", "See @docs/long\\ name.md")
    editor:type(".<C-s>")
    editor:sees("✓ Done")
    for _, part in ipairs({
      "second",
      "a.py:3:1: error: not defined (lint)",
      "all of b",
      "docs/long name.md",
    }) do
      check.holds(model:heard(), part)
    end
    check.lacks(model:heard(), "\nthird")
    editor:no_longer_sees("a.py, b.py")
  end)

  test("the agent reads unsaved text, and its edit goes on top of it", function(project, model)
    project:write("a.txt", "🌍 one\r\ntwo\r\n")
    model:script({
      { { "read", { path = "a.txt" } } },
      { { "edit", { path = "a.txt", old = "one", new = "ONE" } } },
    })
    local editor = project:open("a.txt")
    editor:type("Gounsaved<Esc>:Sidekeep send Go<CR>")
    editor:sees("✓ Done")
    check.holds(vim.inspect(model.requests[2].messages), "unsaved")
    editor:has_text("a.txt", "🌍 ONE\ntwo\nunsaved")
    check.equal(project:read("a.txt"), "🌍 ONE\r\ntwo\r\nunsaved\r\n")
    check.soon(function()
      check.equal(editor:eval("&modified"), 0)
    end)
    editor:type("A!<Esc>:write<CR>")
    check.soon(function()
      check.holds(project:read("a.txt"), "unsaved!")
    end)
  end)

  test(
    "what is typed after connecting reaches the agent exactly, in a file opened later",
    function(project, model)
      project:write("a.txt", "zero\n")
      model:script({
        { "Ready." },
        { { "edit", { path = "a.txt", old = "one", new = "ONE" } } },
        { "Edited." },
      })
      local editor = project:open()
      editor:ask("Hello", "Ready.")
      editor:type(":edit a.txt<CR>Oé<Esc>ddddione<Esc>:Sidekeep send Go<CR>")
      editor:sees("Edited.")
      check.equal(project:read("a.txt"), "ONE\n")
      editor:has_text("a.txt", "ONE")
    end
  )

  test("an edit for an older version of a buffer is refused, and not claimed", function(project)
    project:write("a.txt", "one\n")
    local editor = project:open("a.txt")
    editor:ask("Go", "Nothing more is scripted.")
    editor:run("call setline(1, 'typed')")
    local answer = editor:lua([[
      local client, start = vim.lsp.get_clients({ name = "sidekeep" })[1], { line = 0, character = 0 }
      local change = {
        textDocument = { uri = vim.uri_from_bufnr(0), version = 0 },
        edits = { { range = { start = start, ["end"] = start }, newText = "late " } },
      }
      return client.handlers["workspace/applyEdit"](nil, { edit = { documentChanges = { change } } }, { client_id = client.id })
    ]])
    check.equal({ answer.applied, editor:text("a.txt") }, { false, "typed" })
  end)

  test("a slash command is completed, and an image goes to the model", function(project, model)
    vim.fn.mkdir(project.home .. "/commands")
    vim.fn.writefile({ "Describe $ARGUMENTS briefly." }, project.home .. "/commands/describe.md")
    local pixel =
      "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    local image = assert(io.open(project.root .. "/dot.png", "wb"))
    image:write(vim.base64.decode(pixel))
    image:close()
    local editor = project:open()
    editor:run("Sidekeep")
    check.soon(function()
      editor:type("<C-u>/des<Tab>")
      check.equal(editor:text("sidekeep://prompt"), "/describe")
    end)
    editor:type(" @dot.png<C-s>")
    editor:sees("✓ Done")
    check.holds(model:heard(), "Describe @dot.png briefly.")
    check.holds(model:heard(), pixel)
  end)

  test("a command's change reloads a buffer, but never one with unsaved text", function(project, model)
    project:configure('[permissions]\nshell = "allow"')
    project:write("clean.txt", "old\n")
    project:write("dirty.txt", "old\n")
    model:script({
      { { "shell", { command = "echo newer | tee clean.txt dirty.txt" } } },
      { { "write", { path = "own.txt", content = "own\n" } } },
    })
    local editor = project:open("dirty.txt")
    editor:run("set noautoread | call setline(1, 'mine') | split clean.txt | Sidekeep send Go")
    editor:has_text("clean.txt", "newer")
    editor:sees("✓ Done")
    check.equal(editor:text("dirty.txt"), "mine")
    check.equal(editor:eval("&autoread"), 0)
  end)
end
