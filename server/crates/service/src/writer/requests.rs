//! Hands each request of a client to the part that answers it.

use std::sync::Arc;

use semver::Version;
use sidekeep_protocol::link::{Connect, Connected, LINK_VERSION};
use sidekeep_protocol::methods::Kind;
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, VERSION, limits};
use tracing::{debug, info};

use super::Writer;
use super::clients::Caller;
use crate::executor::Errand;
use crate::inbox::ClientId;
use crate::request::{Call, Request};

impl Writer {
    pub(super) fn answer(&mut self, caller: Caller, call: Call) {
        let Self { context, sessions, clients, .. } = self;
        let client = caller.client();
        let Call { request, kind, receipt, .. } = call;
        let answer = match request {
            request if kind == Some(Kind::Changes) => {
                return self.change(caller, request, receipt.as_deref());
            }
            Request::Connect(connect) => self.connect(client, connect),
            Request::Attach(attach) => clients.attach(client, &attach, sessions),
            Request::Reattach(reattach) => return self.reattach(caller, reattach),
            Request::Detach(detach) => clients.detach(client, &detach.session_id, sessions),
            Request::State(state) => sessions.load(&state.session_id).map(|loaded| to_raw(&loaded.state())),
            Request::Models(_) => return self.list_models(caller),
            Request::Wait(wait) => match clients.wait(&caller, wait, sessions) {
                Ok(()) => return,
                Err(refusal) => Err(refusal),
            },
            request => context.reader.answer(&request, &context.root),
        };
        caller.answer(&answer);
    }

    fn list_models(&mut self, caller: Caller) {
        self.context.refresh_settings();
        if let Err(refusal) = self.context.settings.check() {
            return caller.answer(&Err(refusal));
        }
        // Providers can be slow, so the client's later requests do not wait for this one.
        let caller = caller.unblock();
        self.context.executor.run_errand(Errand::ListModels {
            config: self.context.config().clone(),
            environment: self.clients.environment(caller.client()).unwrap_or_default(),
            then: Box::new(move |list| caller.answer(&Ok(to_raw(&list)))),
        });
    }

    fn connect(&mut self, id: ClientId, connect: Connect) -> Answer {
        let Connect { client, version, workspace, environment, interrupts } = connect;
        debug!(client, version, "connected");
        if self.clients.count() > limits::CLIENTS {
            let message = format!("the service already has {} clients, which is its limit", limits::CLIENTS);
            return Err(Refusal::new(ErrorCode::LimitExceeded, message).with("limit", limits::CLIENTS));
        }
        let environment = environment.map(|variables| Arc::new(variables.into_iter().collect()));
        // With another front connected, the two would take turns at starting their own release.
        let yielding =
            environment.is_some() && is_newer(&version) && self.clients.count() == 1 && !self.is_working();
        if yielding {
            info!(version, "making way for a newer release");
            self.exiting = true;
        } else if let Some(environment) = &environment {
            self.context.root = workspace;
            self.wake(environment, interrupts);
        }
        self.clients.identify(id, client, environment);
        Ok(to_raw(&Connected { version: VERSION.to_owned(), yielding, link_version: LINK_VERSION }))
    }
}

fn is_newer(version: &str) -> bool {
    matches!((Version::parse(version), Version::parse(VERSION)), (Ok(theirs), Ok(ours)) if theirs > ours)
}
