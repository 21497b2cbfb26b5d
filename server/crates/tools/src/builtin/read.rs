//! `read` shows a page of a file, an image, or a folder's names.

use sidekeep_domain::Headline;
use sidekeep_protocol::transcript::Topic;

use crate::headline::Recorded;
use crate::tool::Tool;

pub struct Read;

impl Tool for Read {
    fn name(&self) -> &'static str {
        "read"
    }

    fn headline(&self, call: Recorded) -> Headline {
        let mut headline = call.file_headline(Topic::Read, "Read");
        if let Some(location) = &mut headline.location {
            let offset = call.arguments["offset"].as_u64().and_then(|line| u32::try_from(line).ok());
            location.line = offset.filter(|line| *line > 0);
        }
        if call.result.is_some_and(|result| !result.images.is_empty()) {
            return Headline { detail: "image".to_owned(), ..headline };
        }
        Headline { detail: call.measure("line", "empty"), body: call.folded_output(), ..headline }
    }
}
