//! A picture that a person names, as an attachment.

use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path};

use serde_json::{Value, json};
use sidekeep_domain::Image;
use sidekeep_protocol::limits;

use crate::cli::failure::Failure;
use crate::cli::workspace::Workspace;

/// The file is read now, so that a wrong path is refused before a session is made or a prompt is typed.
pub fn attachment(workspace: &Workspace, file: &Path) -> Result<Value, Failure> {
    let content = read(file).map_err(|error| format!("cannot be read: {error}"));
    let image = content.and_then(|content| Image::new(&content));
    let image = image.map_err(|problem| Failure::usage(format!("{} {problem}", file.display())))?;
    let name = workspace.paths(&[path::absolute(file)?])?.and_then(|mut names| names.pop());
    Ok(json!({ "kind": "image", "path": name, "data": image.base64() }))
}

fn read(file: &Path) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut content = Vec::new();
    File::open(file)?.take(limits::FRAME as u64).read_to_end(&mut content)?;
    Ok(content)
}
