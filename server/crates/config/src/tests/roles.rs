use sidekeep_domain::{Role, RoleTools, SubsessionSettings, Tier};

use super::Home;

#[test]
fn a_built_in_role_keeps_what_is_not_set_and_a_new_one_is_a_leaf_on_the_main_model() {
    let config =
        Home::with("[subsessions.roles]\nworker.tier = 'small'\nscout.tools = ['grep', 'read']").load();
    let mut expected = SubsessionSettings::default().roles;
    expected.get_mut("worker").unwrap().tier = Tier::Small;
    let tools = RoleTools::Named(vec!["read".into(), "grep".into()]);
    let scout = Role { tier: Tier::Main, depth_cap: 0, read_only: true, ..Role::leaf(tools) };
    expected.insert("scout".into(), scout);
    assert_eq!(config.settings.subsessions.roles, expected);
}

#[test]
fn a_leaf_that_could_delegate_and_any_other_faulty_role_is_refused_at_its_line() {
    for (role, problem) in [
        ("lead.depth_cap = 0", "has depth_cap 0, so it may not have the tool subsession_spawn"),
        ("worker.tools = ['subsession_succeed']", "may not have the tool subsession_succeed"),
        ("scout.tier = 'small'", "needs tools"),
        ("lead.depth_cap = 8", "7"),
        ("lead.tier = 'local/big'", "small"),
        ("lead.tools = ['raed']", "raed"),
        ("lead.model = 'local/big'", "unknown key"),
    ] {
        let error = Home::with(&format!("[subsessions.roles]\n{role}")).error();
        assert!(error.starts_with("config.toml:2") && error.contains(problem), "{error}");
    }
}

#[test]
fn a_workspace_cannot_change_a_role() {
    let mut home = Home::new();
    home.write(super::WORKSPACE, "subsessions.roles.reviewer.tools = ['shell']");
    assert_eq!(home.load().settings.subsessions, SubsessionSettings::default());
    assert_eq!(home.warnings().len(), 1);
}
