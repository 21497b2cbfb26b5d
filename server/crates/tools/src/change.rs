//! Carries out an announced change. The file itself tells whether that has happened already.

use std::path::Path;

use sidekeep_domain::{ToolOutcome, digest};
use sidekeep_files::durable;
use sidekeep_files::open::Version;
use sidekeep_files::overwrite::Overwrite;
use sidekeep_files::replace::Replacement;
use sidekeep_files::unsaved::UnsavedFile;
use sidekeep_protocol::facts::{FileChange, FileSeen, ToolStatus};

use crate::revision::{Revision, check_writable};

/// Makes the `change` that examining the revision found. It blocks.
///
/// Called again with the same `spool`, as after a crash, it settles the call by looking at the file. With
/// `stopping`, it begins nothing.
pub fn change_file(
    root: &Path,
    revision: &dyn Revision,
    change: &FileChange,
    unsaved: Option<&UnsavedFile>,
    spool: &Path,
    stopping: bool,
) -> Result<ToolOutcome, String> {
    let name = &change.path;
    let location = revision.locate(root);
    // A file of the sandbox's own is not where its name says.
    let located = location.as_ref().ok().filter(|location| location.name == *name);
    let path = located.map_or_else(|| root.join(name), |location| location.path.clone());
    let replacement = Replacement::new(&path, spool);
    replacement.recover();

    let location = location?;
    if location.path != path {
        return Err(format!(
            "the path now leads to {}, not to {name}, so nothing was written",
            location.name
        ));
    }
    let failed = |error| format!("cannot write {name}: {error}");
    let found = Version::load(&location)?;
    let hash = found.as_ref().map(|found| digest(&found.bytes));
    if hash == change.after {
        durable::sync_name(&path).map_err(failed)?;
        return Ok(done(revision, change, ""));
    }
    // Another release may have announced the change, and may have worked it out differently.
    let revise = |before: Option<&[u8]>| {
        let revised = revision.apply(root, &location, before).ok()?;
        let after = revised.bytes.as_deref().map(digest);
        (before.map(digest) == change.before && after == change.after).then_some(revised)
    };

    let unsaved = unsaved.filter(|file| file.on_disk == hash).map(|file| file.text.as_bytes());
    if let Some(revised) = revise(unsaved.or(found.as_ref().map(|found| found.bytes.as_slice()))) {
        if stopping {
            return Ok(ToolOutcome::not_ok(ToolStatus::NotStarted, format!("{name} was not changed")));
        }
        found.iter().try_for_each(|found| check_writable(&location, found))?;
        let written = match (&found, &revised.bytes) {
            (Some(found), Some(bytes)) => replacement.replace(found, bytes),
            (Some(found), None) => replacement.remove(&found.metadata),
            (None, Some(bytes)) => replacement.create(bytes, change.mode),
            (None, None) => Ok(()),
        };
        written.map_err(failed)?;
        return Ok(done(revision, change, &revised.remark));
    }
    if let Some((found, before)) = found.zip(Overwrite { path: &path, spool }.backup())
        && let Some(revised) = revise(Some(&before))
        && let Some(bytes) = &revised.bytes
        && replacement.mend(&found.bytes, bytes).map_err(failed)?
    {
        return Ok(done(revision, change, &revised.remark));
    }
    // After a crash, that other change may have come on top of ours.
    Err(format!(
        "something else changed {name} in the meantime, so it was left as it is. \
         Read it again, to see whether it still needs this change"
    ))
}

fn done(revision: &dyn Revision, change: &FileChange, remark: &str) -> ToolOutcome {
    let verb = revision.verb(change.before.is_some());
    let seen = change.after.clone().map(|hash| FileSeen { path: change.path.clone(), hash });
    ToolOutcome { seen, ..ToolOutcome::ok(format!("{verb} {}{remark}.", change.path)) }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::PathBuf;

    use super::*;
    use crate::builtin::edit::Arguments as Edit;

    /// An edit that has been announced, and that a crash may have cut off.
    struct Announced {
        _scratch: tempfile::TempDir,
        root: PathBuf,
        spool: PathBuf,
        edit: Edit,
        change: FileChange,
    }

    impl Announced {
        fn new() -> Self {
            let scratch = tempfile::tempdir().unwrap();
            let [root, spool] =
                ["work", "spool/1"].map(|name| scratch.path().canonicalize().unwrap().join(name));
            fs::create_dir(&root).unwrap();
            fs::write(root.join("a"), "one two three").unwrap();
            let edit = Edit { path: "a".into(), old: "one".into(), new: "one more".into(), all: None };
            let change = <dyn Revision>::examine(&edit, &root, &Default::default()).unwrap().change.unwrap();
            Self { _scratch: scratch, root, spool, edit, change }
        }

        fn settle(&self, stopping: bool) -> (Result<ToolStatus, String>, String) {
            let outcome = change_file(&self.root, &self.edit, &self.change, None, &self.spool, stopping);
            (outcome.map(|outcome| outcome.status), fs::read_to_string(self.root.join("a")).unwrap())
        }

        fn put(&self, name: &str, content: &str) {
            fs::write(self.root.join(name), content).unwrap();
        }
    }

    #[test]
    fn a_change_is_made_once_however_often_it_is_asked_for() {
        let call = Announced::new();
        assert_eq!(call.settle(true), (Ok(ToolStatus::NotStarted), "one two three".into()));
        for stopping in [false, false, true] {
            assert_eq!(call.settle(stopping), (Ok(ToolStatus::Ok), "one more two three".into()));
        }
    }

    #[test]
    fn a_temporary_file_that_a_crash_left_is_removed() {
        for stopping in [true, false] {
            let call = Announced::new();
            fs::write(Replacement::new(&call.root.join("a"), &call.spool).temporary(), "one m").unwrap();
            call.settle(stopping).0.unwrap();
            assert_eq!(call.root.read_dir().unwrap().count(), 1);
        }
    }

    #[test]
    fn a_file_or_a_link_that_changed_since_it_was_examined_is_left_alone() {
        let call = Announced::new();
        call.put("a", "one of mine");
        let (outcome, content) = call.settle(false);
        assert!(outcome.unwrap_err().contains("Read it again"));
        assert_eq!(content, "one of mine");

        call.put("b", "one two three");
        fs::remove_file(call.root.join("a")).unwrap();
        std::os::unix::fs::symlink("b", call.root.join("a")).unwrap();
        let (outcome, content) = call.settle(false);
        assert!(outcome.unwrap_err().contains("now leads to b"));
        assert_eq!(content, "one two three");
    }

    #[test]
    fn a_torn_overwrite_is_finished_but_a_persons_later_work_is_not_touched() {
        let call = Announced::new();
        Overwrite { path: &call.root.join("a"), spool: &call.spool }.back_up(b"one two three").unwrap();
        call.put("a", "one morethree");
        assert_eq!(call.settle(true), (Ok(ToolStatus::Ok), "one more two three".into()));
        call.put("a", "one more two four");
        let (outcome, content) = call.settle(false);
        assert!(outcome.is_err());
        assert_eq!(content, "one more two four");
    }
}
