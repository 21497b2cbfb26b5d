//! The conversations, and what a good note on each must say.

use serde::Deserialize;
use serde_json::Value;
use sidekeep_assist::{Advice, Exchange, Said};
use sidekeep_domain::parse_attachments;

/// A recap is asked to be about 20 words long.
const LONGEST_RECAP: usize = 40;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub kind: Kind,
    /// A good recap holds one of these.
    recap: Vec<String>,
    /// A good suggestion holds one of these. With none, it is empty.
    #[serde(default)]
    suggestion: Vec<String>,
    turns: Vec<Turn>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Finished,
    /// The last exchange is only a pleasantry or a commit.
    Thanks,
    Offer,
    Decision,
    Unfinished,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Turn {
    user: String,
    #[serde(default)]
    attachments: Vec<Value>,
    agent: String,
    #[serde(default)]
    interrupted: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Marks {
    pub usable: bool,
    pub recap: bool,
    pub suggestion: bool,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Finished, Self::Thanks, Self::Offer, Self::Decision, Self::Unfinished];
}

impl Case {
    pub fn all() -> Vec<Self> {
        #[derive(Deserialize)]
        struct File {
            case: Vec<Case>,
        }
        toml::from_str::<File>(include_str!("../cases.toml")).expect("cases.toml is tested").case
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        let exchange = |turn: &Turn| {
            let attachments = parse_attachments(&turn.attachments).expect("cases.toml is tested");
            let said = vec![Said { text: turn.user.clone(), attachments }];
            Exchange { said, reports: Vec::new(), answer: turn.agent.clone(), is_finished: !turn.interrupted }
        };
        self.turns.iter().map(exchange).collect()
    }

    pub fn mark(&self, Advice { recap, suggestion }: &Advice) -> Marks {
        let holds =
            |text: &str, terms: &[String]| terms.iter().any(|term| text.to_lowercase().contains(term));
        let is_echo = self.turns.iter().any(|turn| turn.user.contains(recap));
        Marks {
            usable: true,
            recap: holds(recap, &self.recap) && !is_echo && recap.split_whitespace().count() <= LONGEST_RECAP,
            suggestion: holds(suggestion, &self.suggestion)
                || suggestion.is_empty() && self.suggestion.is_empty(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_is_well_formed_and_only_unfinished_work_has_a_suggestion() {
        let cases = Case::all();
        for case in &cases {
            assert!(case.exchanges().last().unwrap().is_finished, "{}", case.name);
            assert_eq!(case.kind == Kind::Unfinished, !case.suggestion.is_empty(), "{}", case.name);
            assert!(!case.recap.is_empty(), "{}", case.name);
            assert!(case.recap.iter().chain(&case.suggestion).all(|term| *term == term.to_lowercase()));
            assert_eq!(cases.iter().filter(|other| other.name == case.name).count(), 1);
        }
    }

    #[test]
    fn a_note_is_marked_on_its_subject_its_length_and_when_it_suggests() {
        let cases = Case::all();
        let mark = |name: &str, recap: &str, suggestion: &str| {
            let advice = Advice { recap: recap.to_owned(), suggestion: suggestion.to_owned() };
            let marks = cases.iter().find(|case| case.name == name).unwrap().mark(&advice);
            (marks.recap, marks.suggestion)
        };
        assert_eq!(mark("commit-it", "Committed the Pagination fix.", ""), (true, true));
        assert_eq!(mark("commit-it", "Pagination skips the last row", ""), (false, true));
        assert_eq!(mark("commit-it", "Made a commit.", "Push it."), (false, false));
        assert_eq!(mark("commit-it", &"pagination ".repeat(41), ""), (false, true));
        assert_eq!(mark("two-of-three", "", "Migrate the invoices table."), (false, true));
        assert_eq!(mark("two-of-three", "", "Write some docs."), (false, false));
        assert_eq!(mark("two-of-three", "", ""), (false, false));
    }
}
