//! Says what a person should know about a call before it is made.

use sidekeep_domain::is_likely_secret;
use sidekeep_protocol::facts::{Access, Caution, CautionKind, Confinement, Place};

use crate::command::Command;

/// Returns the cautions that the access deserves, the gravest first. They do not depend on any rule or answer.
pub fn cautions(access: &Access) -> Vec<Caution> {
    let mut cautions = Vec::new();
    let mut add_if = |applies: bool, kind: CautionKind, text: &str| {
        if applies {
            cautions.push(Caution { kind, text: text.to_owned() });
        }
    };
    match access {
        Access::Read { path, place } | Access::Write { path, place } => {
            add_if(is_likely_secret(path), CautionKind::Secret, "The file may hold secrets.");
            add_if(
                *place == Place::Protected,
                CautionKind::Protected,
                "The file is git's or Sidekeep's own.",
            );
            add_if(*place == Place::Outside, CautionKind::Outside, "The file is outside the workspace.");
        }
        Access::Command { command, confinement } => {
            let command = Command::new(command, *confinement);
            let is_unsandboxed = *confinement == Confinement::Unsandboxed;
            add_if(
                command.may_defeat_undo(),
                CautionKind::Destructive,
                "It may destroy what undo cannot restore.",
            );
            add_if(
                command.may_open_a_secret(),
                CautionKind::Secret,
                "It names a file that may hold secrets.",
            );
            add_if(is_unsandboxed, CautionKind::Unsandboxed, "It runs outside the sandbox.");
            add_if(*confinement == Confinement::Networked, CautionKind::Network, "It can use the network.");
        }
        Access::Host { host } => add_if(
            host.is_private(),
            CautionKind::Network,
            "A private server may trust whatever comes from this machine.",
        ),
        Access::Unkept { .. } => {
            add_if(true, CautionKind::Destructive, "Undo will not be able to bring it back.")
        }
        _ => {}
    }
    cautions
}
