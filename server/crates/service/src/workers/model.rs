//! Asks a model.

use sidekeep_domain::{Model, Reply};
use sidekeep_engine::Input;
use sidekeep_models::{Progress, Request};
use sidekeep_protocol::ErrorCode;
use sidekeep_protocol::facts::SystemError;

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
                Err(SystemError {
                    error_code:
                        ErrorCode::ContextOverflow | ErrorCode::ReplyIncomplete | ErrorCode::ModelRejected,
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
        conclude: impl FnOnce(Result<Reply, SystemError>) -> Report + Send + 'static,
    ) {
        let workers = self.clone();
        self.runtime.spawn(async move {
            // A key's command may first run during the request.
            let redact = |message: &mut String| workers.secrets_of(&assignment).redact(message);
            let on_progress = |mut progress| {
                if let Progress::Retrying { message } = &mut progress {
                    redact(message);
                }
                if is_news(&progress) {
                    workers.report(&assignment, Report::Progress(progress));
                }
            };
            let asking = workers.models.complete(&model.endpoint, &request, on_progress);
            let Some(mut result) = assignment.stop.run_until_cancelled(asking).await else { return };
            match &mut result {
                Ok(reply) => reply.usage = reply.usage.map(|usage| model.priced(usage)),
                Err(error) => redact(&mut error.message),
            }
            // The next request is written in the same buffer.
            drop(request);
            workers.report(&assignment, conclude(result));
        });
    }
}
