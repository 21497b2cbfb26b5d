//! Tells the user's `notify` command when a turn ends or needs a person.

use serde_json::json;
use sidekeep_engine::Decision;
use sidekeep_protocol::facts::{Reason, SessionEvent};
use sidekeep_protocol::{Fact, SessionId};

use super::Writer;

impl Writer {
    /// For a decision that has just been applied, while its turn's environment is still there.
    pub(super) fn notify_user(&self, id: &SessionId, decision: &Decision) {
        let config = &self.settings.config;
        let Some(live) = self.sessions.get(id).filter(|live| live.session.briefed().is_none()) else {
            return;
        };
        for record in decision.records.iter().filter(|_| !config.settings.notify.is_empty()) {
            let is_news = match &record.fact {
                Fact::SessionEvent(SessionEvent::TurnEnded(ending)) => {
                    !matches!(ending.reason, Some(Reason::User | Reason::Copied))
                }
                Fact::SessionEvent(SessionEvent::Paused { .. }) | Fact::ApprovalRequested(_) => true,
                _ => false,
            };
            let Some(waited) =
                record.turn.as_ref().filter(|_| is_news).and_then(|turn| live.session.settled(turn))
            else {
                continue;
            };
            let mut news = json!(waited);
            (news["sessionId"], news["title"], news["workspace"]) =
                (json!(id), json!(decision.summary.title), json!(self.root));
            let environment = live.environments.of(record.turn.as_ref());
            let environment = self.workers.secrets(config, environment).withhold(config, environment);
            let folder = if config.is_trusted { &self.root } else { environment.home() };
            self.workers.notify(&config.settings.notify, folder, &environment, news);
        }
    }
}
