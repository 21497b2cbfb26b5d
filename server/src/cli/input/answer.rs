//! Reads a line as the answer to an approval.

use sidekeep_protocol::facts::{Access, Decision};
use sidekeep_protocol::methods::Approve;
use sidekeep_protocol::{Approval, SessionId};

use crate::show::{Line, style, words};

#[derive(Debug, PartialEq)]
pub struct Verdict {
    decision: Decision,
    reason: Option<String>,
}

impl Verdict {
    /// Only a bare word allows: "yes, but not that file" is no consent to the command as it stands.
    pub fn read(line: &str) -> Option<Self> {
        let line = line.trim();
        let (word, rest) = line.split_at(line.find([' ', ',', ':', '\n']).unwrap_or(line.len()));
        let (decision, reason) = match (word.to_ascii_lowercase().as_str(), rest) {
            ("y" | "yes", "") => (Decision::Once, ""),
            ("a" | "always", "") => (Decision::Always, ""),
            // As in "no need for that".
            ("no", rest) if rest.starts_with(' ') => (Decision::Deny, line),
            ("n" | "no", rest) => (Decision::Deny, rest.trim_start_matches([',', ':']).trim()),
            _ => return None,
        };
        Some(Self { decision, reason: Some(reason.to_owned()).filter(|reason| !reason.is_empty()) })
    }

    pub fn on(self, session: &SessionId, approval: &Approval) -> Approve {
        let (session_id, approval_id) = (session.clone(), approval.approval_id.clone());
        Approve { session_id, approval_id, decision: self.decision, reason: self.reason }
    }
}

/// It counts a command's lines, since the first of many may have scrolled away.
pub fn choices(approval: &Approval) -> Line {
    let lines = match &approval.access {
        Access::Command { command, .. } => command.lines().count(),
        _ => 1,
    };
    let ask =
        if lines > 1 { format!("Allow all {}?", words::count(lines, "line")) } else { "Allow?".to_owned() };
    let always = if approval.rule.is_some() { " always · " } else { " always in this session · " };
    let choices = [("y", " yes · "), ("a", always), ("n", " no, or "), ("n REASON", "")];
    let line = Line::of(style::WARNING.bold(), ask + " ");
    choices.iter().fold(line, |line, (key, meaning)| line.and(style::BOLD, key).and(style::DIM, meaning))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_word_allows_and_a_refusal_keeps_its_reason() {
        let read = |line| Verdict::read(line).map(|verdict| (verdict.decision, verdict.reason));
        assert_eq!(read(" Y\r\n"), Some((Decision::Once, None)));
        assert_eq!(read("always"), Some((Decision::Always, None)));
        assert_eq!(read("n"), Some((Decision::Deny, None)));
        assert_eq!(read("no, use make"), Some((Decision::Deny, Some("use make".into()))));
        assert_eq!(read("no need"), Some((Decision::Deny, Some("no need".into()))));
        for line in ["", "yes but keep the log", "a test is missing", "y\nmore", "now"] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
