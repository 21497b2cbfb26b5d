//! Lists what is to review, and works out what keeping, rejecting or commenting comes to.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use sidekeep_domain::Environment;
use sidekeep_protocol::facts::Kept;
use sidekeep_protocol::methods::{Comment, GetReview, HunkComment, Keep, Prompt, Reject, ReviewPage};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, Status, limits};
use sidekeep_secrets::{Known, Redactor};
use sidekeep_undo::Ledger;
use sidekeep_view::words;

use super::Reader;
use crate::request::PlannedRevert;
use crate::secrets::holds_secrets;

const COMMENTS_ALONE: &str = "I have reviewed your changes. Address my comments.";
/// The bytes of a hunk that a comment quotes.
const QUOTED: usize = 8 << 10;

/// What a hunk must not show the model, besides the secrets of the workspace's files.
#[derive(Default)]
pub struct Hidden {
    /// The client's environment, which says where more files of secrets are.
    pub environment: Option<Environment>,
    pub known: Arc<Known>,
}

impl Reader {
    pub(super) fn review(&self, query: &GetReview, workspace: &Path) -> Result<ReviewPage, Refusal> {
        let root = self.root_id(&query.session_id)?;
        let mut page = self.ledger(&root)?.review(&self.workspace(workspace), query);
        page.summary = words::unreviewed(page.total_hunks, page.total_files);
        if matches!(self.read(|journal| journal.summary(&root))?.status, Status::Running | Status::Waiting) {
            page.cannot_reject =
                Some("The session is at work. Interrupt it or wait for it to reject a change.".to_owned());
        }
        Ok(page)
    }

    pub(super) fn plan_keep(&self, keep: Keep, workspace: &Path) -> Result<(SessionId, Kept), Refusal> {
        let keep = Keep { session_id: self.root_id(&keep.session_id)?, ..keep };
        let kept = self.ledger(&keep.session_id)?.plan_keep(&self.workspace(workspace), &keep)?;
        Ok((keep.session_id, kept))
    }

    pub(super) fn plan_rejection(
        &self,
        reject: Reject,
        workspace: &Path,
        hidden: &Hidden,
    ) -> Result<PlannedRevert, Refusal> {
        let reject = Reject { session_id: self.root_id(&reject.session_id)?, ..reject };
        self.plan(&reject.session_id, None, |ledger, planned_at| {
            let mut plan = ledger.plan_rejection(&self.workspace(workspace), &reject)?;
            plan.reverted.to_sequence = planned_at;
            let paths = plan.reverted.rejected.iter().map(|hunk| hunk.path.as_str());
            let redactor = self.redactor_for(ledger, workspace, hidden, paths);
            for hunk in &mut plan.reverted.rejected {
                redactor.redact(&mut hunk.diff);
            }
            Ok(plan)
        })
    }

    /// A comment whose hunk has changed meanwhile is sent all the same, as one on its file.
    pub(super) fn prompt_of_comments(
        &self,
        request: Comment,
        workspace: &Path,
        hidden: &Hidden,
    ) -> Result<Prompt, Refusal> {
        let Comment { session_id, comments, text, attachments, delivery } = request;
        if !(1..=limits::ATTACHMENTS).contains(&comments.len()) {
            let message = format!("comments must hold from 1 to {} comments", limits::ATTACHMENTS);
            return Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "comments"));
        }
        let root = self.root_id(&session_id)?;
        let (ledger, files) = (self.ledger(&root)?, self.workspace(workspace));
        let paths = comments.iter().map(|comment| comment.path.as_str());
        let redactor = self.redactor_for(&ledger, workspace, hidden, paths);
        let attach = |HunkComment { path, hunk, mut text }| -> Value {
            // A comment often quotes the line that it is about.
            redactor.redact(&mut text);
            let query = GetReview { paths: Some(vec![path.clone()]), ..GetReview::all(root.clone()) };
            let mut attachment = json!({ "kind": "code_comment", "path": path, "comment": text });
            let mut hunks = ledger.review(&files, &query).files.into_iter().flat_map(|file| file.hunks);
            if let Some(mut found) = hunks.find(|found| Some(&found.id) == hunk.as_ref()) {
                redactor.redact(&mut found.diff);
                attachment["quote"] = found.diff[..found.diff.floor_char_boundary(QUOTED)].into();
                attachment["lines"] =
                    json!({ "start": found.line, "end": found.line + found.line_count.max(1) - 1 });
            }
            attachment
        };
        let attachments =
            Some(comments.into_iter().map(attach).chain(attachments.into_iter().flatten()).collect());
        let text = text.filter(|text| !text.trim().is_empty()).unwrap_or(COMMENTS_ALONE.to_owned());
        Ok(Prompt { attachments, delivery, ..Prompt::new(root, text) })
    }

    /// Only the ledger of the whole tree tells one subsession's changes from another's.
    pub(super) fn root_id(&self, id: &SessionId) -> Result<SessionId, Refusal> {
        Ok(self.read(|journal| journal.summary(id))?.root().clone())
    }

    /// The lines of a hunk go to the model, which must see no more of them than a `read` would have shown. They may
    /// be of a version that is gone, so the versions of secret files count as well as the files.
    pub(super) fn redactor_for<'a>(
        &self,
        ledger: &Ledger,
        root: &Path,
        hidden: &Hidden,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Redactor {
        let (workspace, mut files) = (self.workspace(root), self.secret_files.lock());
        files.learn_versions(ledger.versions_of(&workspace, holds_secrets));
        for path in paths.into_iter().filter(|path| holds_secrets(path)) {
            files.learn(root, None, Some(path));
        }
        Redactor::new([hidden.known.clone(), files.learn(root, hidden.environment.as_ref(), None)])
    }
}
