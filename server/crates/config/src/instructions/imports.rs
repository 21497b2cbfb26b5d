//! Puts instructions together, with the files that they import as `@path`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Passage;
use crate::mentions::{bare, locate, mentions};
use crate::reading::{Owner, Reading, ignored, is_markdown, is_private};
use crate::survey::Kind;

/// How long a chain of imports may be.
const HOPS: usize = 4;
/// The most that all the files may hold together.
const BYTES: usize = 1 << 20;
/// The most mentions that are looked up in all the files together.
const LOOKUPS: usize = 10_000;

pub(super) struct Gathering<'r, 'a> {
    pub reading: &'r mut Reading<'a>,
    passages: Vec<Passage>,
    /// Each import that has been read. Rules share these, so that one is read and counted once.
    imported: BTreeMap<PathBuf, Option<Rc<Imported>>>,
    bytes: usize,
    lookups: usize,
    /// The person has been told that it is full, so no more imports are read.
    is_full: bool,
}

struct Imported {
    passage: Passage,
    mentions: Vec<String>,
}

impl<'r, 'a> Gathering<'r, 'a> {
    pub fn new(reading: &'r mut Reading<'a>) -> Self {
        Self {
            reading,
            passages: Vec::new(),
            imported: BTreeMap::new(),
            bytes: 0,
            lookups: 0,
            is_full: false,
        }
    }

    /// Gives what was added since the last call.
    pub fn take_passages(&mut self) -> Vec<Passage> {
        std::mem::take(&mut self.passages)
    }

    /// Adds a file's text, and then the files that it imports.
    pub fn add(&mut self, file: &Path, text: &str, owner: Owner) {
        if self.push(file, text.trim()) {
            self.add_imports(file, &mentions(text), owner, HOPS);
        }
    }

    fn push(&mut self, file: &Path, text: &str) -> bool {
        let fits = self.count(file, text);
        self.passages.extend((fits && !text.is_empty()).then(|| Passage::new(text)));
        fits
    }

    /// Says whether the text fits.
    fn count(&mut self, file: &Path, text: &str) -> bool {
        if self.bytes + text.len() > BYTES {
            let why = format!("it would take the instructions past {} KiB", BYTES >> 10);
            self.reading.warnings.push(ignored(file, why));
            self.is_full = true;
            return false;
        }
        self.bytes += text.len();
        true
    }

    fn add_imports(&mut self, file: &Path, mentions: &[String], owner: Owner, hops_left: usize) {
        if mentions.is_empty() {
            return;
        }
        // A link's author may have meant either folder.
        let real = file.canonicalize().unwrap_or_else(|_| file.to_owned());
        let folders: Vec<_> = [file, &real].into_iter().filter_map(Path::parent).collect();
        // The agent can write whatever lies in the workspace, also where that is the home folder.
        let owner = if self.reading.within(&real).is_some() { Owner::Project } else { owner };
        for mention in mentions {
            self.lookups += 1;
            if self.lookups > LOOKUPS {
                let why =
                    format!("its imports are left out, since the instructions mention over {LOOKUPS} files");
                return self.reading.pass_over(file, why);
            }
            match locate(self.reading, mention, &folders).and_then(|path| path.canonicalize().ok()) {
                Some(target) => self.import(file, target, owner, hops_left),
                // Most words after an @ are people or packages.
                None if is_markdown(Path::new(bare(mention))) => {
                    self.reading
                        .pass_over(file, format!("it imports {}, which does not exist", bare(mention)));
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
            self.push(importer, &format!("[The import of {name} is left out, since that {doubt}.]"));
            return;
        }
        self.reading.take(&target);
        if !self.imported.contains_key(&target) {
            let imported = self.read(&target, name);
            self.imported.insert(target.clone(), imported.map(Rc::new));
        }
        if let Some(imported) = self.imported[&target].clone() {
            self.passages.push(imported.passage.clone());
            self.add_imports(&target, &imported.mentions, owner, hops_left - 1);
        }
    }

    fn read(&mut self, file: &Path, name: String) -> Option<Imported> {
        let source = self.reading.personal_file(file).filter(|source| self.count(file, &source.text))?;
        self.reading.found_file(Kind::Import, file);
        let passage = Passage { text: source.text.trim().into(), import: Some(name) };
        Some(Imported { passage, mentions: mentions(&source.text) })
    }
}
