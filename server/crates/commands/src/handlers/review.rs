//! Keeping and rejecting the agent's changes.

use sidekeep_protocol::methods::{
    CommandResult, Front, FrontAction, GetReview, Keep, Reject, ReviewFile, ReviewPage,
};
use sidekeep_protocol::transcript::{Item, Tone, Topic};
use sidekeep_view::words;

use super::sessions::find;
use crate::invocation::{Invocation, Outcome};
use crate::reply;
use crate::run::Caller;

/// A longer text would bury the conversation.
const PRINTED_BYTES: usize = 64 << 10;

pub async fn review(call: &mut Invocation) -> Outcome {
    let session_id = match call.given() {
        Some(name) => find(call, &name).await?.session_id,
        None => call.session()?,
    };
    let page = call.call(&GetReview::all(session_id.clone())).await?;
    if page.files.is_empty() {
        return Ok(reply::note(Topic::Change, "Nothing to review."));
    }
    if call.front == Some(Front::Acp) {
        return Ok(reply::action(FrontAction::ShowText {
            name: "review.diff".to_owned(),
            text: as_text(&page),
        }));
    }
    call.shown = Some(session_id.clone());
    Ok(reply::action(FrontAction::ShowReview { session_id }))
}

fn as_text(page: &ReviewPage) -> String {
    let file = |file: &ReviewFile| {
        let hunks: String = file.hunks.iter().map(|hunk| hunk.diff.as_str()).collect();
        format!("\n{}\n{hunks}", words::joined([Some(file.path.clone()), file.note.clone()]))
    };
    let files: String = page.files.iter().map(file).collect();
    let shown = &files[..files.floor_char_boundary(PRINTED_BYTES)];
    let rest =
        if shown.len() < files.len() || page.has_more { "\n`sidekeep review` shows the rest.\n" } else { "" };
    format!("{}. Use /keep [PATH] or /reject all|PATH.\n{shown}{rest}", page.summary)
}

pub async fn keep(call: &mut Invocation) -> Outcome {
    let (session_id, path) = (call.session()?, chosen_path(call));
    let query =
        GetReview { paths: path.clone().map(|path| vec![path]), ..GetReview::all(session_id.clone()) };
    let page = call.call(&query).await?;
    if page.total_files == 0 && path.is_none() {
        return Ok(reply::note(Topic::Change, "Nothing to review."));
    }
    call.call(&Keep { session_id, path, hunk: None }).await?;
    Ok(reply::note(Topic::Change, format!("Kept {}.", page.summary)))
}

/// The transcript shows what was rejected, so this tells only of what was left.
pub async fn reject(call: &mut Invocation) -> Outcome {
    let done =
        call.call(&Reject { session_id: call.session()?, path: chosen_path(call), hunk: None }).await?;
    let left = done.warnings;
    Ok(match (left.is_empty(), done.undo_sequence) {
        (true, Some(_)) => CommandResult::default(),
        (true, None) => reply::note(Topic::Change, "Nothing to review."),
        (false, _) => {
            let note = reply::item(Topic::Revert, "Not everything was rejected:");
            reply::items(vec![Item { tone: Tone::Warning, body: reply::text(left), ..note }])
        }
    })
}

/// A file that is called `all` is named `./all`.
fn chosen_path(call: &Invocation) -> Option<String> {
    call.given().filter(|path| path != "all")
}
