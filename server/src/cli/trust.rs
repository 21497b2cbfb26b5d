//! `sidekeep trust`.

use clap::Args;
use sidekeep_config::Consent;

use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;

#[derive(Args)]
pub struct Options {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
}

pub fn trust(workspace: &Workspace, Options { revoke }: Options) -> Result<Exit, Failure> {
    let consent = Consent::of(&workspace.target.folders.config_file, &workspace.target.workspace);
    let file = consent.settings.display();
    if revoke {
        consent.revoke_trust()?;
        output::line(format!("{file} is not trusted"))?;
    } else if let Some(text) = consent.give_trust(sidekeep_tools::catalog())? {
        output::line(format!("Trusted {file}, until it changes. It says:"))?;
        text.trim().lines().try_for_each(|line| output::line(format!("  {line}")).map(drop))?;
    } else {
        output::line(format!("There is nothing to trust: {file} does not exist"))?;
    }
    Ok(Exit::Done)
}
