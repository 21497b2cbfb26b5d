//! Asks a model.

use std::fs;

use sidekeep_domain::{Endpoint, FailureKind, Model, ModelFailure, Reply, digest};
use sidekeep_engine::Input;
use sidekeep_models::{Progress, Request};
use sidekeep_protocol::ErrorCode;
use tracing::debug;

use super::{Assignment, Report, Workers};

impl Workers {
    pub fn reply(&self, assignment: Assignment, model: Model, request: Request) {
        let request_hash = request.hash.clone();
        self.ask(
            assignment,
            model,
            request,
            |_| true,
            |result| match result {
                Ok(reply) => Report::Replied { request_hash, reply },
                Err(error) => Report::Done(Input::ModelFailed(error)),
            },
        );
    }

    pub fn ask_about_model(&self, assignment: Assignment, model: Model) {
        let workers = self.clone();
        self.runtime.spawn(async move {
            let asking = workers.models.facts(&model.endpoint, &model.name);
            if let Some(facts) = assignment.stop.run_until_cancelled(asking).await {
                workers.report(&assignment, Report::Facts { model: Box::new(model), facts });
            }
        });
    }

    /// A summary is no answer to the user, so its text is not streamed.
    pub fn summarise(&self, assignment: Assignment, model: Model, request: Request) {
        let is_news = |progress: &Progress| !matches!(progress, Progress::Delta { .. });
        self.ask(assignment, model, request, is_news, |result| {
            Report::Done(match result {
                Ok(Reply { text, usage, .. }) => Input::Compacted { summary: text, usage },
                // The turn can go on without one: `recall` still finds what is dropped.
                Err(ModelFailure {
                    error_code: ErrorCode::ContextOverflow | ErrorCode::ModelRejected,
                    ..
                }) => Input::Compacted { summary: String::new(), usage: None },
                Err(error) => Input::ModelFailed(error),
            })
        });
    }

    fn ask(
        &self,
        assignment: Assignment,
        model: Model,
        request: Request,
        is_news: fn(&Progress) -> bool,
        conclude: impl FnOnce(Result<Reply, ModelFailure>) -> Report + Send + 'static,
    ) {
        let workers = self.clone();
        self.runtime.spawn(async move {
            let on_progress = |progress| {
                assignment.begin_to_prove_the_sandbox();
                if is_news(&progress) {
                    workers.report(&assignment, Report::Progress(progress));
                }
            };
            let asking = workers.models.complete(&model.endpoint, &request, on_progress);
            let Some(result) = assignment.stop.run_until_cancelled(asking).await else { return };
            let mut result = result.map_err(|failure| *failure);
            let has_answered = workers.has_answered(&model.endpoint, &result);
            match &mut result {
                Ok(reply) => reply.usage = reply.usage.map(|usage| model.priced(usage)),
                Err(failure) => {
                    // A key's command may first have run during the request.
                    workers.secrets_of(&assignment).redact(&mut failure.message);
                    if failure.kind == FailureKind::Unreachable && !has_answered {
                        failure.kind = FailureKind::Final;
                    }
                }
            }
            // The next request is written in the same buffer.
            drop(request);
            workers.report(&assignment, conclude(result));
        });
    }

    /// Whether this address has ever answered in this workspace, `result` included. Until it has, silence more
    /// likely means a wrong address than an outage.
    fn has_answered(&self, endpoint: &Endpoint, result: &Result<Reply, ModelFailure>) -> bool {
        let Some(folder) = self.reader.store().map(|store| store.answered()) else { return false };
        let mark = folder.join(digest(endpoint.provider.base_url.as_bytes()).0);
        let was_marked = mark.exists();
        let has_answered_now =
            !matches!(result, Err(ModelFailure { kind: FailureKind::Unreachable | FailureKind::Final, .. }));
        if has_answered_now && !was_marked {
            // A store that has been removed must not be made again.
            fs::create_dir(&folder).ok();
            fs::write(mark, "")
                .unwrap_or_else(|error| debug!(%error, "cannot note that a provider answered"));
        }
        was_marked || has_answered_now
    }
}
