//! Gathers from a session's state what the permission of one call depends on.

use sidekeep_permissions::Clearance;
use sidekeep_protocol::facts::{Permissions, Policy};

use crate::state::{PendingCall, Progress, Turn};

/// A session that has recorded no rules yet asks about every change and every command.
pub(crate) fn clearance_for(progress: &Progress, turn: &Turn, call: &PendingCall) -> Clearance {
    let cautious = || Permissions { edit: Policy::Ask, shell: Policy::Ask, ..Permissions::default() };
    Clearance {
        permissions: progress.rules.as_ref().map_or_else(cautious, |rules| rules.permissions.clone()),
        mode: progress.mode,
        on_approval: turn.on_approval,
        always: progress.grants.clone(),
        granted: progress.member.as_ref().map(|member| member.briefed.node.grant.clone()).unwrap_or_default(),
        approved: call.approved.as_ref().map(|asked| asked.access.clone()),
    }
}
