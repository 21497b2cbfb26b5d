//! What a command changed, on its step or as a note of its own.

use std::collections::BTreeMap;

use sidekeep_domain::obeyed_by;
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
    incomplete.chain(evicted).chain(of_what_runs_later(changes)).for_each(|warning| warn(item, warning));
}

pub(crate) fn warn(item: &mut Item, warning: String) {
    item.body.push(Block::new(BlockKind::Text, warning));
    if item.tone != Tone::Bad {
        item.tone = Tone::Warning;
    }
}

/// Such a file takes effect outside the sandbox, at a moment when nobody thinks of the command that wrote it.
fn of_what_runs_later(changes: &Changes) -> Vec<String> {
    let mut by_program = BTreeMap::<_, Vec<_>>::new();
    for change in changes.files.iter().filter(|change| !change.is_of_a_folder()) {
        // Sidekeep's settings can forbid things, so for them a deletion matters too.
        let matters = |program: &&str| change.after.is_some() || *program == "Sidekeep";
        if let Some(program) = obeyed_by(&change.path).filter(matters) {
            by_program.entry(program).or_default().push(&change.path);
        }
    }
    let warning = |(program, paths): (&str, Vec<&String>)| {
        format!(
            "It changed {}, which {program} obeys outside the sandbox.",
            words::first_few(paths.into_iter())
        )
    };
    by_program.into_iter().map(warning).collect()
}

/// Names the item's files in one line. Deletions come first, since they matter most.
fn summary(item: &Item) -> Option<String> {
    let statuses =
        [(FileStatus::Deleted, "deleted"), (FileStatus::Modified, "changed"), (FileStatus::Added, "added")];
    let groups = statuses.into_iter().map(|(status, verb)| {
        let files = item.files.iter().filter(|file| file.status == status);
        let paths: Vec<_> = files.map(|file| &file.path).collect();
        (!paths.is_empty()).then(|| format!("{verb} {}", words::first_few(paths.into_iter())))
    });
    let rest =
        (item.more_files > 0).then(|| format!("changed {}", words::count(item.more_files, "other file")));
    let line = words::joined(groups.chain([rest]));
    (!line.is_empty()).then(|| words::sentence(&line))
}
