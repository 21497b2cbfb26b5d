//! What a command changed, on its step or as a note of its own.

use sidekeep_protocol::Record;
use sidekeep_protocol::facts::Changes;
use sidekeep_protocol::methods::FileStatus;
use sidekeep_protocol::transcript::{Block, BlockKind, Item, Tone, Topic};

use crate::files::ChangedFiles;
use crate::note::note;
use crate::words;

/// A batch that changed only git's own files is not worth a line.
pub(crate) fn of_a_background_command(record: &Record, id: &str, changes: &Changes) -> Option<Item> {
    let mut item = note(record, Topic::Change, "The background command", &format!("{id} changed files"));
    show(&mut item, changes);
    (!item.body.is_empty()).then_some(item)
}

pub(crate) fn show(item: &mut Item, changes: &Changes) {
    let mut files = ChangedFiles::default();
    files.add_changes(changes);
    files.show_on(item);
    item.body.extend(summary(item).map(|line| Block::new(BlockKind::Text, line)));
    let incomplete =
        changes.incomplete.iter().map(|why| format!("Not all that it changed can be undone: {why}."));
    let evicted = changes.evicted_bytes.iter().map(|bytes| {
        format!(
            "To stay within journal.undo_quota, undo dropped {} of versions from earlier turns.",
            bytesize::ByteSize(*bytes)
        )
    });
    for warning in incomplete.chain(evicted) {
        item.body.push(Block::new(BlockKind::Text, warning));
        if item.tone != Tone::Bad {
            item.tone = Tone::Warning;
        }
    }
}

/// Names the item's files in one line. Deletions come first, since they matter most.
fn summary(item: &Item) -> Option<String> {
    let statuses =
        [(FileStatus::Deleted, "deleted"), (FileStatus::Modified, "changed"), (FileStatus::Added, "added")];
    let groups = statuses.into_iter().map(|(status, verb)| {
        let files = item.files.iter().filter(|file| file.status == status);
        let paths: Vec<_> = files.map(|file| &file.path).collect();
        (!paths.is_empty()).then(|| format!("{verb} {}", words::some(paths.into_iter())))
    });
    let rest =
        (item.more_files > 0).then(|| format!("changed {}", words::count(item.more_files, "other file")));
    let line = words::joined(groups.chain([rest]));
    (!line.is_empty()).then(|| words::sentence(&line))
}
