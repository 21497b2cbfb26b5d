//! Review in the file: going from change to change, and keeping, rejecting or commenting on each.

use std::collections::BTreeMap;
use std::path::Path;

use lsp_types::{MessageType, Url};
use serde_json::json;
use sidekeep_protocol::facts::Delivery;
use sidekeep_protocol::methods::{
    BufferText, Comment, FileStatus, GetReview, HunkComment, Keep, Reject, ReviewFile, ReviewHunk, ReviewPage,
};
use sidekeep_protocol::{Refusal, SessionId};

use super::chat::Chat;
use super::editor::Key;
use super::invalid;
use super::marks::Target;
use super::pages;
use crate::show::words;

/// The files that are held at once. The rest come as these are decided.
const MOST_FILES: usize = 1000;

pub struct Review {
    pub session: SessionId,
    pub files: Vec<ReviewFile>,
    pub summary: String,
    /// The hunks of each open buffer, as they lie in that version of its text.
    pub placed: BTreeMap<Url, Placed>,
    /// The service would now give another answer.
    pub is_stale: bool,
    /// The change that was last shown.
    at: usize,
}

pub struct Placed {
    pub path: String,
    /// The number of the last line on which a cursor can stand, which is the empty one after a final line end.
    pub lines: usize,
    pub hunks: Vec<ReviewHunk>,
    version: i32,
}

impl Review {
    /// Each hunk, and each file that has none.
    pub fn changes(&self) -> Vec<(&ReviewFile, Option<&ReviewHunk>)> {
        let mut changes = Vec::new();
        for file in &self.files {
            changes.extend(file.hunks.iter().map(|hunk| (file, Some(hunk))));
            changes.extend(file.hunks.is_empty().then_some((file, None)));
        }
        changes
    }

    /// Gives the hunk's place among the changes, or without a hunk that of the file's first change.
    pub fn index_of(&self, path: &str, hunk: Option<&str>) -> Option<usize> {
        self.changes().iter().position(|(file, other)| {
            file.path == path && (hunk.is_none() || hunk == other.map(|other| other.id.as_str()))
        })
    }
}

impl Chat {
    /// Begins a review, or goes to the next change of the one that is going on.
    pub async fn show_review(&mut self, session: SessionId) -> Result<(), Refusal> {
        self.follow(Some(&session)).await?;
        let at = self.review.as_ref().map_or(0, |review| review.at + 1);
        self.review = Some(Review {
            session,
            files: Vec::new(),
            summary: String::new(),
            placed: BTreeMap::new(),
            is_stale: true,
            at,
        });
        self.show_change(at).await
    }

    /// Carries out a code action that was offered for a change. `name` is that of its command.
    pub async fn act_on_change(&mut self, name: &str, target: Target) -> Result<(), Refusal> {
        let Target { session: session_id, path, hunk } = target;
        let review = self.review.as_mut().filter(|review| review.session == session_id);
        let review = review.ok_or_else(|| invalid("that review is over; open it again"))?;
        let at = path.as_ref().and_then(|path| review.index_of(path, hunk.as_deref())).unwrap_or(review.at);
        review.is_stale = true;
        match (name, path) {
            ("/keep", path) => self.client.call(&Keep { session_id, path, hunk }).await?,
            ("/reject", path) => {
                let paths: Vec<_> = review.files.iter().map(|file| file.path.clone()).collect();
                let restoration = self.client.call(&Reject { session_id, path, hunk }).await?;
                // A file with nothing left to review is no longer followed, so its buffer is served now.
                for (uri, _) in self.buffers_of(&paths) {
                    self.open_files.bring_up_to_date(&uri);
                }
                let doubt = |path| {
                    format!("{path} is left, as someone else may have changed it. Reject it by itself")
                };
                let left: Vec<_> =
                    restoration.warnings.into_iter().chain(restoration.uncertain.iter().map(doubt)).collect();
                if !left.is_empty() {
                    return Err(invalid(left.join(" · ")));
                }
            }
            ("/review", _) => return self.show_change(at + 1).await,
            ("/diff", _) => return self.show_change_as_page(at),
            ("/prompt", Some(path)) => return self.begin_comment(path, hunk),
            ("/send", _) => return self.send_comments(String::new(), Delivery::Steer).await,
            ("/dismiss", _) => {
                self.review = None;
                return Ok(());
            }
            _ => return Err(invalid(format!("{name} does not act on a change"))),
        }
        self.show_change(at).await
    }

