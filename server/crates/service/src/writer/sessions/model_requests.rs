//! Writes what a session's model is sent.

use sidekeep_domain::{Frame, Model};
use sidekeep_journal::Error;
use sidekeep_models::{Request, RequestWriter};
use sidekeep_protocol::facts::ContextEpoch;
use sidekeep_protocol::{Refusal, Sequence, SessionId};

use super::Sessions;
use crate::writer::context::Context;
use crate::writer::settings::IfBroken;

impl Sessions {
    pub fn next_request(&mut self, id: &SessionId, context: &Context) -> Result<(Model, Request), Refusal> {
        let cached = self.load(id)?.requests.take();
        let model = self.model(id, context)?;
        let (began, epoch) = self.epoch(id)?;
        let mut requests = match cached {
            Some((cached, requests)) if cached == began => requests,
            _ => RequestWriter::new(self.frame(epoch)?),
        };
        let request = requests.request(self.loaded[id].conversation().messages());
        self.load(id)?.requests = Some((began, requests));
        Ok((model, request))
    }

    pub fn summary_request(&self, id: &SessionId, context: &Context) -> Result<(Model, Request), Refusal> {
        let model = self.model(id, context)?;
        let (_, epoch) = self.epoch(id)?;
        let loaded = &self.loaded[id];
        let (frame, message) =
            sidekeep_engine::summary_request(&loaded.session, &loaded.conversation(), self.frame(epoch)?);
        Ok((model, RequestWriter::new(frame).request(&[message])))
    }

    /// The model of the session's current epoch, with the key of its open turn.
    pub fn model(&self, id: &SessionId, context: &Context) -> Result<Model, Refusal> {
        let (_, epoch) = self.epoch(id)?;
        context.settings.model(Some(&epoch.model), self.environment(id), IfBroken::UseLastGood)
    }

    /// The session's current epoch, with the event that began it.
    fn epoch(&self, id: &SessionId) -> Result<(Sequence, &ContextEpoch), Refusal> {
        let damaged = || self.unreadable(Error::Damaged("a turn has no epoch".to_owned()));
        self.loaded[id].session.epoch().ok_or_else(damaged)
    }

    fn frame(&self, epoch: &ContextEpoch) -> Result<Frame, Refusal> {
        sidekeep_engine::frame(epoch, |name| self.journal.blob(name)).map_err(|error| self.unreadable(error))
    }
}
