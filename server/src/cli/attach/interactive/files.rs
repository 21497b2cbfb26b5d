//! The workspace's files, for completing `@`.

use std::path::Path;

use sidekeep_files::ignoring;
use tokio::task::JoinHandle;

const MOST_PATHS: usize = 200_000;
/// The rank of a path that only has the typed letters in their order.
const SCATTERED: u8 = 2;

#[derive(Default)]
pub struct Files {
    /// Each path, and the same in lower case. That of a folder ends in a slash.
    paths: Vec<(String, String)>,
    listing: Option<JoinHandle<Vec<(String, String)>>>,
}

impl Files {
    /// Lists the files again on another thread. The old list serves meanwhile.
    pub fn refresh(&mut self, root: &Path) {
        let root = root.to_owned();
        self.listing.get_or_insert_with(|| tokio::task::spawn_blocking(move || list(&root)));
    }

    pub fn is_listing(&self) -> bool {
        self.listing.is_some()
    }

    /// Waits for the listing that is under way, if there is one. It is cancel-safe.
    pub async fn listed(&mut self) {
        if let Some(listing) = &mut self.listing {
            self.paths = listing.await.unwrap_or_default();
            self.listing = None;
        }
    }

    /// The best matches come first. Among equals, paths nearer to the root come first.
    pub fn matching(&self, typed: &str, limit: usize) -> Vec<&str> {
        let typed = typed.to_lowercase();
        let rank = |lower: &str| {
            let name = lower.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let mut letters = lower.chars();
            if name.starts_with(&typed) || lower.starts_with(&typed) {
                // A folder that has been typed whole is no way forward.
                (lower != typed || !typed.ends_with('/')).then_some(0)
            } else if lower.contains(&typed) {
                Some(1)
            } else {
                typed.chars().all(|wanted| letters.any(|letter| letter == wanted)).then_some(SCATTERED)
            }
        };
        let depth = |path: &str| path.trim_end_matches('/').matches('/').count();
        let mut found: Vec<_> = self
            .paths
            .iter()
            .filter_map(|(path, lower)| {
                Some((rank(lower)?, path.starts_with('.'), depth(path), path.as_str()))
            })
            .collect();
        // Nearly every long path has the letters of a short word somewhere.
        if found.iter().any(|(rank, ..)| *rank < SCATTERED) {
            found.retain(|(rank, ..)| *rank < SCATTERED);
        }
        if found.len() > limit {
            found.select_nth_unstable(limit);
            found.truncate(limit);
        }
        found.sort_unstable();
        found.into_iter().map(|(.., path)| path).collect()
    }
}

fn list(root: &Path) -> Vec<(String, String)> {
    let paths = ignoring::unignored(root).build().flatten().filter_map(|entry| {
        let path = entry.path().strip_prefix(root).ok()?.to_str().filter(|path| !path.is_empty())?;
        let slash = if entry.file_type()?.is_dir() { "/" } else { "" };
        Some((format!("{path}{slash}"), path.to_lowercase() + slash))
    });
    paths.take(MOST_PATHS).collect()
}
