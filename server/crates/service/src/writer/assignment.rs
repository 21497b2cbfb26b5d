//! Gathers what a worker must know of a session.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use sidekeep_domain::{Environment, PathGlob};
use sidekeep_engine::Session;
use sidekeep_protocol::Timestamp;
use sidekeep_undo::OpenTurn;
use tokio_util::sync::CancellationToken;

use super::context::Context;
use super::sessions::Sessions;
use crate::executor::{Assignment, CommandContext, Ticket};

/// This lets a living service end an overdue turn before its runner ends the command.
const DEADLINE_SLACK: Duration = Duration::from_millis(250);

/// The ticket's session must be loaded.
pub fn assignment(
    ticket: Ticket,
    environment: Arc<Environment>,
    stop: CancellationToken,
    sessions: &Sessions,
    context: &Context,
) -> Assignment {
    let session = sessions[&ticket.session].session();
    Assignment {
        ticket,
        #[cfg(test)]
        turn: session.open_turn().cloned(),
        root: context.root.clone(),
        config: context.config().clone(),
        environment,
        commands: command_context(session, sessions, context),
        stop,
    }
}

fn command_context(session: &Session, sessions: &Sessions, context: &Context) -> CommandContext {
    let prefixes = |glob: &String| PathGlob::new(glob).map(|glob| glob.prefixes()).unwrap_or_default();
    let root = sessions.session(session.root());
    let root_deadline = root.and_then(Session::turn_deadline);
    let deadline = session.turn_deadline().into_iter().chain(root_deadline).min();
    CommandContext {
        scratch: context.scratch(session.id()),
        loopbacks: context.loopbacks.clone(),
        scope: session.briefed().map(|briefed| briefed.node.brief.scope.iter().flat_map(prefixes).collect()),
        deadline: deadline
            .and_then(|at| SystemTime::UNIX_EPOCH.checked_add(at.since(Timestamp(0)) + DEADLINE_SLACK)),
        in_background: session.background().len(),
        recordings: context.recordings(session.id()),
        roots_turn: root
            .and_then(Session::open_turn)
            .map(|id| OpenTurn { root: session.root().clone(), id: id.clone() }),
    }
}
