local check = require("harness.check")

local MIDDLE = ("same\n"):rep(8)

local function edit(path, old, new)
  return { "edit", { path = path, old = old, new = new } }
end

-- An editor after a turn that changed two places in a.txt, and one in b.txt.
local function after_edits(project, model)
  project:write("a.txt", "old top\n" .. MIDDLE .. "old end\n")
  project:write("b.txt", "old b\n")
  model:script({
    { edit("a.txt", "old top", "new top"), edit("a.txt", "old end", "new end"), edit("b.txt", "old", "new") },
    { "Edited." },
  })
  local editor = project:open("a.txt")
  editor:ask("Renew", "Edited.")
  return editor
end

return function(test)
  test(
    "of a five-file turn one hunk is rejected and the rest kept, and the model hears of it",
    function(project, model)
      project:configure('[permissions]\nshell = "allow"')
      project:write("a.txt", "old top\n" .. MIDDLE .. "old end\n")
      project:write("b.txt", "old b\n")
      project:write("c.txt", "old c\n")
      project:write("d.txt", "doomed\n")
      model:script({
        {
          edit("a.txt", "old top", "new top"),
          edit("a.txt", "old end", "new end"),
          edit("b.txt", "old", "new"),
        },
        { { "shell", { command = "echo 'new c' > c.txt; rm d.txt" } } },
        { { "write", { path = "e.txt", content = "new e\n" } } },
        { "Edited." },
      })
      local editor = project:open("a.txt")
      editor:ask("Renew", "Edited.")
      editor:sees("5 files to review")
      editor:go_to("transcript", "Edited.")
      editor:type("gd")
      editor:sees("6 changes in 5 files")
      editor:sees("old top")
      check.equal(editor:eval("[bufname(), getline('.')]"), { "a.txt", "new top" })
      -- The second key is typed before the first has been answered.
      editor:type("dpdo")
      editor:sees("4 changes in 4 files")
      editor:has_text("a.txt", "new top\n" .. MIDDLE .. "old end")
      editor:type("dp")
      editor:sees("old c")
      editor:type("]c")
      editor:sees("doomed")
      editor:quit()

      editor = project:open("a.txt")
      editor:run("Sidekeep review")
      editor:sees("3 changes in 3 files")
      editor:type("dA")
      editor:is_told("All is reviewed")
      check.equal(editor:eval("tabpagenr('$')"), 1)
      local files = vim.tbl_map(function(path)
        return project:read(path)
      end, { "a.txt", "b.txt", "c.txt", "e.txt" })
      check.equal(files, { "new top\n" .. MIDDLE .. "old end\n", "new b\n", "new c\n", "new e\n" })
      editor:ask("Go on", "Nothing more is scripted.")
      local news = model:heard():match("Edited%.(.*)")
      check.holds(news, "new end")
      check.lacks(news, "new b")
      editor:run("Sidekeep diff")
      editor:sees("+new top")
    end
  )

  test(
    "a rejected hunk leaves the review open, and a later revert of its file goes through",
    function(project, model)
      local editor = after_edits(project, model)
      editor:run("nnoremap <buffer> ]c <Nop>")
      editor:run("Sidekeep diff")
      editor:sees("M a.txt +2 -2 · 2 changes")
      editor:type("do")
      editor:sees("2 changes in 2 files")
      editor:go_to("changes", "b.txt")
      editor:type("gR")
      editor:sees("1 change in 1 file")
      check.equal(project:read("b.txt"), "old b\n")
      editor:type("q")
      check.soon(function()
        check.equal(
          editor:eval("[tabpagenr('$'), bufname(), maparg(']c', 'n'), maparg('do', 'n')]"),
          { 1, "a.txt", "<Nop>", "" }
        )
      end)
      editor:run("Sidekeep undo --yes")
      editor:has_text("a.txt", "old top\n" .. MIDDLE .. "old end")
    end
  )

  test("hunks follow unsaved typing, which a rejection leaves alone", function(project, model)
    local editor = after_edits(project, model)
    editor:run("Sidekeep review")
    editor:sees("3 changes in 2 files")
    editor:type("4Gomine<CR>mine too<Esc>do")
    editor:is_told("The cursor is on no change")
    editor:type("]cdo")
    editor:sees("2 changes in 2 files")
    local expected = "new top\n" .. ("same\n"):rep(3) .. "mine\nmine too\n" .. ("same\n"):rep(5) .. "old end"
    editor:has_text("a.txt", expected)
    -- Neovim must not ask whether to write over a file that has changed.
    editor:type(":buffer a.txt<CR>ggImy <Esc>:write<CR>")
    check.soon(function()
      check.equal(project:read("a.txt"), "my " .. expected .. "\n")
    end)
  end)

  test("a typed /reject saves what is unsaved first, as the key does", function(project, model)
    local editor = after_edits(project, model)
    editor:type(":buffer a.txt<CR>4Gomine<Esc>:Sidekeep reject a.txt<CR>")
    local expected = "old top\n" .. ("same\n"):rep(3) .. "mine\n" .. ("same\n"):rep(5) .. "old end"
    editor:has_text("a.txt", expected)
    check.equal(project:read("a.txt"), expected .. "\n")
    check.soon(function()
      assert(editor:lua("return not vim.bo[vim.fn.bufnr('a.txt')].modified"))
    end)
    editor:type(":buffer a.txt<CR>ggImy <Esc>:write<CR>")
    check.soon(function()
      check.equal(project:read("a.txt"), "my " .. expected .. "\n")
    end)
  end)

  test("of two like hunks under unsaved lines, the one at the cursor is rejected", function(project, model)
    project:configure('[permissions]\nshell = "allow"')
    project:write("a.txt", (MIDDLE .. "old\n"):rep(2) .. MIDDLE)
    model:script({ { { "shell", { command = "sed -i s/old/new/ a.txt" } } }, { "Edited." } })
    local editor = project:open("a.txt")
    editor:ask("Renew", "Edited.")
    editor:run("Sidekeep review")
    editor:sees("2 changes in 1 file")
    editor:type("gg9Omine<Esc>27Gdo")
    editor:sees("1 change in 1 file")
    check.equal(project:read("a.txt"), ("mine\n"):rep(9) .. MIDDLE .. "new\n" .. MIDDLE .. "old\n" .. MIDDLE)
  end)

  test("a key acts where it was pressed, also while the review is being read again", function(project, model)
    local editor = after_edits(project, model)
    editor:run("Sidekeep review")
    editor:sees("3 changes in 2 files")
    editor:lua([[
      local front = require("sidekeep.front")
      local request = front.request
      front.request = function(...)
        local arguments = { ... }
        front.request = request
        _G.release = function() request(unpack(arguments)) end
      end
      vim.cmd("doautocmd VimResized")
    ]])
    check.soon(function()
      assert(editor:lua("return _G.release ~= nil"))
    end)
    editor:type("doG")
    check.soon(function()
      check.equal(editor:eval("line('.')"), 10)
    end)
    editor:lua("_G.release()")
    editor:sees("2 changes in 2 files")
    check.equal(project:read("a.txt"), "old top\n" .. MIDDLE .. "new end\n")
  end)

  test("a file whose mode changed too shows its hunks", function(project, model)
    project:configure('[permissions]\nshell = "allow"')
    project:write("a.txt", "old top\n" .. MIDDLE .. "old end\n")
    model:script({ { { "shell", { command = "sed -i s/old/new/ a.txt; chmod +x a.txt" } } }, { "Edited." } })
    local editor = project:open()
    editor:ask("Renew", "Edited.")
    editor:run("Sidekeep review")
    editor:sees("2 changes · Its mode changed")
    editor:sees("old top")
    editor:type("]cdo")
    editor:sees("1 change in 1 file")
    check.equal(project:read("a.txt"), "new top\n" .. MIDDLE .. "old end\n")
  end)

  test("a prompt that is sent while comments wait keeps its attachments", function(project, model)
    project:write("c.txt", "the quoted line\n")
    local editor = after_edits(project, model)
    editor:run("Sidekeep review")
    editor:sees("3 changes in 2 files")
    editor:will_type("Too bold")
    editor:type("dc")
    editor:sees("▌ Too bold")
    editor:type("dq:edit c.txt<CR>:1Sidekeep send Like this<CR>")
    check.soon(function()
      for _, part in ipairs({ "Like this", "the quoted line", "Too bold" }) do
        check.holds(model:heard(), part)
      end
    end)
    editor:no_longer_sees("1 comment ")
  end)

  test("comments on hunks are kept, and go as one prompt", function(project, model)
    local editor = after_edits(project, model)
    editor:run("Sidekeep review")
    editor:sees("3 changes in 2 files")
    editor:will_type("Too bold")
    editor:type("dc")
    editor:sees("▌ Too bold")
    editor:quit()
    editor = project:open()
    editor:run("Sidekeep review")
    editor:sees("▌ Too bold")
    editor:will_type("Why this?")
    editor:type("[cdc")
    editor:sees("M b.txt +1 -1 · 1 comment")
    editor:type("dS")
    editor:sees("Nothing more is scripted.")
    check.equal(#model.requests, 3)
    for _, part in ipairs({ "Too bold", "+new top", "Why this?", "+new b" }) do
      check.holds(model:heard():match("Edited%.(.*)"), part)
    end
    editor:no_longer_sees("2 comments")
  end)

  test(
    "the review of a turn has only its files, and a rejected new file leaves no buffer",
    function(project, model)
      local editor = after_edits(project, model)
      model:script({ { { "write", { path = "c.txt", content = "new c\n" } } }, { "Added." } })
      editor:ask("Add", "Added.")
      editor:run("Sidekeep diff turn")
      editor:sees("1 change in 1 file")
      editor:type("dX")
      editor:is_told("All is reviewed")
      check.equal(editor:eval("[bufexists('c.txt'), filereadable('c.txt')]"), { 0, 0 })
      check.equal(project:read("b.txt"), "new b\n")
    end
  )
end
