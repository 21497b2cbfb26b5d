local check = require("harness.check")

local function health(editor)
  editor:run("checkhealth sidekeep")
  check.soon(function()
    check.holds(editor:text("%"), "Replies are")
  end)
  local report = editor:text("%")
  editor:run("bwipeout")
  return report
end

return function(test)
  test("until it is used, the plugin loads nothing and takes no key", function(project)
    local editor = project:open()
    check.equal(editor:lua("return require('sidekeep').status()"), "")
    local loaded =
      "return vim.tbl_filter(function(name) return name:find('^sidekeep.') end, vim.tbl_keys(package.loaded))"
    check.equal(editor:lua(loaded), {})
    local maps = "map(filter(maplist(), '!v:val.buffer'), 'v:val.mode .. v:val.lhs')"
    local bare = project:open("--cmd", "let g:loaded_sidekeep = 1"):eval(maps)
    editor:run("Sidekeep")
    for _, map in ipairs(editor:eval(maps)) do
      assert(vim.list_contains(bare, map) or map:find("^.<Plug>%(sidekeep%-"), map)
    end
    check.equal(editor:eval("getcompletion('Sidekeep che', 'cmdline')"), { "checkpoint", "checkpoints" })
    check.equal(editor:eval("getcompletion('Sidekeep mode p', 'cmdline')"), { "plan" })
    editor:run("Sidekeep fix it")
    editor:is_told("There is no command /fix")
  end)

  test("options move the panel and its keys, and a wrong one is named", function(project)
    local editor = project:open()
    editor:lua(
      "require('sidekeep').setup({ side = 'left', width = 50, keys = { send = '<F5>', close = false }, wdith = 1 })"
    )
    editor:is_told("`wdith` is not an option")
    editor:type(":Sidekeep<CR>Hello<F5>")
    editor:sees("✓ Done")
    editor:sees("<F5> send")
    check.equal(editor:eval("[win_screenpos(0)[1], winwidth(0), maparg('q', 'n')]"), { 1, 50, "" })
    editor:type("<Esc>g?")
    editor:sees("Recall an earlier prompt")
  end)

  test("trust is offered under the transcript, and given only under all that it allows", function(project)
    local rules = {}
    for number = 1, 12 do
      rules[number] = ('"make target-%d"'):format(number)
    end
    project:write(
      ".sidekeep/config.toml",
      ("[permissions]\nallow = [%s]\n"):format(table.concat(rules, ", "))
    )
    local editor = project:open()
    editor:ask("Go", "Nothing more is scripted.")
    check.holds(editor:text("sidekeep://transcript"), "`/trust`")
    editor:run("Sidekeep trust")
    editor:sees("This workspace asks for your trust")
    editor:sees("target-12")
    editor:go_to("choices", "Trust it")
    editor:type("<CR>")
    editor:is_told("This workspace is trusted")
    editor:no_longer_sees("/trust")
  end)

  test("the panel closes as one, and does not keep Neovim open", function(project)
    local editor = project:open()
    editor:type(":Sidekeep<CR>half a prompt<Esc>:quit<CR>")
    check.soon(function()
      check.equal(editor:eval("winnr('$')"), 1)
    end)
    editor:run("Sidekeep")
    editor:sees("half a prompt")
    editor:type("<Esc><C-w>h:quit<CR>")
    editor:ends()
  end)

  test("the prompt keeps its height when a split below it closes", function(project)
    local editor = project:open()
    editor:run("Sidekeep")
    editor:sees("Ask for a change")
    local heights = "map([2, 3], 'winheight(v:val)')"
    local before = editor:eval(heights)
    editor:run("botright 15new")
    editor:run("close")
    check.soon(function()
      check.equal(editor:eval(heights), before)
    end)
  end)

  test("a missing binary says how to install it, and the prompt is kept", function(project)
    local editor = project:open()
    editor:lua("require('sidekeep').setup({ path = 'no-such-sidekeep' })")
    editor:run("Sidekeep send Precious words")
    editor:sees("`no-such-sidekeep` was not found")
    check.holds(editor:text("sidekeep://transcript"), ":help sidekeep-install")
    editor:has_text("sidekeep://prompt", "Precious words")
    check.holds(health(editor), "ERROR The program `no-such-sidekeep` was not found")
    editor:lua("require('sidekeep').setup({})")
    editor:run("Sidekeep send")
    editor:sees("✓ Done")
    check.lacks(editor:screen(), "was not found")
  end)

  test("a missing model says how to get one, and the prompt is kept", function(project)
    vim.fn.delete(project.home .. "/config.toml")
    local editor = project:open()
    editor:type(":Sidekeep<CR>Precious words<C-s><Esc>")
    editor:sees("no model is set up")
    check.holds(editor:text("sidekeep://transcript"), "sidekeep init")
    check.equal(editor:text("sidekeep://prompt"), "Precious words")
    check.holds(health(editor), "ERROR No model is set up")
    project:configure("")
    editor:run("Sidekeep send")
    editor:sees("✓ Done")
    local report = health(editor)
    check.holds(report, "OK The model is test/big")
    check.lacks(report, "ERROR")
  end)

  test(
    "when the front dies the last good view stays, and the next prompt connects again",
    function(project, model)
      model:script({ { "Before." }, { "After." } })
      local editor = project:open()
      editor:run("Sidekeep send One")
      editor:sees("✓ Done")
      editor:lua("vim.lsp.get_clients({ name = 'sidekeep' })[1].rpc.terminate()")
      editor:sees("`sidekeep lsp` ended")
      editor:sees("Before.")
      editor:run("Sidekeep send Two")
      editor:sees("After.")
      editor:sees("Before.")
      check.lacks(editor:screen(), "ended")
    end
  )

  test(
    "the help's tags are current, its commands exist, and it covers every map and highlight",
    function(project)
      local copy = project.folder .. "/doc"
      vim.fn.mkdir(copy)
      vim.uv.fs_copyfile(project.plugin .. "/doc/sidekeep.txt", copy .. "/sidekeep.txt")
      vim.cmd.helptags(copy)
      check.equal(vim.fn.readfile(project.plugin .. "/doc/tags"), vim.fn.readfile(copy .. "/tags"))
      local editor = project:open()
      editor:run("Sidekeep close")
      -- Some builds lack the parser that Neovim's own help wants.
      editor:run("filetype plugin off")
      editor:run("help sidekeep")
      local help = editor:text("%")
      local commands = editor:eval("getcompletion('Sidekeep ', 'cmdline')")
      for command in help:gmatch("%*:Sidekeep%-(%l+)%*") do
        assert(vim.list_contains(commands, command), command)
      end
      for _, group in ipairs(editor:eval("getcompletion('Sidekeep', 'highlight')")) do
        check.holds(help, group)
      end
      for _, keys in ipairs(editor:eval("map(maplist(), 'v:val.lhs')")) do
        check.holds(help, keys:match("^<Plug>%(sidekeep.*") or "")
      end
      for link in help:gmatch("|([^|%s]+)|") do
        editor:run("help " .. link)
      end
    end
  )
end
