//! The files that make a person's own programs run code later, outside the sandbox, and that they would not think to
//! read first. A build script or a test is no such file, since people run those on purpose.

/// The hooks of githooks(5) that run in everyday work. They count in any folder, since `core.hooksPath` can be any.
const GIT_HOOKS: &str = "applypatch-msg commit-msg fsmonitor-watchman post-applypatch post-checkout post-commit \
    post-index-change post-merge post-rewrite pre-applypatch pre-auto-gc pre-commit pre-merge-commit pre-push \
    pre-rebase prepare-commit-msg reference-transaction";
const OF_GIT: &str = ".pre-commit-config.yaml git-rebase-todo lefthook.yml .lefthook.yml";
const OF_SHELLS: &str = ".envrc .mise.toml mise.toml .bashrc .bash_profile .bash_login .profile .zshrc .zshenv \
    .zprofile .config/fish/config.fish .ssh/config .ssh/rc";
const OF_EDITORS: &str = ".vscode/settings.json .vscode/tasks.json .nvim.lua .nvimrc .exrc .dir-locals.el \
    .helix/config.toml .helix/languages.toml .zed/settings.json .zed/tasks.json .devcontainer/devcontainer.json";

/// Names the program that obeys the file at this path in the workspace, if it is such a file.
pub fn obeyed_by(path: &str) -> Option<&'static str> {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let is_among = |endings: &str| {
        let mut above = endings.split(' ').filter_map(|ending| path.strip_suffix(ending));
        above.any(|above| above.is_empty() || above.ends_with('/'))
    };
    let lies_in = |wanted: &str| folder.split('/').any(|part| part == wanted);
    let is_in_a_store = folder.rsplit('/').next() == Some(".git") || (lies_in(".git") && lies_in("modules"));
    let is_gits_config =
        name.ends_with("gitconfig") || (is_in_a_store && matches!(name, "config" | "commondir"));
    // An installed package or program merely has the name.
    if ["node_modules", "site-packages", "bin", "refs"].into_iter().any(lies_in) {
        None
    } else if is_gits_config || is_among(GIT_HOOKS) || is_among(OF_GIT) {
        Some("git")
    } else if lies_in(".sidekeep") {
        Some("Sidekeep")
    } else if is_among(OF_SHELLS) {
        Some("your shell")
    } else {
        is_among(OF_EDITORS).then_some("your editor")
    }
}
