use sidekeep_protocol::facts::Policy;

use super::{Home, LOCAL, USER, WORKSPACE};
use crate::Loader;

#[test]
fn a_workspace_can_tighten_permissions_and_never_loosen_them() {
    let policies = [("allow", Policy::Allow), ("ask", Policy::Ask), ("deny", Policy::Deny)];
    let text = |name| format!("[permissions]\nedit = '{name}'\nshell = '{name}'");
    for (users_name, users) in policies {
        for (name, workspaces) in policies {
            let mut home = Home::with(&text(users_name));
            let strictest = users.max(workspaces);
            let config = home.write(WORKSPACE, text(name)).load();
            assert_eq!(
                (config.settings.permissions.edit, config.settings.permissions.shell),
                (strictest, strictest)
            );
            assert_eq!(config.warnings.len(), if workspaces < users { 2 } else { 0 });
        }
    }
}

#[test]
fn a_workspaces_deny_rules_add_to_the_users() {
    let mut home = Home::with("permissions.deny = ['git push *']");
    let config = home.write(WORKSPACE, "permissions.deny = ['rm *']").load();
    assert_eq!(config.settings.permissions.deny, ["git push *", "rm *"]);
}

#[test]
fn everything_else_in_a_workspace_is_ignored_with_a_warning() {
    let mut home = Home::with(LOCAL);
    let before = home.load();
    let text =
        "providers.local.base_url = 'http://127.0.0.1:9'\nturn.max_steps = 1\npermissions.allow = ['*']";
    assert_eq!(home.write(WORKSPACE, text).load().settings, before.settings);
    let warnings = home.warnings();
    assert_eq!(warnings.len(), 3);
    for (warning, place) in warnings.iter().zip(["1: providers", "2: turn", "3: permissions.allow"]) {
        assert!(warning.starts_with(&format!("{WORKSPACE}:{place} is ignored: ")), "{warning}");
    }
}

#[test]
fn a_workspace_picks_a_model_only_from_a_provider_that_the_user_uses() {
    for (users, pick, expected) in [
        (LOCAL, "local/small", "local/small"),
        (LOCAL, "stranger/x", "local/big"),
        (LOCAL, "openai/x", "local/big"),
        (&format!("{LOCAL}[providers.openai]"), "openai/x", "openai/x"),
        ("model = 'openai/y'", "openai/x", "openai/x"),
        ("", "openai/x", "openai/x"),
    ] {
        let config = Home::with(users).write(WORKSPACE, format!("model = '{pick}'")).load();
        assert_eq!(config.settings.model.as_deref(), Some(expected));
        assert_eq!(config.warnings.is_empty(), pick == expected);
    }
}

#[test]
fn a_mistyped_restriction_in_a_workspace_is_an_error() {
    let error = Home::new().write(WORKSPACE, "[permisions]\nshell = 'deny'").error();
    assert_eq!(error, format!(r#"{WORKSPACE}:1: unknown key "permisions" (did you mean "permissions"?)"#));
}

#[test]
fn the_users_own_file_is_not_taken_for_a_workspaces() {
    let mut home = Home::new();
    home.loader = Loader::new(home.path("work/.sidekeep").join(USER), sidekeep_tools::catalog());
    assert!(home.write(WORKSPACE, LOCAL).warnings().is_empty());
}
