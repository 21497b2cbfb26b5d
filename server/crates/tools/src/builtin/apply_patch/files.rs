//! Gathers what the sections of a patch make of each file.

use super::hunks;
use super::parse::{Action, Section};
use crate::limits;
use crate::revision::{Revised, Revision};

/// All that a patch does to one file, in order.
pub struct PatchedFile {
    path: String,
    /// The actions begin from this other file, which the patch then deletes.
    moved_from: Option<String>,
    actions: Vec<Action>,
    new_text: String,
}

/// A moved file comes before the one that it is made from, so that a crash between the two loses nothing.
pub fn gather(sections: Vec<Section>) -> Result<Vec<PatchedFile>, String> {
    let mut files: Vec<PatchedFile> = Vec::new();
    for Section { path, action, move_to } in sections {
        let place = files.iter().position(|file| file.path == path).unwrap_or_else(|| {
            files.push(PatchedFile::new(path.clone()));
            files.len() - 1
        });
        files[place].add(action);
        if let Some(target) = move_to.filter(|target| *target != path) {
            if files.iter().any(|file| file.path == target) || files[place].moved_from.is_some() {
                return Err(format!(
                    "the move of {path} to {target} depends on another section. Send it by itself"
                ));
            }
            let deleted = PatchedFile { actions: vec![Action::Delete], ..PatchedFile::new(path.clone()) };
            let moved = std::mem::replace(&mut files[place], deleted);
            files.insert(place, PatchedFile { path: target, moved_from: Some(path), ..moved });
        }
        if files.len() > limits::PATCH_FILES {
            return Err(format!("a patch may change {} files", limits::PATCH_FILES));
        }
    }
    Ok(files)
}

impl PatchedFile {
    fn new(path: String) -> Self {
        Self { path, moved_from: None, actions: Vec::new(), new_text: String::new() }
    }

    fn add(&mut self, action: Action) {
        match &action {
            Action::Add(content) => self.new_text += content,
            Action::Update(hunks) => self.new_text += &hunks::added_text(hunks),
            Action::Delete => {}
        }
        self.actions.push(action);
    }
}

impl Revision for PatchedFile {
    fn path(&self) -> &str {
        &self.path
    }

    fn moved_from(&self) -> Option<&str> {
        self.moved_from.as_deref()
    }

    fn new_text(&self) -> &str {
        &self.new_text
    }

    fn revise(&self, before: Option<&[u8]>) -> Result<Revised, String> {
        let (mut content, mut has_forgiven) = (before.map(<[u8]>::to_vec), false);
        for action in &self.actions {
            content = match (action, content) {
                (Action::Add(text), None) => Some(text.clone().into_bytes()),
                (Action::Add(_), Some(_)) => {
                    return Err("it exists already. Use `*** Update File:`".to_owned());
                }
                (_, None) => return Err("it does not exist".to_owned()),
                (Action::Delete, Some(_)) => None,
                (Action::Update(hunks), Some(bytes)) if hunks.is_empty() => Some(bytes),
                (Action::Update(hunks), Some(bytes)) => {
                    let (bytes, forgave) = hunks::apply(&bytes, hunks)?;
                    has_forgiven |= forgave;
                    Some(bytes)
                }
            };
        }
        if before.is_none() && content.is_none() {
            return Err("the patch adds it and deletes it again".to_owned());
        }
        let origin = self.moved_from.iter().map(|source| format!(" from {source}"));
        let forgiven = has_forgiven.then(|| ", where the lines fit but for blanks or punctuation".to_owned());
        Ok(Revised { bytes: content, remark: origin.chain(forgiven).collect() })
    }

    fn verb(&self, existed: bool) -> &'static str {
        match self.actions.last() {
            Some(Action::Delete) => "Deleted",
            _ if existed => "Edited",
            _ => "Created",
        }
    }
}
