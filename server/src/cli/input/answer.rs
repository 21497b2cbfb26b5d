//! Reads a line as the answer to a question.

use sidekeep_protocol::facts::Decision;
use sidekeep_protocol::methods::AnswerQuestion;
use sidekeep_protocol::{Question, QuestionKind, SessionId};

use crate::show::safe::reveal;
use crate::show::{Line, question, style, words};

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub option: Option<String>,
    pub text: Option<String>,
}

impl Answer {
    /// Gives `None` if the line is no answer to this question.
    pub fn read(line: &str, question: &Question) -> Option<Self> {
        let line = line.trim();
        match question.kind {
            _ if line.is_empty() => None,
            QuestionKind::Permission => read_permission(line, question),
            QuestionKind::Choice | QuestionKind::Text => read_choice(line, question),
        }
    }

    pub fn to(self, session: &SessionId, question: &Question) -> AnswerQuestion {
        let (session_id, question_id) = (session.clone(), question.question_id.clone());
        AnswerQuestion { session_id, question_id, option: self.option, text: self.text }
    }
}

/// Only a bare word allows: "yes, but not that file" is no consent to the command as it stands.
fn read_permission(line: &str, question: &Question) -> Option<Answer> {
    let (word, rest) = line.split_at(line.find([' ', ',', ':', '\n']).unwrap_or(line.len()));
    let (decision, reason) = match (word.to_ascii_lowercase().as_str(), rest) {
        ("y" | "yes", "") => (Decision::Once, ""),
        ("s" | "session", "") => (Decision::Session, ""),
        ("a" | "always", "") => (Decision::Always, ""),
        ("e" | "edits", "") => (Decision::Edits, ""),
        // In a line such as "no need for that", the first word is a part of the reason.
        ("no", rest) if rest.starts_with(' ') => (Decision::Deny, line),
        ("n" | "no", rest) => (Decision::Deny, rest.trim_start_matches([',', ':']).trim()),
        _ => return None,
    };
    let text = (!reason.is_empty() && question.text.is_some()).then(|| reason.to_owned());
    offers(question, decision).then(|| Answer { option: Some(decision.name().to_owned()), text })
}

/// A line that names no option is the person's own words.
fn read_choice(line: &str, question: &Question) -> Option<Answer> {
    match question.option_named(line) {
        Some(option) => Some(Answer { option: Some(option.id.clone()), text: None }),
        None => Some(Answer { option: question.text.as_ref()?.option.clone(), text: Some(line.to_owned()) }),
    }
}

fn offers(question: &Question, decision: Decision) -> bool {
    question.options.iter().any(|option| option.id == decision.name())
}

/// Says what can be typed. It counts a command's lines, since the first of many may have scrolled away.
pub fn choices(question: &Question) -> Line {
    let lead = |text: String| Line::of(style::WARNING.bold(), text);
    let own_words = question.text.as_ref().map(|text| reveal(&text.label));
    let Some(first) = question.options.first() else {
        return lead(format!("{}:", own_words.unwrap_or_default()));
    };
    if question.kind != QuestionKind::Permission {
        let own_words = own_words.map(|label| format!(" · or: {label}")).unwrap_or_default();
        let ask = match question.is_numbered() {
            true => format!("Choose 1 to {}", question.options.len()),
            false => "Type one of them".to_owned(),
        };
        return lead(ask).and(style::DIM, own_words);
    }
    let ask = match question::command(question).map(|command| command.lines().count()) {
        Some(lines @ 2..) => format!("{} all {}? ", first.label, words::count(lines, "line")),
        _ => format!("{}? ", first.label),
    };
    let keys = [
        (true, "", "y", " yes"),
        (offers(question, Decision::Session), " · ", "s", " session"),
        (offers(question, Decision::Always), " · ", "a", " always"),
        (offers(question, Decision::Edits), " · ", "e", " all edits in this session"),
        (true, " · ", "n", " no"),
        (own_words.is_some(), ", or ", "n REASON", ""),
    ];
    keys.into_iter().filter(|(is_offered, ..)| *is_offered).fold(
        lead(ask),
        |line, (_, joint, key, meaning)| {
            line.and(style::DIM, joint).and(style::BOLD, key).and(style::DIM, meaning)
        },
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Gives a reader of lines, which writes an answer as `option|text`.
    fn reader(kind: &str, options: &[&str], takes_text: bool) -> impl Fn(&str) -> Option<String> {
        let option = |id: &&str| json!({"id": id, "label": format!("The {id}"), "tone": "plain"});
        let question = json!({
            "questionId": "q", "kind": kind, "title": "Well?",
            "options": options.iter().map(option).collect::<Vec<_>>(),
            "text": takes_text.then(|| json!({"label": "Say"})),
        });
        let question: Question = serde_json::from_value(question).unwrap();
        move |line| {
            let Answer { option, text } = Answer::read(line, &question)?;
            Some(format!("{}|{}", option.unwrap_or_default(), text.unwrap_or_default()))
        }
    }

    #[test]
    fn only_a_bare_word_allows_and_a_refusal_keeps_its_reason() {
        let read = reader("permission", &["once", "always", "deny"], true);
        for (line, answer) in [
            (" Y\r\n", "once|"),
            ("always", "always|"),
            ("n", "deny|"),
            ("no, use make", "deny|use make"),
            ("no need", "deny|no need"),
        ] {
            assert_eq!(read(line).as_deref(), Some(answer), "{line}");
        }
        for line in ["", "1", "yes but keep the log", "a test is missing", "y\nmore", "now"] {
            assert_eq!(read(line), None, "{line}");
        }
        assert_eq!(reader("permission", &["once", "deny"], false)("a"), None);
    }

    #[test]
    fn a_choice_takes_a_number_or_a_label_and_words_only_if_it_offers_that() {
        let closed = reader("a kind of a later release", &["red", "blue"], false);
        assert_eq!(closed("2").as_deref(), Some("blue|"));
        assert_eq!(closed("the RED").as_deref(), Some("red|"));
        for line in ["0", "3", "y", "the red one"] {
            assert_eq!(closed(line), None, "{line}");
        }
        assert_eq!(reader("choice", &["red"], true)("the red one").as_deref(), Some("|the red one"));
        assert_eq!(reader("text", &[], true)("1").as_deref(), Some("|1"));
    }
}
