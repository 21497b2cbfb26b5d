//! Which sessions need a person, and the words for that.

use sidekeep_protocol::methods::{Inbox, InboxEntry, InboxKind, Project};
use sidekeep_protocol::transcript::Tone;
use sidekeep_protocol::{HaltKind, Sequence, SessionSummary, Status};

use crate::note::action;
use crate::words;

/// What is known of a root beside its summary.
pub struct Standing {
    /// The session's last event when a person last had it before their eyes.
    pub seen: Sequence,
    pub unreviewed_files: usize,
    /// The person has committed in git since the session last moved, and so has been through its changes.
    pub is_committed: bool,
}

/// Gives `None` if there is nothing to say of the session.
pub fn entry(session: &SessionSummary, standing: &Standing) -> Option<InboxEntry> {
    let (id, files) = (&session.session_id, standing.unreviewed_files);
    let unseen = session.halt.filter(|halt| halt.sequence > standing.seen);
    let (kind, label, tone) = match (session.status, unseen.map(|halt| halt.kind)) {
        (Status::Waiting, _) | (_, Some(HaltKind::Asked)) => {
            (InboxKind::Question, "Needs an answer", Tone::Warning)
        }
        (_, Some(HaltKind::Blocked)) => (InboxKind::Blocked, "A subsession is blocked", Tone::Warning),
        (Status::Running, _) => (InboxKind::Running, "Running", Tone::Plain),
        (_, Some(HaltKind::Failed)) => (InboxKind::Stopped, "Failed", Tone::Bad),
        (_, Some(HaltKind::Stopped)) => (InboxKind::Stopped, "Stopped", Tone::Warning),
        (_, Some(HaltKind::Finished)) => (InboxKind::Finished, "Finished", Tone::Good),
        (_, None) if files > 0 && !standing.is_committed => (InboxKind::Review, "To review", Tone::Plain),
        (_, None) => return None,
    };
    let to_review = (files > 0).then(|| format!("{} to review", words::count(files, "file")));
    let detail = match kind {
        InboxKind::Question | InboxKind::Running => session.detail.clone(),
        InboxKind::Stopped => Some(words::joined([session.detail.clone(), to_review])),
        InboxKind::Blocked | InboxKind::Finished => to_review,
        InboxKind::Review => Some(words::count(files, "file")),
    };
    let mut actions = vec![action("Open the session", &format!("/switch {id}"))];
    actions.extend((files > 0).then(|| action("Review its changes", &format!("/review {id}"))));
    Some(InboxEntry {
        session_id: id.clone(),
        kind,
        needs_you: kind < InboxKind::Running,
        title: words::title(&session.title),
        label: label.to_owned(),
        detail: detail.filter(|detail| !detail.is_empty()),
        recap: session.recap.clone(),
        tone,
        time: session.updated_at,
        unreviewed_files: files,
        sequence: session.halt.map(|halt| halt.sequence).unwrap_or_default(),
        actions,
    })
}

/// Entries of one kind keep their order.
pub fn list(project: Project, mut entries: Vec<InboxEntry>, running: usize) -> Inbox {
    entries.sort_by_key(|entry| entry.kind);
    let count = entries.iter().filter(|entry| entry.needs_you).count();
    let to_review = entries.iter().filter(|entry| entry.kind == InboxKind::Review).count();
    let parts = [
        (count, if count == 1 { "needs you" } else { "need you" }),
        (running, "running"),
        (to_review, "to review"),
    ];
    let summary =
        words::joined(parts.map(|(number, words)| (number > 0).then(|| format!("{number} {words}"))));
    let next =
        entries.first().filter(|entry| entry.kind != InboxKind::Review).map(|entry| entry.session_id.clone());
    Inbox { project, entries, count, running, summary, next }
}