    /// Reads what is left if that has changed, and places the hunks in each buffer whose text has.
    pub async fn update_review(&mut self) -> Result<(), Refusal> {
        let Some(mut review) = self.review.take() else { return Ok(()) };
        // After a refusal the review stays as it was, and is read again at the next frame.
        let updated = self.update(&mut review).await;
        self.review = Some(review).filter(|review| !review.files.is_empty());
        updated
    }

    async fn update(&mut self, review: &mut Review) -> Result<(), Refusal> {
        let query = GetReview::all(review.session.clone());
        if review.is_stale {
            let mut files: Vec<ReviewFile> = Vec::new();
            review.summary = loop {
                let after_path = files.last().map(|file| file.path.clone());
                let page = self.client.call(&GetReview { after_path, ..query.clone() }).await?;
                files.extend(page.files);
                if !page.has_more || files.len() >= MOST_FILES {
                    break page.summary;
                }
            };
            review.files = files;
            review.placed.clear();
            review.is_stale = false;
        }
        let in_text = review.files.iter().filter(|file| is_in_text(file));
        let paths: Vec<_> = in_text.map(|file| file.path.clone()).collect();
        let (mut before, mut outcome) = (std::mem::take(&mut review.placed), Ok(()));
        for (uri, path) in self.buffers_of(&paths) {
            let Some(document) = self.open_files.bring_up_to_date(&uri) else { continue };
            let placed = match before.remove(&uri).filter(|placed| placed.version == document.version) {
                Some(placed) => placed,
                None => {
                    let lines = document.text.split('\n').count();
                    let buffer = Some(BufferText { path: path.clone(), text: document.text });
                    let own = GetReview { paths: Some(vec![path.clone()]), buffer, ..query.clone() };
                    // One buffer that is refused, as a huge one is, must not take the marks from the others.
                    let placed = self.client.call(&own).await.unwrap_or_else(|refusal| {
                        outcome = Err(refusal);
                        ReviewPage::default()
                    });
                    let hunks = placed.files.into_iter().flat_map(|file| file.hunks);
                    Placed { path, lines, hunks: hunks.collect(), version: document.version }
                }
            };
            review.placed.insert(uri, placed);
        }
        outcome
    }

    /// The editor has shown a document. A file whose language has no Sidekeep can have no marks and no actions.
    pub fn check_shown_change(&mut self) -> Result<(), Refusal> {
        let Some(path) = self.awaited_file.take() else { return Ok(()) };
        match self.review.as_ref().map(|review| review.at) {
            Some(at) if self.buffers_of(&[path]).is_empty() => self.show_change_as_page(at),
            _ => Ok(()),
        }
    }

    /// Takes what was written in the prompt for the comment, and goes back to its change. No text is no comment.
    pub async fn end_comment(&mut self, comment: HunkComment) -> Result<(), Refusal> {
        self.show_in_prompt(self.draft.text.clone());
        self.draft.comments.retain(|other| (&other.path, &other.hunk) != (&comment.path, &comment.hunk));
        let at =
            self.review.as_ref().and_then(|review| review.index_of(&comment.path, comment.hunk.as_deref()));
        self.draft.comments.extend(Some(comment).filter(|comment| !comment.text.is_empty()));
        if let Some(at) = at {
            self.show_change(at).await?;
        }
        let count = words::count(self.draft.comments.len(), "comment");
        self.report(
            MessageType::INFO,
            format!("{count} to send · {} sends them", self.editor.way_to_actions()),
        );
        Ok(())
    }

