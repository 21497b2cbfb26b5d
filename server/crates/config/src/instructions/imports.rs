//! Puts instructions together, with the files that they import as `@path`.

use std::path::{Path, PathBuf};

use crate::mentions::{bare, locate, mentions, without_secrets};
use crate::reading::{Owner, Reading, ignored, is_markdown, is_private};
use crate::survey::Kind;

/// How long a chain of imports may be.
const HOPS: usize = 4;
/// The most that all the files may hold together.
const BYTES: usize = 1 << 20;
/// No compaction can shrink instructions, and a mention of a lock file is seldom meant to import it.
const IMPORT_BYTES: u64 = 100 << 10;

pub(super) struct Gathering<'r, 'a> {
    pub reading: &'r mut Reading<'a>,
    texts: Vec<String>,
    bytes: usize,
    /// The person has been told that it is full, so no more imports are read.
    is_full: bool,
}

impl<'r, 'a> Gathering<'r, 'a> {
    pub fn new(reading: &'r mut Reading<'a>) -> Self {
        Self { reading, texts: Vec::new(), bytes: 0, is_full: false }
    }

    /// Gives what was added since the last call.
    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.texts).join("\n\n")
    }

    /// Adds a file's text, and then the files that it imports.
    pub fn add(&mut self, file: &Path, text: &str, owner: Owner) {
        if self.push(file, text.trim().to_owned()) {
            self.add_imports(file, text, owner, HOPS);
        }
    }

    fn push(&mut self, file: &Path, text: String) -> bool {
        if self.bytes + text.len() > BYTES {
            let why = format!("it would take the instructions past {} KiB", BYTES >> 10);
            self.reading.warnings.push(ignored(file, why));
            self.is_full = true;
            return false;
        }
        if !text.is_empty() && !self.texts.contains(&text) {
            self.bytes += text.len();
            self.texts.push(text);
        }
        true
    }

    fn add_imports(&mut self, file: &Path, text: &str, owner: Owner, hops_left: usize) {
        let mentions = mentions(text);
        if mentions.is_empty() {
            return;
        }
        // A link's author may have meant either folder.
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let folders: Vec<_> = [file, &real].into_iter().filter_map(Path::parent).collect();
        // The agent can write whatever lies in the workspace, also where that is the home folder.
        let owner = if self.reading.within(&real).is_some() { Owner::Project } else { owner };
        for mention in mentions {
            match locate(self.reading, &mention, &folders).and_then(|path| path.canonicalize().ok()) {
                Some(target) => self.import(file, target, owner, hops_left),
                // Most words after an @ are people or packages.
                None if is_markdown(Path::new(bare(&mention))) => {
                    self.reading
                        .pass_over(file, format!("it imports {}, which does not exist", bare(&mention)));
                }
                None => {}
            }
        }
    }

    /// `target` is canonical.
    fn import(&mut self, importer: &Path, target: PathBuf, owner: Owner, hops_left: usize) {
        let stamp = self.reading.watch(&target);
        if self.is_full || stamp.is_some_and(|stamp| self.reading.taken.contains(&stamp.file)) {
            return;
        }
        let name = self.reading.name(&target);
        if hops_left == 0 {
            return self
                .reading
                .pass_over(importer, format!("its import of {name} is more than {HOPS} imports deep"));
        }
        if self.reading.is_denied(&target) {
            return self
                .reading
                .pass_over(importer, format!("it imports {name}, which a deny rule forbids reading"));
        }
        let doubt = match self.reading.within(&target) {
            None => Some("is outside the workspace"),
            Some(inside) => is_private(inside).then_some("may hold secrets"),
        };
        if let Some(doubt) = doubt.filter(|_| owner == Owner::Project)
            && !self.reading.allows(importer, format!("send the model {name}, which {doubt}"))
        {
            self.push(importer, format!("[The import of {name} is left out, since that {doubt}.]"));
            return;
        }
        self.reading.take(&target);
        if stamp.is_some_and(|stamp| stamp.size > IMPORT_BYTES) {
            let warning = ignored(&target, format!("an import may have {} KiB", IMPORT_BYTES >> 10));
            if !self.reading.warnings.contains(&warning) {
                self.reading.warnings.push(warning);
            }
            return;
        }
        let Some(source) = self.reading.personal_file(&target) else { return };
        if self.push(&target, format!("The imported file {name}:\n\n{}", without_secrets(source.text.trim())))
        {
            self.reading.found_file(Kind::Import, &target);
            self.add_imports(&target, &source.text, owner, hops_left - 1);
        }
    }
}
