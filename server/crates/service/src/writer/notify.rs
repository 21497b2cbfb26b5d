//! Tells the user's `notify` command when a turn ends or needs a person.

use serde_json::json;
use sidekeep_protocol::Fact;
use sidekeep_protocol::facts::{Reason, SessionEvent};

use super::context::Context;
use super::sessions::Committed;
use crate::executor::Errand;

pub fn notify_user(commit: &Committed, context: &Context) {
    let (config, session) = (context.config(), &commit.session);
    if config.settings.notify.is_empty() || session.briefed().is_some() {
        return;
    }
    for record in commit.records.iter().filter(|record| is_news(&record.fact)) {
        // The question of a background command belongs to no turn, but may hold up the one that is open.
        let turn = record.turn.as_ref().or(session.open_turn());
        let Some(waited) = turn.and_then(|turn| session.settled(turn)) else { continue };
        let mut news = json!(waited);
        news["sessionId"] = json!(session.id());
        news["title"] = json!(session.summary().title);
        news["workspace"] = json!(context.root);
        let environment = commit.environment(turn);
        let environment = context.secrets(environment).withhold(config, environment);
        let folder = if config.is_trusted { &context.root } else { environment.home() }.to_path_buf();
        let command = config.settings.notify.clone();
        context.executor.run_errand(Errand::Notify { command, folder, environment, news });
    }
}

fn is_news(fact: &Fact) -> bool {
    match fact {
        Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => {
            !matches!(ending.reason, Some(Reason::User | Reason::Copied))
        }
        Fact::SessionEvent(SessionEvent::Paused { .. })
        | Fact::ApprovalRequested(_)
        | Fact::QuestionAsked(_) => true,
        _ => false,
    }
}
