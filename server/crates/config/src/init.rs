//! A first `config.toml`.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;

const TEMPLATE: &str = include_str!("template.toml");

/// Writes a config in which every setting is a comment. Gives false if the file exists, and leaves it alone.
pub fn init(path: &Path) -> io::Result<bool> {
    create(path)
        .map_err(|error| io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display())))
}

fn create(path: &Path) -> io::Result<bool> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        file => file?,
    };
    // Half a file would pass for the user's own the next time.
    file.write_all(TEMPLATE.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))?;
    Ok(true)
}
