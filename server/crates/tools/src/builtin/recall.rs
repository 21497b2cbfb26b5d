//! `recall` lets a model search and re-read its own session.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::{Recorded, headline};
use crate::tool::Tool;

pub struct Recall;

impl Tool for Recall {
    fn name(&self) -> &'static str {
        "recall"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject = match (call.text("/query"), call.arguments["event"].as_u64()) {
            ("", Some(event)) => format!("event {event}"),
            (query, _) => query.to_owned(),
        };
        Headline { body: call.folded_output(), ..headline(Topic::Search, "Recall", subject) }
    }
}
