local Model = require("harness.model")
local check = require("harness.check")

return function(test)
  test("a wait for the provider says why, and offers to try now", function(project, model)
    model:script({ { { error = { message = "Rate limit. Try again in 3600s." } } }, { "Back again." } })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Go<Esc><CR>")
    editor:sees("Rate limit")
    editor:sees("Try now: :Sidekeep resume")
    editor:run("Sidekeep resume")
    editor:sees("Back again.")
    editor:no_longer_sees("Try now")
  end)

  test("an edit that needs approval shows its diff, and waits for the answer", function(project, model)
    project:configure('[permissions]\nedit = "ask"')
    project:write("a.txt", "old\n")
    model:script({ { { "edit", { path = "a.txt", old = "old", new = "new" } } }, { "Changed." } })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Change it<Esc><CR>")
    editor:sees("? Change a.txt?")
    editor:sees("│ -old")
    editor:sees("│ +new")
    editor:has_status("waiting for you")
    check.equal(project:read("a.txt"), "old\n")
    editor:type("gy")
    editor:sees("Changed.")
    editor:no_longer_sees("? Change")
    check.equal(project:read("a.txt"), "new\n")
  end)

  test(
    "a question is shown whole before it can be answered, and a denial gives its reason",
    function(project, model)
      local gate = Model.gate()
      model:script({
        { gate, { "shell", { command = "echo one\ntouch\226\128\139 ran" } } },
        { "Understood." },
      })
      local editor = project:open()
      editor:run("Sidekeep send Run it")
      editor:run("Sidekeep close")
      gate.open()
      editor:is_told("Needs an answer: Run it")
      editor:run("Sidekeep approve")
      editor:is_told("Read the question")
      editor:sees("│ touch<U+200B> ran")
      editor:run("Sidekeep deny Not on Fridays")
      editor:sees("Understood.")
      editor:sees("■ Run echo one… · denied")
      check.holds(model:heard(), "Not on Fridays")
    end
  )

  test("an MCP call shows its exact arguments, and the rule that always saves", function(project, model)
    local server = { "python3", project.plugin .. "/../../tests/mcp/faulty.py", project.folder .. "/mcp.log" }
    project:configure(('[mcp.f]\nwait = "2m"\ncommand = ["%s"]'):format(table.concat(server, '", "')))
    model:script({
      { { "mcp__f__echo", '{"id":12345678901234567891,"note":null}' } },
      { { "mcp__f__echo", { id = 2 } } },
      { "Echoed." },
    })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Echo<Esc><CR>")
    editor:sees("? Call the MCP tool f/echo?")
    editor:sees('│   "id": 12345678901234567891,')
    editor:sees('│   "note": null')
    editor:sees("gY Always · Saves, for this workspace: mcp:f/echo")
    editor:type("gY")
    editor:sees("● Call f/echo id=2")
    editor:sees("Echoed.")
  end)

  test("a command that undo cannot take back says so", function(project, model)
    model:script({ { { "shell", { command = "git clean -fd" } } } })
    local editor = project:open()
    editor:run("Sidekeep send Tidy")
    editor:sees("? Run this command?")
    editor:sees("$ git clean -fd")
    editor:sees("undo")
  end)

  test("a choice is answered from a list, and its answer stays in the transcript", function(project, model)
    model:script({
      { { "ask", { question = "Tabs or spaces?", options = { "Tabs", "Spaces" } } } },
      { "Noted." },
    })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Format it<Esc><CR>")
    editor:sees("? Tabs or spaces?")
    editor:sees("2. Spaces")
    editor:type("ga")
    editor:pick("Spaces")
    editor:sees("Noted.")
    editor:no_longer_sees("2. Spaces")
    check.holds(model.requests[2].messages[4].content, "Spaces")
    check.holds(editor:text("sidekeep://transcript"), "Spaces")
  end)

  test("a command in the prompt is run, and is not sent to the model", function(project, model)
    local editor = project:open()
    editor:ask("Hello", "Nothing more is scripted.")
    editor:type(":Sidekeep open<CR>/rename A better title<C-s>")
    editor:sees("Renamed to A better title")
    editor:has_text("sidekeep://prompt", "")
    editor:type("/usr/bin is full<C-s>")
    editor:sees("▌ /usr/bin is full")
    editor:has_text("sidekeep://prompt", "")
    check.soon(function()
      check.holds(model:heard(), "/usr/bin is full")
    end)
    check.lacks(model:heard(), "/rename")
  end)

  test("at 80 by 24 the panel widens until a long command has been answered", function(project, model)
    model:script({ { { "shell", { command = "touch first" .. (" && touch another-file"):rep(16) } } } })
    local editor = project:open_in_terminal()
    editor:type(":Sidekeep<CR>Go<Esc><CR>")
    editor:sees("gn Deny")
    editor:sees("$ touch first")
    editor:type("gn")
    editor:sees("✓ Done")
    check.equal(editor:eval("winwidth(0)"), 40)
  end)

  test("a command that is too tall for the window says so beside the keys", function(project, model)
    model:script({ { { "shell", { command = "touch hidden" .. ("\n"):rep(99) .. "ls" } } } })
    local editor = project:open()
    editor:run("Sidekeep send Go")
    editor:sees("100 lines")
    check.holds(editor:text("sidekeep://transcript"), "$ touch hidden")
  end)

  test("the end stays in view under lines that wrap by one column", function(project, model)
    model:script({ { (("x"):rep(31) .. " " .. ("y"):rep(32) .. "\n"):rep(40) } })
    local editor = project:open()
    editor:run("Sidekeep send Go")
    editor:sees("✓ Done")
  end)

  test("a reader who has moved up stays there while the reply grows", function(project, model)
    local gate = Model.gate()
    model:script({ { "Top\n" .. ("filler\n"):rep(100) .. "Middle\n", gate, "Bottom" } })
    local editor = project:open()
    editor:run("Sidekeep send Go")
    editor:sees("Middle")
    editor:go_to("transcript", "Top")
    gate.open()
    check.soon(function()
      check.holds(editor:text("sidekeep://transcript"), "✓ Done")
    end)
    check.equal(editor:eval("getline('.')"), "Top")
    check.lacks(editor:screen(), "Bottom")
  end)

  test("a prompt steers the running turn, or waits in the queue", function(project, model)
    local gate = Model.gate()
    model:script({ { "Looking.", gate, { "glob", { pattern = "*" } } }, { "Steered." }, { "Afterwards." } })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Start<C-s>")
    editor:sees("Looking.")
    editor:has_text("sidekeep://prompt", "")
    editor:type("Use tabs<C-s>")
    editor:sees("Use tabs · next step")
    editor:has_text("sidekeep://prompt", "")
    editor:type("Then rest<Esc>g<CR>")
    editor:sees("Then rest · queued")
    gate.open()
    editor:sees("Afterwards.")
    check.holds(vim.inspect(model.requests[2].messages), "Use tabs")
    check.lacks(vim.inspect(model.requests[2].messages), "Then rest")
    assert(editor:text("sidekeep://transcript"):match("Steered%..*Then rest.*Afterwards%."))
    editor:type("<C-p><C-p>")
    editor:has_text("sidekeep://prompt", "Use tabs")
  end)

  test("an interrupt gives the waiting prompts back, before what is being written", function(project, model)
    model:script({ { "Looking.", Model.gate() } })
    project:write("a.txt", "one\n")
    local editor = project:open("a.txt")
    editor:type(":Sidekeep<CR>Start<C-s>")
    editor:sees("Looking.")
    editor:run("Sidekeep add")
    editor:sees("+ a.txt")
    editor:run("Sidekeep queue Then rest")
    editor:sees("Then rest · queued")
    check.equal(editor:lua('return #require("sidekeep.draft").attachments'), 0)
    editor:type("half a word<Esc>")
    editor:sees("<C-c> stop")
    editor:press_ctrl_c()
    editor:has_text("sidekeep://prompt", "Then rest\n\nhalf a word")
    check.equal(editor:lua('return require("sidekeep.draft").attachments[1].quote'), "one")
  end)

  test("CTRL-C stops the turn also while Neovim is busy with a timer", function(project, model)
    model:script({ { "Half a thought", Model.gate() } })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Think<Esc><CR>")
    editor:sees("Half a thought")
    local begun = project.folder .. "/begun"
    editor:lua(
      [[
        local begun = ...
        require("sidekeep.soon")(1, function()
          if not vim.g.begun then
            vim.g.begun = begun
            vim.fn.writefile({}, begun)
            vim.cmd("while filereadable(g:begun) | endwhile")
          end
        end)()
      ]],
      begun
    )
    check.soon(function()
      assert(vim.uv.fs_stat(begun))
    end)
    editor:type("<C-c>")
    -- Neovim 0.10 lets the timer finish.
    if vim.fn.has("nvim-0.11") == 0 then
      os.remove(begun)
    end
    editor:sees("■ Interrupted")
  end)

  test("a command with words after it is that command", function(project, model)
    local editor = project:open()
    editor:type(":Sidekeep<CR>/plan rename it<C-s>")
    editor:sees("✓ Done")
    editor:has_status("plan")
    editor:has_text("sidekeep://prompt", "")
    check.holds(model:heard(), "rename it")
    check.lacks(model:heard(), "/plan")
  end)

  test("one answer allows all the edits of a session", function(project, model)
    project:configure('[permissions]\nedit = "ask"')
    model:script({
      { { "write", { path = "a.txt", content = "a\n" } } },
      { { "write", { path = "b.txt", content = "b\n" } } },
    })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Write<Esc><CR>")
    editor:sees("gE Allow all edits in this session")
    editor:type("gE")
    editor:sees("✓ Done")
    check.equal(project:read("b.txt"), "b\n")
  end)

  test("a table is laid out for the width of the panel, and none of it is lost", function(project, model)
    local rows = {
      "| Name | Count | What it is for |",
      "|---|--:|---|",
      "| `a\\|b` | 7 | **Reads** the 日本語 files that the others have left behind |",
      "| second_name | 1200 | Short |",
    }
    model:script({ { "Before.\n" .. table.concat(rows, "\n") .. "\nAfter.\n```\n| x | y |\n|-|-|\n```" } })
    local editor = project:open()
    editor:run("Sidekeep send Go")
    editor:sees("✓ Done")
    editor:sees("a|b         │     7 │ Reads the 日本語 files that the others")
    editor:sees("            │       │ have left behind")
    editor:sees("second_name │  1200 │ Short")
    editor:sees("| x | y |")
    editor:run("vertical 2resize 28 | doautocmd WinResized")
    editor:sees("Count: 1200")
    editor:sees("What it is for: Reads the")
    editor:sees("After.")
  end)

  test("an interrupted turn keeps its words, and can be resumed", function(project, model)
    model:script({ { "Half a thought", Model.gate() }, { "The whole thought." } })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Think<Esc><CR>")
    editor:sees("Half a thought")
    editor:press_ctrl_c()
    editor:sees("■ Interrupted")
    editor:has_status("interrupted")
    editor:sees("Half a thought")
    editor:sees("Continue: :Sidekeep resume")
    editor:run("Sidekeep resume")
    editor:sees("The whole thought.")
  end)

  test("steps fold while the user types, and a failure and a short diff stay open", function(project, model)
    project:configure('[permissions]\nshell = "allow"')
    local todos = { { text = "Count", status = "done" }, { text = "Report back", status = "doing" } }
    model:script({
      {
        { "shell", { command = "seq 1001 1003" } },
        { "shell", { command = "echo $((40 + 2))nd; exit 3" } },
        { "write", { path = "new.txt", content = "fresh\n" } },
        { "todo", { items = todos } },
      },
      { "It is **bold**." },
    })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Go<C-s>")
    editor:sees("✓ Done")
    check.equal(editor:eval("mode()"), "i")
    for _, shown in ipairs({
      "● Run seq 1001 1003",
      "· exit 3",
      "│ 42nd",
      "1 + fresh",
      "◐ Report back",
    }) do
      editor:sees(shown)
    end
    check.lacks(editor:screen(), "│ 1002")
    local has_parser = editor:lua("return (pcall(vim.treesitter.get_string_parser, '', 'markdown'))")
    editor:sees(has_parser and "It is bold." or "It is **bold**.")
    editor:run("Sidekeep close")
    editor:run("Sidekeep open")
    editor:sees("│ 42nd")
    check.lacks(editor:screen(), "│ 1002")
    editor:go_to("transcript", "Run seq")
    editor:type("<Tab>")
    editor:sees("│ 1002")
    editor:go_to("transcript", "Write new.txt")
    editor:type("<CR>")
    editor:has_text("new.txt", "fresh")
    check.equal(editor:eval("&buftype .. &foldtext .. &winbar"), "foldtext()")
  end)

  test("a background command is shown until it is stopped", function(project, model)
    model:script({ { { "shell", { command = "sleep 300", background = true } } }, { "Serving." } })
    local editor = project:open()
    editor:type(":Sidekeep<CR>Serve<Esc><CR>")
    editor:sees("$ sleep 300")
    editor:type("gY")
    editor:sees("Serving.")
    editor:sees("In the background: sleep 300")
    editor:run("Sidekeep stop")
    editor:pick("sleep 300")
    editor:sees("is over")
    editor:no_longer_sees("In the background")
  end)

  test("text from a model stays text", function(project, model)
    local title = "%{execute('let g:ran = 1')}"
    local path = "a|let g:ran=1|%{x}.txt"
    local reply = "\27]0;title\7 \0 \226\128\174gpj\r\nvim: set shiftwidth=7 :"
    model.advice = { recap = "one\27[31m", suggestion = "<Esc>:let g:ran=1<CR>" }
    model:script({ { { "write", { path = path, content = "x\n" } } }, { reply } })
    local editor = project:open()
    editor:run("Sidekeep send Go")
    editor:sees("<U+001B>]0;title<U+0007> <U+0000> <U+202E>gpj")
    editor:run("Sidekeep rename " .. title)
    editor:sees(title)
    editor:sees("dismiss")
    editor:run("Sidekeep accept")
    editor:has_text("sidekeep://prompt", model.advice.suggestion)
    editor:go_to("transcript", "Write a")
    editor:run("doautocmd BufRead")
    check.equal(editor:eval("&shiftwidth"), 8)
    editor:type("<CR>")
    check.soon(function()
      check.equal(editor:eval("expand('%:t')"), path)
    end)
    editor:run("Sidekeep diff")
    editor:sees("A " .. path)
    check.equal(editor:eval("exists('g:ran')"), 0)
  end)
end
