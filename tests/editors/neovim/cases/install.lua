-- scripts/check-install has `vim.pack` clone the repository. This keeps its root fit for that in between.
return function(test)
  test("a plugin manager finds the plugin and its manual at the repository's root", function(project)
    project.plugin = vim.fn.fnamemodify(project.plugin, ":h:h")
    local editor = project:open("--cmd", "lua require('sidekeep').setup({ side = 'left' })")
    editor:ask("Go", "Nothing more is scripted.")
    editor:run("help sidekeep-panel")
    editor:sees("THE PANEL")
  end)
end
