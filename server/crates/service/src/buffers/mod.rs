//! Shows the tools the editors' unsaved text, and tells the editors what the tools changed.
//!
//! A change on top of unsaved text is recorded as going from that text, so `diff` and `revert` take it for
//! the person's. Everything here blocks. `docs/editors.md` gives the rules.

mod diagnostics;
mod editors;
mod loss;
mod overlay;

use std::collections::{BTreeSet, VecDeque};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use sidekeep_domain::{Intent, ToolOutcome, digest};
use sidekeep_files::location::Location;
use sidekeep_files::open::Version;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_host::Folders;
use sidekeep_protocol::facts::{FileChange, FileDelta, FileSeen, FilesRestored, Reverted, ToolStatus};
use sidekeep_protocol::link::{ToEditor, UnsavedBuffer};
use sidekeep_protocol::{Digest, SessionId};
use sidekeep_tools::Revision;
use tokio::runtime::Handle;

use self::diagnostics::Baselines;
use self::editors::Editors;
pub use self::loss::Loss;
use self::overlay::{Overlay, Taken};
use crate::reader::Reader;

/// This many changes are remembered between their announcement and their making.
const PLANS: usize = 8;
const VERSIONS: usize = 1024;

pub struct Buffers {
    editors: Editors,
    folders: Folders,
    reader: Arc<Reader>,
    /// What changes were worked out on, so that typing meanwhile does not void them.
    plans: Recent<Arc<Overlay>, PLANS>,
    /// The unsaved texts that a session has read.
    shown: Recent<(SessionId, FileSeen), VERSIONS>,
    /// The unsaved texts that a change has taken to the disk.
    saved: Recent<FileSeen, VERSIONS>,
    baselines: Baselines,
}

/// The session that a call belongs to, and its workspace.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub session: &'a SessionId,
    pub root: &'a Path,
}

struct Recent<T, const MOST: usize>(Mutex<VecDeque<T>>);

impl Buffers {
    pub fn new(runtime: Handle, folders: Folders, reader: Arc<Reader>) -> Self {
        let editors = Editors::new(runtime, folders.clone());
        Self {
            editors,
            folders,
            reader,
            plans: Recent::new(),
            shown: Recent::new(),
            saved: Recent::new(),
            baselines: Baselines::default(),
        }
    }

    /// A revision that `replaces_all` of a file must have seen the unsaved text that it would replace.
    pub fn plan_change(
        &self,
        scene: Scene,
        revision: &dyn Revision,
        replaces_all: bool,
    ) -> Result<Intent, String> {
        let file = Location::find(scene.root, revision.path()).ok().filter(|file| !file.path.is_dir());
        let overlay = self.overlay(scene.root, file.as_ref().map(|file| file.path.as_path()));
        let mut intent = revision.examine(scene.root, &overlay.files)?;
        if let Some(before) = intent.change.as_ref().and_then(before).filter(|_| !overlay.files.is_empty()) {
            let has_read = self.shown.has(|(session, seen)| session == scene.session && *seen == before);
            if replaces_all && !has_read {
                let name = before.path;
                intent.problem = Some(format!(
                    "{name} has unsaved changes in an editor, so nothing was written. Read it first"
                ));
            }
            self.plans.add(Arc::new(overlay));
        }
        Ok(intent)
    }

    /// Runs `look` with the unsaved text of the file or folder `content`.
    pub fn look(
        &self,
        scene: Scene,
        content: Option<&Path>,
        look: impl FnOnce(&Unsaved) -> ToolOutcome,
    ) -> ToolOutcome {
        let overlay = self.overlay(scene.root, content);
        let mut outcome = look(&overlay.files);
        if let Some(seen) = outcome.seen.clone().filter(|_| !overlay.files.is_empty()) {
            self.shown.add((scene.session.clone(), seen));
        }
        overlay.annotate(scene.root, &mut outcome);
        outcome
    }

    /// Whether the file, or its unsaved text, is still what the change was worked out on, or has been changed already.
    pub fn is_as_expected(&self, scene: Scene, change: &FileChange) -> bool {
        let Ok(file) = Location::find(scene.root, &change.path) else { return false };
        let Ok(found) = Version::load(&file) else { return false };
        let is_planned_on = |overlay: &Overlay| {
            overlay
                .files
                .get(&file.path)
                .is_some_and(|file| Some(digest(file.text.as_bytes())) == change.before)
        };
        [&change.before, &change.after].contains(&&found.map(|found| digest(&found.bytes)))
            || self.plans.has(|overlay| is_planned_on(overlay))
            || is_planned_on(&Overlay::gather(&self.editors, scene.root, &file.path, |_| false))
    }

