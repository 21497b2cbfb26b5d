//! A command's whole output, which `read` and `grep` take as the path `output:ID`.

use std::path::PathBuf;

use sidekeep_files::location::Location;
use sidekeep_protocol::facts::Place;

use crate::host::Host;

const PREFIX: &str = "output:";

pub struct KeptOutput {
    /// It has a name, but leads to no file.
    pub location: Location,
    pub text: String,
}

impl KeptOutput {
    /// Gives `None` for the path of a file. No permission is needed, since the session's own command printed the text.
    pub fn at(host: &dyn Host, path: &str) -> Result<Option<Self>, String> {
        let Some(id) = id_in(path) else { return Ok(None) };
        let text = host.kept_output(id).ok_or_else(|| format!("{path} is not kept, or no longer"))?;
        let location = Location {
            path: PathBuf::from(path),
            name: path.to_owned(),
            place: Place::Outside,
            covered: Vec::new(),
        };
        Ok(Some(Self { location, text }))
    }
}

pub fn id_in(path: &str) -> Option<&str> {
    let is_id = |id: &&str| id.strip_prefix('b').is_some_and(|number| number.parse::<u64>().is_ok());
    path.strip_prefix(PREFIX).filter(is_id)
}

/// Tells the model how to get at what a cut left out.
pub fn note_on_kept_output(id: &str) -> String {
    format!("To see what was left out, use read or grep with the path {PREFIX}{id}.")
}

/// Tells the model how to read on in a text of which it has had the first lines.
pub fn note_on_next_page(id: &str, shown: usize, all: usize) -> String {
    let next = shown + 1;
    format!(
        "These are {shown} of {all} lines. For more, use read with the path {PREFIX}{id} and offset {next}, or grep."
    )
}
