//! Keeps undo whole for the turns that the first release left open.

use std::error::Error;

use sidekeep_engine::Chore;
use sidekeep_protocol::SessionId;
use tracing::warn;

use super::context::Context;
use super::sessions::Sessions;

/// Records what the commands of each such turn have changed so far. It must come before any turn goes on.
pub(super) fn record_inherited_changes(sessions: &mut Sessions, context: &Context) {
    for id in sessions.ids_where(|loaded| loaded.session().open_turn().is_some()) {
        if let Err(error) = record(&id, sessions, context) {
            warn!(session = %id, %error, "cannot find what its commands changed before the upgrade");
        }
    }
}

fn record(id: &SessionId, sessions: &mut Sessions, context: &Context) -> Result<(), Box<dyn Error>> {
    let (versions, session) = (&context.reader.versions, sessions[id].session());
    let (Some(turn), running_call) = (session.open_turn(), session.started_call()) else { return Ok(()) };
    if let Some(changed) = versions.survey_inherited(id, turn, session.sequence(), &context.root)? {
        sessions.record(id, Chore::Surveyed(changed), None).map_err(|refusal| refusal.message)?;
        versions.retire_inherited(id, running_call)?;
    }
    Ok(())
}
