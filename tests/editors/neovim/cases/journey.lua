local Model = require("harness.model")
local check = require("harness.check")

local function spawn(mission)
  local report = { sections = { "changes" }, maxTokens = 400 }
  local brief = { briefVersion = 1, role = "worker", mission = mission, scope = { "docs/**" } }
  return {
    "subsession_spawn",
    { brief = vim.tbl_extend("error", brief, { tokenCap = 50000, depth = 0, report = report }) },
  }
end

return function(test)
  test("a turn outlives the editor, and ends in a recap, a chip and a blocked child", function(project, model)
    project:write("greet.txt", "helo\n")
    local gate = Model.gate()
    model.advice = { recap = "The greeting is mended.", suggestion = "Now build the docs" }
    model:script({
      { { "edit", { path = "greet.txt", old = "helo", new = "hello" } } },
      { "I mended it, ", gate, "while you were away." },
      { spawn("Typeset the manual") },
    })
    local editor = project:open("greet.txt")
    editor:type(":Sidekeep<CR>Mend the greeting<C-s>")
    editor:sees("● Edit greet.txt +1 -1")
    editor:sees("I mended it,")
    editor:has_text("greet.txt", "hello")
    editor:has_text("sidekeep://prompt", "")
    editor:has_status("working")
    editor:quit()

    gate.open()
    editor = project:open()
    editor:type(":Sidekeep<CR>")
    editor:sees("I mended it, while you were away.")
    editor:sees("The greeting is mended.")
    editor:sees("Now build the docs")
    editor:has_status("idle · 3.6k tokens · $0.04")
    check.equal(editor:text("sidekeep://prompt"), "")

    editor:type("<Tab>")
    editor:has_text("sidekeep://prompt", "Now build the docs")
    editor:no_longer_sees("dismiss")
    editor:run("Sidekeep checkpoint")
    editor:sees("○ Checkpoint")
    check.lacks(project:cli("events", "query", "--type", "UserInput"), "Now build")

    local touch = { "shell", { command = "touch docs-built" } }
    local done = { kind = "final", outcome = "done", summary = "Typeset.", sections = { changes = "None." } }
    model.advice = { recap = "", suggestion = "" }
    model:script_for("Typeset the manual", { { touch }, { touch }, { { "subsession_report", done } } })
    editor:type("<C-s>")
    editor:sees("1 blocked subsession")
    editor:no_longer_sees("The greeting is mended.")
    editor:run("Sidekeep tree")
    editor:sees("└─ blocked worker: Typeset the manual")

    editor:go_to("tree", "blocked worker")
    editor:type("gh")
    editor:is_told("The handover is copied")
    check.holds(editor:eval('@"'), "Typeset the manual")
    editor:type("<CR>")
    editor:sees("Brief for a worker")
    editor:sees("Closed: blocked")
    editor:type("q")
    editor:go_to("tree", "allow that and go on")
    editor:type("gs")
    editor:sees("└─ done worker: Typeset the manual")
    editor:no_longer_sees("Blocked")
    check.equal(project:read("docs-built"), "")
  end)

  test("the chip gives way to typing, and dismissing it removes it in every editor", function(project, model)
    model.advice = { recap = "Said hello.", suggestion = "Say goodbye" }
    local first = project:open()
    first:type(":Sidekeep<CR>Hello<C-s>")
    first:sees("Say goodbye")
    local second = project:open()
    second:type(":Sidekeep<CR>")
    second:sees("Say goodbye")
    second:type("x")
    second:no_longer_sees("Say goodbye")
    second:type("<BS>")
    second:sees("Say goodbye")
    second:type("<C-]>")
    first:no_longer_sees("Say goodbye")
    first:sees("Said hello.")
  end)

  test("reopening in the middle of a reply shows its start, and then the rest", function(project, model)
    local gate = Model.gate()
    model:script({ { "Größe 🌍 first, ", gate, "then the rest." } })
    local editor = project:open()
    editor:run("Sidekeep send Go")
    editor:sees("first,")
    editor:quit()
    editor = project:open()
    editor:run("Sidekeep")
    editor:sees("first,")
    gate.open()
    editor:sees("✓ Done")
    local _, times = editor:text("sidekeep://transcript"):gsub("Größe 🌍 first, then the rest", "")
    check.equal(times, 1)
  end)
end