    /// The comments go as one prompt, with the text and what is attached.
    pub async fn send_comments(&mut self, text: String, delivery: Delivery) -> Result<(), Refusal> {
        let session_id = self.current().await?.ok_or_else(|| invalid("there is no session yet"))?;
        if self.draft.commenting.is_some() {
            self.draft.put_comment_aside();
            self.show_in_prompt(self.draft.text.clone());
        }
        let attachments = Some(self.draft.attachments.iter().map(|one| json!(self.as_sent(one))).collect());
        let (comments, text) = (self.draft.comments.clone(), Some(text).filter(|text| !text.is_empty()));
        let count = words::count(comments.len(), "comment");
        self.client
            .call(&Comment { session_id, comments, text, attachments, delivery: Some(delivery) })
            .await?;
        self.draft.attachments.clear();
        self.draft.comments.clear();
        self.review = None;
        self.report(MessageType::INFO, format!("sent {count}"));
        Ok(())
    }

    pub fn comment_on(&self, path: &str, hunk: Option<&str>) -> Option<&HunkComment> {
        self.draft.comments.iter().find(|comment| comment.path == path && comment.hunk.as_deref() == hunk)
    }

    fn begin_comment(&mut self, path: String, hunk: Option<String>) -> Result<(), Refusal> {
        self.draft.put_comment_aside();
        let text =
            self.comment_on(&path, hunk.as_deref()).map(|earlier| earlier.text.clone()).unwrap_or_default();
        self.show_in_prompt(text.clone());
        self.draft.commenting = Some(HunkComment { path, hunk, text });
        self.show_prompt()
    }

    async fn show_change(&mut self, at: usize) -> Result<(), Refusal> {
        self.update_review().await?;
        let Some(review) = &mut self.review else {
            let count = words::count(self.draft.comments.len(), "comment");
            let unsent = format!("{} sends {count}", self.editor.way_to(Key::Send));
            let unsent = (!self.draft.comments.is_empty()).then_some(unsent);
            self.report(MessageType::INFO, words::joined([Some("all is reviewed".to_owned()), unsent]));
            return Ok(());
        };
        let at = at % review.changes().len();
        review.at = at;
        let (file, hunk) = review.changes()[at];
        let said =
            format!("{} to review · {} keeps or rejects", review.summary, self.editor.way_to_actions());
        match hunk.filter(|_| is_in_text(file)) {
            Some(hunk) => {
                let in_buffers = review.placed.values().filter(|placed| placed.path == file.path);
                let placed = in_buffers.flat_map(|placed| &placed.hunks).find(|other| other.id == hunk.id);
                let line = placed.unwrap_or(hunk).line;
                self.editor.show(&self.target.workspace.join(&file.path), Some(line.saturating_sub(1)));
                self.awaited_file = Some(file.path.clone());
            }
            None => self.show_change_as_page(at)?,
        }
        self.report(MessageType::INFO, said);
        Ok(())
    }

    fn show_change_as_page(&mut self, at: usize) -> Result<(), Refusal> {
        let Some(review) = &self.review else { return Ok(()) };
        let Some(&(file, hunk)) = review.changes().get(at) else { return Ok(()) };
        let page = pages::change(file, hunk, &self.actions_on(review, &file.path, hunk, false));
        self.show(page).map(drop)
    }

    /// The open buffers of these files, each with its file's path.
    fn buffers_of(&self, paths: &[String]) -> Vec<(Url, String)> {
        let path_of = |open: &Path| paths.iter().find(|path| self.target.workspace.join(path) == open);
        let open = self.open_files.list().into_iter();
        open.filter_map(|(uri, open)| Some((uri, path_of(&open)?.clone()))).collect()
    }
}

/// Whether the file's own text can show its changes.
fn is_in_text(file: &ReviewFile) -> bool {
    file.status != FileStatus::Deleted && !file.hunks.is_empty()
}
