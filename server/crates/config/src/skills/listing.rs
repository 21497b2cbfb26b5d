//! What the model is told of the skills: only names and descriptions, cut to a share of each request.

use super::Skill;
use crate::reading::Reading;

const INTRODUCTION: &str = include_str!("listing.md");
/// The room for the listing in a request.
const BYTES: usize = 7600;
/// With very many skills, the room grows by this for each.
const BYTES_FOR_EACH: usize = 100;
/// The specification of skills allows a description of this size.
const DESCRIPTION_BYTES: usize = 1024;

/// Gives `None` if no skill is for the model.
pub(super) fn listing(skills: &[Skill], reading: &Reading) -> Option<String> {
    let skills: Vec<_> = skills.iter().filter(|skill| skill.is_for_model).collect();
    if skills.is_empty() {
        return None;
    }
    let by_folder = skills.chunk_by(|a, b| a.folder.parent() == b.folder.parent());
    let groups: Vec<_> =
        by_folder.filter_map(|skills| Some((reading.name(skills[0].folder.parent()?), skills))).collect();
    let cut_to = |bytes: usize| {
        let mut text = INTRODUCTION.trim_end().to_owned();
        for (folder, skills) in &groups {
            text.extend(["\nIn ", folder, ":"]);
            for Skill { name, description, .. } in *skills {
                let shown = &description[..description.floor_char_boundary(bytes)];
                text.extend([
                    "\n- ",
                    name,
                    ": ",
                    shown,
                    if shown.len() < description.len() { "…" } else { "" },
                ]);
            }
        }
        text
    };
    // Only the longest descriptions are cut, and no more than they must be.
    let room = BYTES.max(skills.len() * BYTES_FOR_EACH);
    let lengths: Vec<_> = (0..=DESCRIPTION_BYTES).step_by(8).collect();
    let fitting = lengths.partition_point(|bytes| size_as_json(&cut_to(*bytes)) <= room);
    Some(cut_to(lengths[fitting.saturating_sub(1)]))
}

fn size_as_json(text: &str) -> usize {
    text.len() + text.bytes().filter(|byte| matches!(byte, b'"' | b'\\' | b'\n')).count()
}
