//! A TOML file of the person's, which is written back as they saved it.

use std::path::PathBuf;

use toml_edit::{DocumentMut, Item, Table, TableLike};

use crate::cli::failure::Failure;
use crate::cli::setup::plan::{self, Plan};

const BOM: &str = "\u{feff}";
/// Holds the place of a file's last comments, which would otherwise move below the tables that are added.
const END: &str = "[sidekeep-end-of-file]\n";

#[derive(Clone)]
pub struct Settings {
    pub document: DocumentMut,
    file: PathBuf,
    saved: Option<String>,
    /// The document before any change.
    read: String,
}

impl Settings {
    pub fn read(file: PathBuf) -> Result<Self, Failure> {
        let saved = plan::read(&file)?;
        let mut text = saved.as_deref().unwrap_or_default().trim_start_matches(BOM).replace("\r\n", "\n");
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        let parse = |text: &str| {
            let advice = "Mend it, and run this again. Nothing was changed.";
            text.parse::<DocumentMut>()
                .map_err(|error| Failure::usage(format!("{}: {error}{advice}", file.display())))
        };
        parse(&text)?;
        let document = parse(&(text + END))?;
        Ok(Self { read: document.to_string(), document, file, saved })
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The table is made if need be. It may be spelled as a section, inline or with dots.
    pub fn table(&mut self, path: &[&str]) -> Result<&mut dyn TableLike, Failure> {
        let misfit = self.misfit(&path.join("."), "a table");
        let mut table: Option<&mut dyn TableLike> = Some(self.document.as_table_mut());
        for key in path {
            table = table.and_then(|parent| {
                if !parent.contains_key(key) {
                    let mut new = Table::new();
                    new.set_implicit(true);
                    parent.insert(key, Item::Table(new));
                }
                parent.get_mut(key)?.as_table_like_mut()
            });
        }
        table.ok_or(misfit)
    }

    pub fn misfit(&self, what: &str, expected: &str) -> Failure {
        Failure::usage(format!("{}: {what} should be {expected}. Nothing was changed.", self.file.display()))
    }

    pub fn save(self, plan: &mut Plan) {
        if self.document.to_string() != self.read {
            let text = self.text();
            plan.edit(self.file, self.saved, text);
        }
    }

    /// What the file would hold.
    pub fn text(&self) -> String {
        let (saved, text) =
            (self.saved.as_deref().unwrap_or_default(), self.document.to_string().replace(END, ""));
        let text = if saved.is_empty() { text.trim_start() } else { &text };
        let text = if saved.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() };
        if saved.starts_with(BOM) { format!("{BOM}{text}") } else { text }
    }
}

/// Parses one of our own files.
pub fn ours(text: &str) -> Result<DocumentMut, Failure> {
    text.parse().map_err(|error| Failure::failed(format!("this build's Helix settings are broken: {error}")))
}

pub fn entries(item: &Item) -> impl Iterator<Item = (&str, &Item)> {
    item.as_table_like().into_iter().flat_map(TableLike::iter)
}
