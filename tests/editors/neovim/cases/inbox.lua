local Model = require("harness.model")
local check = require("harness.check")

return function(test)
  test(
    "of two sessions at work the hidden one asks, and one key goes there to answer",
    function(project, model)
      local gate = Model.gate()
      model:script_for(
        "Tidy the attic",
        { { "Looking.", gate, { "shell", { command = "touch tidy" } } }, { "Tidied." } }
      )
      model:script({ { "Painting.", Model.gate() } })
      local editor = project:open()
      editor:run("Sidekeep send Tidy the attic")
      editor:sees("Looking.")
      editor:run("Sidekeep new")
      editor:sees("Ask for a change")
      editor:type(":Sidekeep open<CR>Paint the fence<Esc><CR>")
      editor:sees("Painting.")
      gate.open()
      editor:is_told("Needs an answer: Tidy the attic")
      editor:has_status("working · 1 needs you")
      editor:sees("gi go there")
      editor:type("gi")
      editor:sees("$ touch tidy")
      editor:type("gy")
      editor:sees("Tidied.")
      check.equal(project:read("tidy"), "")
      editor:no_longer_sees("needs you")
    end
  )

  test("work that ends out of sight is news until it has been seen", function(project, model)
    local gate = Model.gate()
    model:script({ { "Nearly", gate, " there." } })
    local editor = project:open()
    editor:run("Sidekeep send Go on")
    editor:sees("Nearly")
    editor:run("Sidekeep close")
    gate.open()
    editor:is_told("Finished: Go on")
    local request = { vim.json.encode({ jsonrpc = "2.0", id = 1, method = "sidekeep/inbox" }) }
    check.equal(vim.json.decode(project:pipe(request, "rpc")).result.count, 1)
    editor:run("Sidekeep next")
    editor:sees("Nearly there.")
    check.soon(function()
      check.equal(vim.json.decode(project:pipe(request, "rpc")).result.count, 0)
    end)
  end)

  test("opening Neovim says that work is waiting, and shows it beside the file", function(project, model)
    project:write("a.txt", "the code\n")
    model:script({ { { "shell", { command = "touch asked" } } }, { "Later." } })
    local editor = project:open()
    editor:run("Sidekeep send Ask me")
    editor:sees("$ touch asked")
    editor:run("Sidekeep new")
    editor:sees("Ask for a change")
    editor:ask("Other", "Later.")
    editor:quit()
    editor = project:open_in_terminal("a.txt")
    editor:sees("$ touch asked")
    editor:sees("the code")
    check.holds(editor:eval("execute('messages')"), "Sidekeep: 1 needs you")
    check.equal(editor:eval("[bufname(), mode()]"), { "a.txt", "n" })

    editor = project:open_in_terminal("--cmd", "lua require('sidekeep').setup({ on_start = 'say' })")
    check.soon(function()
      check.holds(editor:eval("execute('messages')"), "1 needs you")
    end)
    check.equal(editor:eval("winnr('$')"), 1)
  end)

  test(
    "finished work is shown at the start with no service, until the person goes on",
    function(project, model)
      model:script({ { "While you were away." }, { "Welcome back." } })
      project:cli("run", "--detach", "Go")
      local request = { vim.json.encode({ jsonrpc = "2.0", id = 1, method = "sidekeep/inbox" }) }
      check.soon(function()
        check.equal(vim.json.decode(project:pipe(request, "rpc")).result.count, 1)
      end)
      project:cli("server", "stop")
      local editor = project:open_in_terminal()
      editor:sees("While you were away.")
      check.equal(vim.json.decode(project:cli("ps", "--json")).services[1].running, false)
      editor:ask("And now?", "Welcome back.")
    end
  )

  test(
    "a command's output is seen before it ends, also by an editor that comes late",
    function(project, model)
      project:configure('[permissions]\nshell = "allow"')
      local command = "seq 501 530; until [ -e go ]; do sleep 0.05; done; echo $((40 + 2))nd"
      model:script({ { { "shell", { command = command } } }, { "Built." } })
      local editor = project:open()
      editor:run("Sidekeep send Build")
      editor:sees("│ 530")
      check.lacks(editor:screen(), "│ 510")
      local late = project:open()
      late:run("Sidekeep open")
      late:sees("│ 530")
      project:write("go", "")
      editor:sees("Built.")
      check.lacks(editor:screen(), "│ 530")
    end
  )
end
