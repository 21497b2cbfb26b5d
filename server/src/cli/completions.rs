//! `sidekeep completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use super::arguments::Arguments;
use super::failure::{Exit, Failure};
use crate::cli::output;

pub fn completions(shell: Shell) -> Result<Exit, Failure> {
    // The generator panics at a closed pipe, so it gets none.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "sidekeep", &mut script);
    output::write(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Done)
}
