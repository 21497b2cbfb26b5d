//! `sidekeep layer`.

use std::io::ErrorKind;
use std::path::Path;

use bytesize::ByteSize;
use clap::{Args, Subcommand};
use sidekeep_sandbox::{Layer, Part};

use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Delete the caches in it. Your real home folder is not touched
    Clear {
        /// Delete the files that are no cache too
        #[arg(long)]
        all: bool,
    },
}

pub fn layer(workspace: &Workspace, Options { action }: Options) -> Result<Exit, Failure> {
    let home = sidekeep_host::resolved(&std::env::home_dir().unwrap_or_default());
    let layer = workspace.store()?.map(|store| Layer::of(&store));
    let parts = layer.iter().flat_map(|layer| layer.parts(&home));
    // An empty cache is only the place on which a real one is mounted.
    let parts = parts.map(|part| (part.bytes(), part)).filter(|(bytes, part)| *bytes > 0 || !part.is_cache);
    let mut parts: Vec<_> = parts.collect();
    if let (Some(Action::Clear { all }), Some(layer)) = (action, &layer) {
        let cleared: Vec<_> = layer.parts(&home).into_iter().filter(|part| all || part.is_cache).collect();
        layer.clear(&cleared).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => {
                Failure::failed("a command runs in this workspace; stop it, or try again later")
            }
            _ => Failure::failed(format!("cannot clear the layer: {error}")),
        })?;
        let bytes = parts.extract_if(.., |(_, part)| all || part.is_cache).map(|(bytes, _)| bytes).sum();
        output::line(format!("Cleared {}.", ByteSize(bytes)))?;
        if !parts.is_empty() {
            output::line("These are no cache, so they stay unless you add --all:")?;
        }
    } else if parts.is_empty() {
        output::line("Commands in this workspace have written nothing under your home folder.")?;
    }
    parts.iter().try_for_each(|(bytes, part)| output::line(row(part, *bytes, &home)).map(drop))?;
    Ok(Exit::Done)
}

fn row(part: &Part, bytes: u64, home: &Path) -> String {
    let name =
        part.seen.strip_prefix(home).map_or_else(|_| part.seen.clone(), |rest| Path::new("~").join(rest));
    let kind = if part.is_cache { "a cache".to_owned() } else { format!("kept in {}", part.place.display()) };
    format!("{:>10}  {}  ({kind})", ByteSize(bytes).to_string(), name.display())
}
