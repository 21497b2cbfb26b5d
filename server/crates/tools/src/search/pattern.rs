//! Glob patterns, read as in `.gitignore`: one with no slash matches a name at any depth.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use crate::limits;

pub struct PathPattern {
    /// A set knows quick ways for the usual shapes, where a single matcher always runs a regex.
    set: GlobSet,
    anchored: bool,
}

impl PathPattern {
    pub fn new(pattern: &str, anchored: bool) -> Result<Self, String> {
        check_size(pattern)?;
        let invalid = |error: globset::Error| format!("the glob is not valid: {}", error.kind());
        let glob = GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build();
        let set = GlobSet::builder().add(glob.map_err(invalid)?).build().map_err(invalid)?;
        Ok(Self { set, anchored })
    }

    pub fn matches(&self, path: &Path, below: &Path) -> bool {
        match self.anchored {
            true => path.strip_prefix(below).is_ok_and(|rest| self.set.is_match(rest)),
            false => path.file_name().is_some_and(|name| self.set.is_match(name)),
        }
    }
}

pub fn check_size(pattern: &str) -> Result<(), String> {
    if pattern.len() > limits::PATTERN {
        return Err(format!("the pattern is longer than {} bytes", limits::PATTERN));
    }
    Ok(())
}
