//! `sidekeep init`.

use sidekeep_host::Folders;

use super::failure::{Exit, Failure};
use crate::cli::output;

pub fn init() -> Result<Exit, Failure> {
    let file = Folders::from_environment()?.config_file;
    let written = sidekeep_config::init(&file)?;
    let file = file.display();
    output::line(if written {
        format!("Wrote {file}")
    } else {
        format!("{file} exists, and was left as it is")
    })?;
    Ok(Exit::Done)
}
