//! `subsession_report` tells of a child's progress, or ends its work.

use serde::Deserialize;
use sidekeep_domain::Headline;
use sidekeep_protocol::facts;
use sidekeep_protocol::transcript::{BlockKind, Topic};

use crate::headline::{Recorded, block, headline};
use crate::tool::Tool;

pub struct Report;

impl Tool for Report {
    fn name(&self) -> &'static str {
        "subsession_report"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let subject =
            Some(call.text("/outcome")).filter(|outcome| !outcome.is_empty()).unwrap_or(call.text("/kind"));
        let accepted = call.answer().and_then(|_| facts::Report::deserialize(call.arguments).ok());
        Headline {
            body: accepted.and_then(|report| block(BlockKind::Quote, &report.text())).into_iter().collect(),
            ..headline(Topic::Subsession, "Report", subject)
        }
    }
}
