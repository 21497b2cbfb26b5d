//! Writes what a session's model is sent.

use sidekeep_domain::{Frame, Model};
use sidekeep_journal::Error;
use sidekeep_models::{Request, RequestWriter};
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Refusal, Sequence, SessionId};

use super::Writer;
use super::live::Live;
use super::settings::IfBroken;

impl Writer {
    pub(super) fn next_request(&mut self, id: &SessionId) -> Result<(Model, Request), Refusal> {
        let cached = self.live(id)?.requests.take();
        let live = &self.sessions[id];
        let (began, epoch, model) = self.epoch(live)?;
        let mut requests = match cached {
            Some((cached, requests)) if cached == began => requests,
            _ => RequestWriter::new(self.frame(epoch)?),
        };
        let request = requests.request(live.conversation().messages());
        self.live(id)?.requests = Some((began, requests));
        Ok((model, request))
    }

    pub(super) fn summary_request(&self, id: &SessionId) -> Result<(Model, Request), Refusal> {
        let live = &self.sessions[id];
        let (_, epoch, model) = self.epoch(live)?;
        let (frame, message) =
            sidekeep_engine::summary_request(&live.session, &live.conversation(), self.frame(epoch)?);
        Ok((model, RequestWriter::new(frame).request(&[message])))
    }

    /// With the event that began it, and its model.
    pub(super) fn epoch<'a>(&self, live: &'a Live) -> Result<(Sequence, &'a ContextEpoch, Model), Refusal> {
        let damaged = || self.unreadable(Error::Damaged("a turn has no epoch".to_owned()));
        let (began, epoch) = live.session.epoch().ok_or_else(damaged)?;
        let model = self.settings.model(Some(&epoch.model), self.environment(live), IfBroken::UseLastGood)?;
        Ok((began, epoch, model))
    }

    fn frame(&self, epoch: &ContextEpoch) -> Result<Frame, Refusal> {
        sidekeep_engine::frame(epoch, |name| self.journal.blob(name)).map_err(|error| self.unreadable(error))
    }
}
