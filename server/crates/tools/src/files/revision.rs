//! Works out what a `write` or an `edit` makes of a file.

use std::path::Path;

use memchr::memmem;
use rustix::fs::Access;
use sidekeep_domain::{Edit, Intent, Write, digest};
use sidekeep_files::diff;
use sidekeep_files::location::Location;
use sidekeep_files::open::Version;
use sidekeep_files::text;
use sidekeep_files::unsaved::Unsaved;
use sidekeep_protocol::facts::FileChange;

use super::edit;
use crate::limits;

#[derive(Clone, Copy)]
pub enum Revision<'a> {
    Write(&'a Write),
    Edit(&'a Edit),
}

pub struct Revised {
    pub bytes: Vec<u8>,
    /// What the model should know of it, to follow the file's name.
    pub remark: String,
}

impl Revision<'_> {
    pub fn locate(self, root: &Path) -> Result<Location, String> {
        let (Self::Write(Write { path, .. }) | Self::Edit(Edit { path, .. })) = self;
        Location::find_for_change(root, path)
    }

    pub fn examine(self, root: &Path, unsaved: &Unsaved) -> Result<Intent, String> {
        let location = self.locate(root)?;
        let change = self.plan(&location, unsaved);
        Ok(Intent {
            access: location.write_access(),
            problem: change.as_ref().err().cloned(),
            change: change.ok(),
        })
    }

    fn plan(self, location: &Location, unsaved: &Unsaved) -> Result<FileChange, String> {
        let found = Version::load(location)?;
        if let Some(found) = &found {
            check_writable(location, found)?;
        }
        let unsaved = unsaved.get(&location.path).map(|file| file.text.as_bytes());
        let before = unsaved.or(found.as_ref().map(|found| found.bytes.as_slice()));
        let after = self.apply(location, before)?.bytes;
        Ok(FileChange {
            path: location.name.clone(),
            before: before.map(digest),
            after: digest(&after),
            diff: diff::unified(before.unwrap_or_default(), &after),
        })
    }

    /// `before` is `None` if there is no such file.
    pub fn apply(self, location: &Location, before: Option<&[u8]>) -> Result<Revised, String> {
        let revised = match (self, before) {
            (Self::Write(write), _) => rewritten(before.unwrap_or_default(), &write.content),
            (Self::Edit(_), None) => Err("it does not exist. Use write to create it".to_owned()),
            (Self::Edit(edit), Some(before)) => edited(before, edit),
        };
        let fits = |revised: Revised| match revised.bytes.len() > limits::FILE {
            true => Err(format!("it would be larger than {} MiB", limits::FILE >> 20)),
            false => Ok(revised),
        };
        revised.and_then(fits).map_err(|cause| format!("{} was not changed: {cause}", location.name))
    }
}

/// A rename needs no right to the file that it replaces, and root needs none at all. The mark is
/// someone's wish all the same.
pub fn check_writable(location: &Location, found: &Version) -> Result<(), String> {
    let name = &location.name;
    if found.metadata.permissions().readonly() {
        return Err(format!(
            "{name} is read-only, so it was not changed. If it should be, change its mode first"
        ));
    }
    rustix::fs::access(&location.path, Access::WRITE_OK)
        .map_err(|error| format!("cannot change {name}: {error}"))
}

fn edited(before: &[u8], call: &Edit) -> Result<Revised, String> {
    if let Some(kind) = text::other_than_text(before) {
        return Err(format!("it is {kind}"));
    }
    let (bytes, count) = edit::apply(before, call)?;
    Ok(Revised { bytes, remark: if count > 1 { format!(" in {count} places") } else { String::new() } })
}

/// `read` shows neither a BOM nor carriage returns, so content that lacks them does not mean to drop them.
fn rewritten(before: &[u8], content: &str) -> Result<Revised, String> {
    if text::other_than_text(before).is_some() || content.is_empty() {
        return Ok(Revised { bytes: content.into(), remark: String::new() });
    }
    if content.contains('\u{fffd}') && str::from_utf8(before).is_err() {
        return Err("it has bytes that are not UTF-8, which \u{fffd} would destroy. Use edit".to_owned());
    }
    let bom = before.starts_with(text::BOM) && !content.starts_with('\u{feff}');
    let mostly_crlf = memmem::find_iter(before, b"\r\n").count() * 2 > text::count_line_ends(before);
    let crlf = mostly_crlf && content.contains('\n') && !content.contains('\r');
    let mut bytes = if crlf { edit::with_crlf(content.as_bytes()) } else { content.into() };
    if bom {
        bytes.splice(..0, text::BOM.iter().copied());
    }
    let remark = match (bom, crlf) {
        (true, true) => ", keeping its BOM and CRLF line ends",
        (true, false) => ", keeping its BOM",
        (false, true) => ", keeping its CRLF line ends",
        (false, false) => "",
    };
    Ok(Revised { bytes, remark: remark.to_owned() })
}
