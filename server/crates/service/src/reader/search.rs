//! Finds text in all of a workspace's sessions.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering;

use sidekeep_journal::{Error, Found, Journal, SearchIndex, Searchable};
use sidekeep_protocol::methods::{Search, SearchHit, SearchPage};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, SessionSummary, limits};
use sidekeep_view::{search, words};

use super::Reader;

const SEARCHABLE: Searchable =
    Searchable { types: search::TYPES, text_of: |record| Some(search::text_of(&record.fact)?.1) };
/// The index knows words but not their order, so a page ends after this many events that were read in vain.
const MOST_MISSES: usize = 5000;
/// A search can take in fewer commits than this without a wait that anyone would notice.
const COMMITS_WORTH_INDEXING: i64 = 200;

impl Reader {
    pub(super) fn search(&self, query: &Search) -> Result<SearchPage, Refusal> {
        let invalid = |field, message| Refusal::new(ErrorCode::InvalidParams, message).with("field", field);
        Refusal::check_size("text", &query.text, limits::LABEL)?;
        if !query.text.contains(char::is_alphanumeric) {
            return Err(invalid("text", "a search needs a word or a number to look for"));
        }
        let before = query.cursor.as_deref().map_or(Ok(i64::MAX), str::parse);
        let before = before.map_err(|_| invalid("cursor", "cursor must be one that a search has given"))?;
        let limit = query.limit.unwrap_or(limits::USUAL_PAGE_HITS).clamp(1, limits::PAGE_HITS);
        self.read(|journal| {
            let (mut page, mut sessions, mut misses) = (SearchPage::default(), HashMap::new(), 0);
            SearchIndex::up_to_date(journal, SEARCHABLE)?.find(&query.text, before, |found| {
                if page.hits.len() == limit || misses == MOST_MISSES {
                    page.cursor = Some((found.id + 1).to_string());
                    return Ok(ControlFlow::Break(()));
                }
                match hit(journal, &found, &query.text, &mut sessions) {
                    Ok(Some(hit)) => page.hits.push(hit),
                    Ok(None) | Err(Error::NoSession(_) | Error::Damaged(_)) => misses += 1,
                    Err(error) => return Err(error),
                }
                Ok(ControlFlow::Continue(()))
            })?;
            Ok(page)
        })
    }

    pub fn erase_the_deleted_from_search(&self) {
        let erase = |journal: &Journal| {
            SearchIndex::erase_the_deleted(journal);
            Ok(())
        };
        self.read(erase).ok();
    }

    /// Spares the next search its wait. A failure here is that search's to meet and to report.
    pub fn index_if_far_behind(&self) {
        let Some(commits) = self.store.as_ref().map(|store| sidekeep_journal::commits(&store.journal()))
        else {
            return;
        };
        let is_due = |indexed| (commits - indexed >= COMMITS_WORTH_INDEXING).then_some(commits);
        if self.indexed_commits.fetch_update(Ordering::Relaxed, Ordering::Relaxed, is_due).is_ok() {
            self.read(|journal| SearchIndex::up_to_date(journal, SEARCHABLE).map(drop)).ok();
        }
    }
}

fn hit(
    journal: &Journal,
    Found { session, sequence, .. }: &Found,
    wanted: &str,
    sessions: &mut HashMap<SessionId, SessionSummary>,
) -> Result<Option<SearchHit>, Error> {
    let Some(record) = journal.record(session, *sequence)? else { return Ok(None) };
    let matched = search::text_of(&record.fact)
        .and_then(|(label, text)| Some((label, search::snippet(&text, wanted)?)));
    let Some((label, snippet)) = matched else { return Ok(None) };
    if !sessions.contains_key(session) {
        sessions.insert(session.clone(), journal.summary(session)?);
    }
    Ok(Some(SearchHit {
        session_id: session.clone(),
        title: words::title(&sessions[session].title),
        position: *sequence,
        time: record.timestamp,
        label: label.to_owned(),
        snippet,
        archived: sessions[session].archived,
    }))
}
