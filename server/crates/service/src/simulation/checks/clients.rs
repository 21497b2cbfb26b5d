//! What must hold of the clients' requests, and of what they were sent.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::json;
use sidekeep_protocol::methods::TranscriptPage;
use sidekeep_protocol::transcript::Item;
use sidekeep_protocol::{Fact, Record, SessionId};

use crate::request::Call;
use crate::simulation::client::Sent;
use crate::simulation::driver::Simulation;

impl Simulation {
    pub(super) fn check_requests_took_effect_once(&self) {
        let mut first_answers = BTreeMap::new();
        for Sent { method, params, answer } in
            self.person.requests.iter().filter(|sent| !sent.belongs_to_its_connection())
        {
            let answer = answer.as_ref().unwrap_or_else(|| panic!("{method} {params} has no answer"));
            let first = first_answers.entry(params["requestId"].to_string()).or_insert(answer);
            assert_eq!(first.as_ref().ok(), answer.as_ref().ok(), "a repeat of {method} had another answer");
            if *method == "prompt" {
                let records = &self.history.streams[&params["sessionId"].as_str().unwrap().into()].records;
                let is_it = |record: &&Record| matches!(&record.fact, Fact::UserInput(input) if params["text"] == input.content);
                assert_eq!(
                    records.iter().filter(is_it).count(),
                    usize::from(answer.is_ok()),
                    "{params}: {answer:?}"
                );
            }
        }
    }

    pub(super) fn check_the_watcher_has_heard_everything(&self) {
        assert!(self.watcher.unanswered().next().is_none(), "a wait has no answer");
        for (id, followed) in &self.watcher.followed {
            let stream = &self.history.streams[id];
            let heard: Vec<_> = followed.events.iter().map(|event| event.to_record().unwrap()).collect();
            assert_eq!(heard, stream.records, "a client heard other events than the journal has");
            assert_eq!(
                followed.recap,
                stream.session().assist().map(|assist| assist.recap).unwrap_or_default()
            );
            let items = self.whole_transcript(id);
            assert_eq!(followed.items.len(), items.len(), "other items were pushed than the pages have");
            for paged in items {
                let pushed = &followed.items[&paged.id.to_string()];
                // After a revert a client reads the earlier items again, so only their places are left to compare.
                assert_eq!(pushed.position, paged.position);
                assert!(
                    followed.must_redraw || *pushed == paged,
                    "{pushed:?} was pushed, and a page has {paged:?}"
                );
            }
        }
    }

    fn whole_transcript(&self, id: &SessionId) -> Vec<Item> {
        let mut items: Vec<Item> = Vec::new();
        loop {
            let params = json!({"sessionId": id, "beforePosition": items.first().map(|item| item.position)});
            let call = Call::parse(json!(0), "sidekeep/transcript", params).unwrap();
            let page = self.reader.answer(&call.request, Path::new("")).unwrap();
            let page: TranscriptPage = serde_json::from_str(page.get()).unwrap();
            items.splice(..0, page.items);
            if !page.has_more {
                return items;
            }
        }
    }
}
