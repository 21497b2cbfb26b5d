//! What a role says to a child, and to the parent that chooses it.

use sidekeep_domain::SubsessionSettings;

use crate::recording::Outside;
use crate::state::Progress;

/// The room for all the descriptions in a request. Each gets an equal share, within these bounds.
const DESCRIPTIONS_BYTES: usize = 6000;
const SHORTEST: usize = 80;
const LONGEST: usize = 500;

/// Adds a child's role to the system prompt of its model.
pub(super) fn with_role_prompt(system: &str, progress: &Progress, outside: &Outside) -> String {
    let Some(role) = progress.member.as_ref().map(|member| &member.brief().role) else {
        return system.to_owned();
    };
    let prompt: String = outside.consult("role_prompt", |world| {
        world.settings.subsessions.roles.get(role).map(|role| role.prompt.clone()).unwrap_or_default()
    });
    if prompt.is_empty() {
        system.to_owned()
    } else {
        format!("{system}\n\nYour role is {role}:\n\n{prompt}")
    }
}

/// Gives a line for each role that has a description.
pub(super) fn role_descriptions(settings: &SubsessionSettings) -> String {
    let described: Vec<_> = settings.roles.iter().filter(|(_, role)| !role.description.is_empty()).collect();
    let share = (DESCRIPTIONS_BYTES / described.len().max(1)).clamp(SHORTEST, LONGEST);
    let mut text = String::new();
    for (name, role) in described {
        let shown = &role.description[..role.description.floor_char_boundary(share)];
        text.extend(["\n- ", name, ": ", shown, if shown.len() < role.description.len() { "…" } else { "" }]);
    }
    text
}
