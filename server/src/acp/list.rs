//! `session/list`, which starts no service and resumes no turn.

use std::cmp::Reverse;
use std::path::PathBuf;

use sidekeep_host::{Folders, Store};
use sidekeep_protocol::methods::Sessions;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, SessionSummary};

use super::folder::{CLIENT_NAME, check_absolute};
use super::schema::{ListSessionsRequest, ListSessionsResponse, SessionInfo};
use crate::client::{Client, Mode, Target};

const PAGE: usize = 100;

/// The session that was active last comes first. A cursor is the place of its page's last session.
type Place = (Reverse<i64>, String);
type IsOpen<'a> = &'a dyn Fn(&SessionId) -> bool;

/// An archived session is listed while it is open here, as a new one is before its first prompt.
pub async fn sessions(
    folders: &Folders,
    request: ListSessionsRequest,
    is_open: IsOpen<'_>,
) -> Result<ListSessionsResponse, Refusal> {
    let after = request.cursor.as_deref().map(parse_cursor).transpose()?;
    let mut found = Vec::new();
    if let Some(cwd) = request.cwd {
        check_absolute(&cwd)?;
        found = sessions_in(folders, cwd, is_open).await?;
    } else {
        let stores = Store::all(folders)
            .map_err(|error| Refusal::new(ErrorCode::JournalUnreadable, error.to_string()))?;
        // One workspace that cannot be read does not hide the others.
        for workspace in stores.iter().filter_map(Store::workspace).filter(|folder| folder.is_dir()) {
            found.extend(sessions_in(folders, workspace, is_open).await.unwrap_or_default());
        }
    }
    found.retain(|(place, _)| Some(place) > after.as_ref());
    found.sort_by(|(one, _), (other, _)| one.cmp(other));
    let last = found.get(PAGE - 1).filter(|_| found.len() > PAGE);
    let cursor = last.map(|((Reverse(time), id), _)| format!("{time}:{id}"));
    let page = found.into_iter().take(PAGE).map(|(_, session)| session).collect();
    Ok(ListSessionsResponse::new(page).next_cursor(cursor))
}

async fn sessions_in(
    folders: &Folders,
    cwd: PathBuf,
    is_open: IsOpen<'_>,
) -> Result<Vec<(Place, SessionInfo)>, Refusal> {
    let mut client = Client::new(Target::named(folders.clone(), cwd.clone()), CLIENT_NAME, Mode::Read);
    let list = client.call(&Sessions { include_archived: Some(true), include_subsessions: None }).await?;
    let describe = |SessionSummary { session_id, title, updated_at, .. }| {
        let time = jiff::Timestamp::from_millisecond(updated_at.0).ok().map(|time| time.to_string());
        let title = Some(title).filter(|title| !title.is_empty());
        let session = SessionInfo::new(session_id.0.clone(), &cwd).title(title).updated_at(time);
        ((Reverse(updated_at.0), session_id.0), session)
    };
    let shown = list.sessions.into_iter().filter(|session| !session.archived || is_open(&session.session_id));
    Ok(shown.map(describe).collect())
}

fn parse_cursor(cursor: &str) -> Result<Place, Refusal> {
    let place =
        cursor.split_once(':').and_then(|(time, id)| Some((Reverse(time.parse().ok()?), id.to_owned())));
    place.ok_or_else(|| {
        Refusal::new(ErrorCode::InvalidParams, "cursor must be a page's nextCursor").with("field", "cursor")
    })
}