    /// Changes a file as `sidekeep_tools::change_file` does, and is as safe to repeat.
    pub fn change_file(
        &self,
        scene: Scene,
        revision: &dyn Revision,
        change: &FileChange,
        spool: &Path,
        stopping: bool,
    ) -> ToolOutcome {
        let path = scene.root.join(&change.path);
        let now = Arc::new(Overlay::gather(&self.editors, scene.root, &path, |_| false));
        let planned = self.planned_overlay(&now, &path, change).filter(|_| !stopping);
        if let Some(Err(error)) = planned.as_ref().map(|planned| self.prepare(scene, planned, &path, change))
        {
            let name = &change.path;
            return ToolOutcome::error(format!(
                "cannot keep {name} for undo, so it was not changed: {error}"
            ));
        }
        let unsaved = planned.as_ref().map(|planned| &planned.files[&path]);
        let mut outcome = sidekeep_tools::change_file(scene.root, revision, change, unsaved, spool, stopping)
            .unwrap_or_else(ToolOutcome::error);
        if outcome.status == ToolStatus::Ok {
            self.tell(scene, vec![path]);
            now.annotate(scene.root, &mut outcome);
        }
        outcome
    }

    pub fn tell_of_restored(&self, scene: Scene, reverted: &Reverted, restored: &FilesRestored) {
        /// Even with the longest of paths, this many fit in one message.
        const AT_ONCE: usize = 2000;
        let failed: BTreeSet<_> = restored.failed.iter().map(|failure| &failure.path).collect();
        let mut paths = Vec::new();
        let mut add = |name: &String| {
            paths.extend((!failed.contains(name)).then(|| scene.root.join(name)));
            if paths.len() == AT_ONCE {
                self.tell(scene, std::mem::take(&mut paths));
            }
        };
        match &reverted.changes {
            // A list that cannot be read was not restored either.
            Some(changes) => drop(self.reader.versions.each_change(changes, |change| {
                if !change.is_of_a_folder() {
                    add(&change.path);
                }
            })),
            None => reverted.files.iter().for_each(|file| add(&file.path)),
        }
        self.tell(scene, paths);
    }

    /// Whether this change, which a comparison would put down to a command, ends in the person's unsaved text.
    pub fn is_a_save(&self, delta: &FileDelta) -> bool {
        self.saved.has(|saved| saved.path == delta.path && Some(&saved.hash) == delta.after.as_ref())
    }

    fn overlay(&self, root: &Path, under: Option<&Path>) -> Overlay {
        let is_past = |version: &Digest| matches!(self.reader.versions.get(version), Ok(Some(_)));
        under.map(|under| Overlay::gather(&self.editors, root, under, is_past)).unwrap_or_default()
    }

    /// The unsaved text that the change was worked out on, unless the person has since discarded theirs.
    fn planned_overlay(&self, now: &Arc<Overlay>, path: &Path, change: &FileChange) -> Option<Arc<Overlay>> {
        let on_disk = &now.files.get(path)?.on_disk;
        let fits = |overlay: &Arc<Overlay>| {
            let file = overlay.files.get(path).filter(|file| file.on_disk == *on_disk);
            file.is_some_and(|file| Some(digest(file.text.as_bytes())) == change.before)
        };
        let planned = self.plans.take(fits);
        Some(now.clone()).filter(fits).or(planned)
    }

    /// Stores all that must outlast a crash just after the write.
    fn prepare(&self, scene: Scene, planned: &Overlay, path: &Path, change: &FileChange) -> io::Result<()> {
        self.reader.versions.put(scene.session, planned.files[path].text.as_bytes())?;
        before(change).into_iter().for_each(|version| self.saved.add(version));
        let session = self.root_of(scene.session);
        let Some(after) = &change.after else { return Ok(()) };
        for Taken { editor, buffer, text } in &planned.taken[path] {
            let (buffer, taken, after) = (buffer.clone(), text.clone(), after.clone());
            self.editors
                .call::<UnsavedBuffer>(
                    editor,
                    &ToEditor::Saving { buffer, taken, after, session: session.clone() },
                )
                .ok();
        }
        Ok(())
    }

    fn tell(&self, scene: Scene, paths: Vec<PathBuf>) {
        let editors = self.editors.near(scene.root);
        if !editors.is_empty() {
            // A subsession will have closed by the time of a save.
            let changed = ToEditor::Changed { paths, session: self.root_of(scene.session) };
            editors.iter().for_each(|editor| drop(self.editors.call::<UnsavedBuffer>(editor, &changed)));
        }
    }

    fn root_of(&self, id: &SessionId) -> SessionId {
        let node = self.reader.read(|journal| journal.summary(id)).ok().and_then(|summary| summary.node);
        node.map_or_else(|| id.clone(), |node| node.root_id)
    }
}

impl<T, const MOST: usize> Recent<T, MOST> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn add(&self, item: T) {
        let mut items = self.0.lock();
        items.push_front(item);
        items.truncate(MOST);
    }

    fn has(&self, wanted: impl Fn(&T) -> bool) -> bool {
        self.0.lock().iter().any(wanted)
    }

    fn take(&self, wanted: impl Fn(&T) -> bool) -> Option<T> {
        let mut items = self.0.lock();
        items.iter().position(wanted).and_then(|place| items.remove(place))
    }
}

fn before(change: &FileChange) -> Option<FileSeen> {
    Some(FileSeen { path: change.path.clone(), hash: change.before.clone()? })
}
