//! Keeps the skills that were loaded, since a summary of instructions is no longer instructions.

use sidekeep_domain::{Message, is_skill_file};
use sidekeep_protocol::Sequence;

use super::{Fate, Part, Plan};
use crate::conversation::READ_TOOL;

/// Skills may take this part of the room that the work in progress has.
const SHARE: u64 = 3;

impl Plan<'_> {
    /// Keeps the latest loading of each skill, the newest first, as far as there is room. Of a step that read one,
    /// the other results may still be trimmed.
    pub(super) fn protect_skills(&mut self) {
        let used: u64 = self.parts.iter().filter(|part| part.is_needed).map(Part::tokens).sum();
        let room = self.pressure.room(false);
        let mut room = (room / SHARE).min(room.saturating_sub(used));
        let mut kept = Vec::new();
        for part in self.parts.iter_mut().rev() {
            let mut loads = loads(part);
            loads.retain(|(load, _)| !kept.contains(load));
            if loads.is_empty() {
                continue;
            }
            let had = if part.is_needed { part.tokens() } else { 0 };
            let fate = if part.is_needed { part.fate } else { Fate::Trim };
            part.skill_results = loads.iter().filter_map(|(_, result)| *result).collect();
            match room.checked_sub(part.tokens_if(fate) - had) {
                Some(left) => {
                    part.fate = fate;
                    part.is_needed = true;
                    room = left;
                    kept.extend(loads.into_iter().map(|(load, _)| load));
                }
                None => part.skill_results.clear(),
            }
        }
    }
}

/// Names each skill, or page of one, that the part brought, with its result if the model read it.
fn loads(part: &Part) -> Vec<(String, Option<Sequence>)> {
    let [Message::Assistant { calls, .. }, results @ ..] = part.messages else {
        return part.entry.skill.iter().map(|path| (path.clone(), None)).collect();
    };
    let answered = calls.iter().zip(results).zip(&part.entry.results);
    let whole = answered.filter(|((_, result), mark)| {
        matches!(result, Message::Tool { failed: false, .. }) && !mark.is_trimmed
    });
    whole
        .filter(|((call, _), _)| {
            call.name == READ_TOOL && call.params["path"].as_str().is_some_and(is_skill_file)
        })
        .map(|((call, _), mark)| (call.params.to_string(), Some(mark.sequence)))
        .collect()
}
