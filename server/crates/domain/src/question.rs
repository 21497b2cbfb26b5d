//! Words an approval, or what a call asks, as a question that any client can draw.

use sidekeep_protocol::facts::{Access, ApprovalRequested, Caution, Decision, QuestionAsked};
use sidekeep_protocol::transcript::{Block, BlockKind, Tone};
use sidekeep_protocol::{Question, QuestionId, QuestionKind, QuestionOption, TextAnswer};

pub fn permission_question(asked: &ApprovalRequested, cautions: Vec<Caution>) -> Question {
    let (title, mut body) = match &asked.access {
        Access::Command { command, .. } => {
            ("Run this command".to_owned(), vec![Block::new(BlockKind::Command, command)])
        }
        Access::Mcp { server, tool, arguments } => (
            format!("Call the MCP tool {server}/{tool}"),
            vec![Block::new(BlockKind::Json, format!("{arguments:#}"))],
        ),
        Access::Read { path, .. } => (format!("Read {path}"), Vec::new()),
        Access::Write { path, .. } => (format!("Change {path}"), Vec::new()),
        // The summary says all of any other kind of access.
        _ => (asked.summary.clone(), Vec::new()),
    };
    body.extend(
        asked
            .needed_by
            .iter()
            .map(|needed_by| Block::new(BlockKind::Text, format!("For: {}", needed_by.text))),
    );
    if let (Some(diff), Access::Write { path, .. }) = (&asked.diff, &asked.access) {
        let is_new = asked.before.is_none();
        body.push(Block { path: Some(path.clone()), is_new, ..Block::new(BlockKind::Diff, diff) });
    }
    Question {
        question_id: QuestionId(asked.approval_id.0.clone()),
        kind: QuestionKind::Permission,
        title: format!("{title}?"),
        cautions,
        body,
        options: Decision::ALL.into_iter().filter_map(|decision| option(decision, asked)).collect(),
        text: is_about_a_call(asked).then(|| TextAnswer {
            label: "Deny, and say what to do instead".to_owned(),
            option: Some(Decision::Deny.name().to_owned()),
        }),
        expires_at: None,
    }
}

pub fn call_question(QuestionAsked { question_id, inquiry, expires_at, .. }: &QuestionAsked) -> Question {
    let (kind, label) = match inquiry.options.is_empty() {
        true => (QuestionKind::Text, "Answer"),
        false => (QuestionKind::Choice, "Answer in your own words"),
    };
    Question {
        question_id: question_id.clone(),
        kind,
        title: inquiry.title.clone(),
        cautions: Vec::new(),
        body: inquiry.detail.iter().map(|detail| Block::new(BlockKind::Text, detail)).collect(),
        options: inquiry.options.clone(),
        text: inquiry.accepts_text().then(|| TextAnswer { label: label.to_owned(), option: None }),
        expires_at: *expires_at,
    }
}

/// A question about the turn as a whole comes only once, so it has no `always`.
fn option(decision: Decision, asked: &ApprovalRequested) -> Option<QuestionOption> {
    let (label, description, tone) = match (decision, is_about_a_call(asked)) {
        (Decision::Once, true) => ("Allow", None, Tone::Good),
        (Decision::Once, false) => ("Go on", None, Tone::Good),
        (Decision::Session, _) if matches!(asked.access, Access::Host { .. } | Access::Credential { .. }) => {
            ("For this session", Some("Allows it for the rest of the session".to_owned()), Tone::Good)
        }
        (Decision::Session, _) => return None,
        (Decision::Always, true) if asked.rules.is_empty() => {
            ("Always", Some("Allows exactly this for the rest of the session".to_owned()), Tone::Good)
        }
        (Decision::Always, true) => {
            ("Always", Some(format!("Saves, for this workspace: {}", asked.rules.join(", "))), Tone::Good)
        }
        (Decision::Always, false) => return None,
        (Decision::Edits, true) if asked.access.is_plain_edit() => {
            ("Allow all edits in this session", None, Tone::Good)
        }
        (Decision::Edits, _) => return None,
        (Decision::Deny, true) => ("Deny", None, Tone::Warning),
        (Decision::Deny, false) => ("Stop the turn", None, Tone::Warning),
    };
    Some(QuestionOption { id: decision.name().to_owned(), label: label.to_owned(), description, tone })
}

fn is_about_a_call(asked: &ApprovalRequested) -> bool {
    asked.call_id.is_some() || asked.needed_by.is_some()
}
