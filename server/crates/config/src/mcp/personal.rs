//! `~/.claude.json`. Claude Code keeps its history there too, so it can have many megabytes, and is parsed only once
//! for each change.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use sidekeep_host::Stamp;

use super::files::parse;
use crate::reading::Reading;

const BYTES: u64 = 64 << 20;

/// All else in the file is skipped as it is read.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Personal {
    pub mcp_servers: Value,
    pub disabled_mcp_servers: Value,
    pub disabled_mcpjson_servers: Value,
    pub projects: BTreeMap<PathBuf, Option<Personal>>,
}

#[derive(Default)]
pub(crate) struct PersonalFile(RefCell<Option<Parsed>>);

struct Parsed {
    stamp: Stamp,
    /// A file that had only just changed may have changed again under this stamp, so it is read once more when it settles.
    was_settled: bool,
    content: Result<Arc<Personal>, String>,
}

impl PersonalFile {
    pub(super) fn read(&self, file: &Path, reading: &mut Reading) -> Arc<Personal> {
        let Some(stamp) = reading.watch(file).filter(|_| file.is_file()) else { return Arc::default() };
        let is_settled = stamp.is_settled();
        let mut last = self.0.borrow_mut();
        last.take_if(|last| last.stamp != stamp || last.was_settled != is_settled);
        let parsed =
            last.get_or_insert_with(|| Parsed { stamp, was_settled: is_settled, content: read(file) });
        parsed.content.clone().inspect_err(|problem| reading.warn(file, problem)).unwrap_or_default()
    }
}

fn read(file: &Path) -> Result<Arc<Personal>, String> {
    let mut bytes = Vec::new();
    let size = std::fs::File::open(file).and_then(|opened| opened.take(BYTES + 1).read_to_end(&mut bytes));
    if size.map_err(|error| format!("it cannot be read: {error}"))? as u64 > BYTES {
        return Err(format!("it is larger than {} MiB", BYTES >> 20));
    }
    // A program writes it, so the quicker, strict parser nearly always does.
    let personal: Option<Personal> = serde_json::from_slice(&bytes)
        .or_else(|_| parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')))?;
    Ok(Arc::new(personal.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reading::Granted;

    #[test]
    fn the_file_is_parsed_again_only_when_it_has_changed() {
        let home = tempfile::tempdir().unwrap();
        let (file, personal) = (home.path().join(".claude.json"), PersonalFile::default());
        let read = || personal.read(&file, &mut Reading::new(&file, None, home.path(), Granted::Everything));
        std::fs::write(&file, r#"{"mcpServers": 1}"#).unwrap();
        // It may settle between any two readings, but only once.
        let readings = [read(), read(), read()];
        assert!(readings.windows(2).any(|pair| Arc::ptr_eq(&pair[0], &pair[1])));
        std::fs::write(&file, r#"{"mcpServers": 22}"#).unwrap();
        assert_eq!(read().mcp_servers, 22);
    }
}
