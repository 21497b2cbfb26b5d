//! Reverts, and the points that a person can revert to.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use sidekeep_protocol::facts::{Checkpoint, Origin, Reverted, Trigger};
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemStatus, RevertPoint, Tone, Topic};
use sidekeep_protocol::{Fact, Record, Sequence, limits};

use crate::events::{Events, Order, go_on_if, source_of};
use crate::files::ChangedFiles;
use crate::lineage::mark_if_reverted;
use crate::note::{action, note};
use crate::view::View;
use crate::words::{self, CheckpointName};

/// The events at which an item with a revert point can stand.
const POINT_EVENTS: [&str; 4] = ["UserInput", "InputDelivered", "Checkpoint", "Reverted"];

impl<E: Events> View<'_, E> {
    /// The points of the transcript's items, the latest first. The list ends early once it is large.
    pub fn revert_points(&mut self) -> Result<Vec<RevertPoint>, E::Error> {
        let stretches = self.taken_back(Sequence(0))?;
        let (mut points, mut bytes, mut end) = (Vec::new(), 0, self.through);
        loop {
            let records = self.last_events(&POINT_EVENTS, end)?;
            let Some(earliest) = records.last() else { return Ok(points) };
            end = earliest.sequence.previous();
            for record in &records {
                let Some(mut item) = self.item_standing_at(record)? else { continue };
                mark_if_reverted(&mut item, &stretches);
                let Some(point) = item.revert_point else { continue };
                bytes += point.prompt.as_ref().map_or(0, String::len);
                points.push(point);
                if points.len() == limits::REVERT_POINTS || bytes > limits::PAGE_BYTES {
                    return Ok(points);
                }
            }
        }
    }

    pub(crate) fn revert(&self, record: &Record, reverted: &Reverted) -> Result<Item, E::Error> {
        let is_rejection = !reverted.rejected.is_empty();
        let is_of_hunks = is_rejection || reverted.hunk.is_some();
        let place = if is_of_hunks { String::new() } else { self.place_of(reverted.to_sequence)? };
        let subject = words::reversal(reverted, &place);
        let mut point = RevertPoint {
            sequence: record.sequence.previous(),
            topic: Topic::Revert,
            label: match &reverted.hunk {
                Some(hunk) => format!("Before the revert of a hunk of {}", words::first_line(&hunk.path)),
                None if is_rejection => format!("Before the rejection of {subject}"),
                None => match place.strip_prefix("before ") {
                    Some(undone) => format!("Before the undoing of {undone}"),
                    None => format!("Before the revert to {place}"),
                },
            },
            time: record.timestamp,
            prompt: None,
            turn_id: None,
            files_only: !reverted.conversation,
            unfinished: None,
        };
        let flag = if point.files_only { " --files-only" } else { "" };
        let paths: Vec<_> = reverted.files.iter().map(|file| &file.path).chain(&reverted.git).collect();
        let mut item = Item {
            detail: if reverted.rejected.len() == 1 { String::new() } else { words::first_few(paths) },
            tone: Tone::Warning,
            actions: vec![action("Undo this", &format!("/revert {}{flag}", point.sequence))],
            ..note(record, Topic::Revert, if is_rejection { "Rejected" } else { "Reverted" }, &subject)
        };
        let failed = self.follow_restoring(record, reverted, &mut item)?;
        let mut files = ChangedFiles::default();
        let restored = reverted.files.iter().filter(|file| !failed.contains(&file.path));
        restored.for_each(|file| files.add_delta(file));
        files.show_on(&mut item);
        item.more_files = item.more_files.saturating_add(reverted.more_files);
        item.body.extend(reverted.hunk.iter().map(|hunk| Block::new(BlockKind::Diff, hunk.diff.clone())));
        item.body.extend(reverted.rejected.iter().map(|hunk| Block {
            path: Some(hunk.path.clone()),
            ..Block::new(BlockKind::Diff, hunk.diff.clone()).folded()
        }));
        let is_unfinished = reverted.incomplete || !reverted.left.is_empty() || !failed.is_empty();
        point.unfinished = (is_unfinished && !is_of_hunks).then_some(reverted.to_sequence);
        item.revert_point = Some(point);
        Ok(item)
    }

    pub(crate) fn checkpoint_name(
        &self,
        record: &Record,
        checkpoint: &Checkpoint,
    ) -> Result<CheckpointName, E::Error> {
        if let Some(label) = &checkpoint.label {
            return Ok(CheckpointName::Label(label.clone()));
        }
        let mut number = 1;
        let through = record.sequence.previous();
        self.events.scan(&["Checkpoint"], Sequence(0), through, Order::NewestFirst, &mut |earlier| {
            if let Fact::Checkpoint(Checkpoint { trigger: Trigger::Request, label: None, .. }) = earlier.fact
            {
                number += 1;
            }
            ControlFlow::Continue(())
        })?;
        Ok(CheckpointName::Number(number))
    }

    /// Names the moment after an event by the prompt or the label that a person knows it by.
    fn place_of(&self, at: Sequence) -> Result<String, E::Error> {
        let next = match self.events.record(at.next())? {
            Some(next) if matches!(next.fact, Fact::InputDelivered(_)) => self.source(&next)?,
            next => next,
        };
        match next.as_ref().map(|next| (next, &next.fact)) {
            Some((_, Fact::UserInput(input))) if input.origin == Origin::Person => {
                return Ok(words::before_prompt(input));
            }
            Some((next, Fact::Checkpoint(checkpoint))) if checkpoint.trigger == Trigger::Request => {
                return Ok(self.checkpoint_name(next, checkpoint)?.place());
            }
            Some((_, Fact::Reverted(earlier))) if earlier.to_sequence != at => {
                return Ok("before an earlier revert".to_owned());
            }
            Some((_, Fact::Reverted(earlier))) if !earlier.rejected.is_empty() || earlier.hunk.is_some() => {
                return Ok("before a rejection".to_owned());
            }
            _ => {}
        }
        let mut place = None;
        self.events.scan(&["UserInput"], Sequence(0), at, Order::NewestFirst, &mut |record| {
            if let Fact::UserInput(input) = record.fact
                && input.origin == Origin::Person
            {
                place = Some(format!("a point after {}", words::quoted(&input.content)));
            }
            go_on_if(place.is_none())
        })?;
        Ok(place.unwrap_or("the start".to_owned()))
    }

    /// Gives the paths that could not be restored.
    fn follow_restoring(
        &self,
        record: &Record,
        reverted: &Reverted,
        item: &mut Item,
    ) -> Result<BTreeSet<String>, E::Error> {
        let ends_it = |later: &Record| source_of(later) == Some(record.sequence);
        let end = match reverted.changes_files() {
            false => return Ok(BTreeSet::new()),
            true => self.first_after(record, &["FilesRestored"], ends_it)?,
        };
        let Some(Record { sequence, fact: Fact::FilesRestored(restored), .. }) = end else {
            item.status = ItemStatus::Running;
            return Ok(BTreeSet::new());
        };
        item.revision = sequence;
        if !restored.failed.is_empty() {
            item.status = ItemStatus::Failed;
        }
        let failures = restored.failed.iter().take(limits::ITEM_FILES);
        let sentences = failures.map(|file| format!("{} was left: {}", file.path, file.reason));
        item.body.extend(sentences.map(|sentence| Block::new(BlockKind::Error, sentence)));
        Ok(restored.failed.into_iter().map(|file| file.path).collect())
    }
}
