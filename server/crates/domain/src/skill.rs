//! How a skill is known in a conversation.

/// The file in a skill's folder that holds its instructions.
pub const SKILL_FILE: &str = "SKILL.md";

pub fn is_skill_file(path: &str) -> bool {
    path.rsplit('/').next() == Some(SKILL_FILE)
}
