//! `sidekeep trust`.

use clap::Args;
use sidekeep_protocol::methods::TrustStatus;

use super::failure::{Exit, Failure};
use super::workspace::Workspace;
use crate::cli::output;

#[derive(Args)]
pub struct Options {
    /// Take the trust back
    #[arg(long)]
    revoke: bool,
    /// Only show what trust would allow
    #[arg(long, conflicts_with = "revoke")]
    dry_run: bool,
}

pub fn trust(workspace: &Workspace, Options { revoke, dry_run }: Options) -> Result<Exit, Failure> {
    let target = &workspace.target;
    let root = target.workspace.display();
    if revoke {
        target.consent().revoke_trust()?;
        output::line(format!("{root} is not trusted"))?;
        return Ok(Exit::Done);
    }
    let review = target.loader().review(&target.workspace)?;
    let state = review.state();
    output::line(match state.status {
        TrustStatus::NotNeeded => {
            format!("There is nothing to trust: no file in {root} asks for anything that needs it")
        }
        TrustStatus::Given if dry_run => format!("{root} is trusted with all of this:"),
        TrustStatus::NotGiven | TrustStatus::Outdated if dry_run => format!("If you trusted {root}:"),
        TrustStatus::Given | TrustStatus::NotGiven | TrustStatus::Outdated => {
            review.give()?;
            format!("Trusted {root} with what it asks for, until that changes:")
        }
    })?;
    for line in state.allows.iter().flat_map(|allowance| allowance.lines()) {
        output::line(format!("  {line}"))?;
    }
    Ok(Exit::Done)
}
