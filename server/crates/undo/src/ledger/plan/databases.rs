//! A SQLite database and the files beside it go back together, or not at all.
//!
//! SQLite plays a log into whatever database has the matching name, so a log of another time corrupts it.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;

use sidekeep_files::open;

use super::Planner;
use crate::Workspace;

const SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// How a write-ahead log begins, in either byte order, and how a rollback journal does. SQLite ignores any other.
const LOG_HEADERS: [[u8; 4]; 3] =
    [[0x37, 0x7f, 0x06, 0x82], [0x37, 0x7f, 0x06, 0x83], [0xd9, 0xd5, 0x05, 0xf9]];

fn database_of(name: &str) -> &str {
    let database = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
    database.filter(|database| !database.is_empty() && !database.ends_with('/')).unwrap_or(name)
}

/// The names that belong together if this is one of a database's. The database itself comes first.
fn family(name: &str) -> impl Iterator<Item = String> {
    let database = database_of(name);
    [""].into_iter().chain(SUFFIXES).map(move |suffix| format!("{database}{suffix}"))
}

fn is_a_log(path: &Path) -> bool {
    let mut header = [0; 4];
    open::regular(path).is_ok_and(|(mut file, _)| file.read_exact(&mut header).is_ok())
        && LOG_HEADERS.contains(&header)
}

impl Planner<'_> {
    pub(super) fn drop_parts_of_databases(&mut self) {
        self.drop_where(|planner, name, change| {
            let is_a_file = change.now.content.is_file() || change.wanted.content.is_file();
            if !is_a_file || change.now.content == change.wanted.content || change.obstacle.is_some() {
                return None;
            }
            let mut staying = family(name).filter(|other| !planner.changes.contains_key(other.as_str()));
            staying.find_map(|other| {
                let why = planner.why_out_of_step(&other)?;
                Some(format!("it goes back only together with {other}, {why}"))
            })
        });
    }

    /// The names that a choice of these must take in too.
    pub(super) fn companions_of(&self, is_chosen: impl Fn(&str) -> bool) -> BTreeSet<String> {
        let beside = self.ledger.files.keys().filter(|name| database_of(name).len() < name.len());
        beside.filter(|name| family(name).any(|it| is_chosen(&it))).flat_map(|name| family(name)).collect()
    }

    /// Why a name that the revert leaves would not fit the rest of its family, once that has gone back.
    fn why_out_of_step(&self, name: &str) -> Option<&'static str> {
        if self.conflicts.contains_key(name) || self.uncertain.contains(name) {
            return Some("which stays");
        }
        let path = self.workspace.path(name);
        if !path.is_file() {
            return None;
        }
        if self.workspace.check_not_held(&path).is_err() {
            return Some("which a program has open for writing. Stop that, and revert again");
        }
        let is_database = database_of(name) == name;
        if !is_database && !is_a_log(&path) {
            return None;
        }
        let is_as_it_was = match self.steps(name).first() {
            Some(first) => Workspace::look(&path).is_ok_and(|now| now.content == first.before.content),
            None => is_database,
        };
        (!is_as_it_was).then_some("which has writes that are not the session's")
    }
}
