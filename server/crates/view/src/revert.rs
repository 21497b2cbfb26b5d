//! Reverts, and the points that a person can revert to.

use std::collections::BTreeSet;

use sidekeep_protocol::facts::Reverted;
use sidekeep_protocol::transcript::{Block, BlockKind, Item, ItemStatus, RevertPoint, Tone, Topic};
use sidekeep_protocol::{Fact, Record, Sequence, limits};

use crate::events::{Events, source_of};
use crate::files::ChangedFiles;
use crate::lineage::mark_if_reverted;
use crate::note::{action, note};
use crate::view::View;
use crate::words;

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
        let point = RevertPoint {
            sequence: record.sequence.previous(),
            topic: Topic::Revert,
            label: format!("Before the revert to event {}", reverted.to_sequence),
            time: record.timestamp,
            prompt: None,
            turn_id: None,
            files_only: !reverted.conversation,
        };
        let flag = if point.files_only { " --files-only" } else { "" };
        let mut item = Item {
            detail: words::some(reverted.files.iter().map(|file| &file.path)),
            tone: Tone::Warning,
            actions: vec![action("Undo this", &format!("/revert {}{flag}", point.sequence))],
            revert_point: Some(point),
            ..note(record, Topic::Revert, "Reverted", &words::reversal(reverted))
        };
        let failed = self.follow_restoring(record, reverted, &mut item)?;
        let mut files = ChangedFiles::default();
        let restored = reverted.files.iter().filter(|file| !failed.contains(&file.path));
        restored.for_each(|file| files.add_delta(file));
        files.show_on(&mut item);
        Ok(item)
    }

    /// Gives the paths that could not be restored.
    fn follow_restoring(
        &self,
        record: &Record,
        reverted: &Reverted,
        item: &mut Item,
    ) -> Result<BTreeSet<String>, E::Error> {
        let ends_it = |later: &Record| source_of(later) == Some(record.sequence);
        let end = match reverted.files.is_empty() {
            true => return Ok(BTreeSet::new()),
            false => self.first_after(record, &["FilesRestored"], ends_it)?,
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
