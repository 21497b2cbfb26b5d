//! When a client connects, and what it does when the connection ends.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::BoxFuture;
use sidekeep_protocol::link::Reattach;
use sidekeep_protocol::methods::{Interrupt, Kind, Method};
use sidekeep_protocol::notifications::{Notice, Notification, Stopping};
use sidekeep_protocol::rpc::{self, FromService};
use sidekeep_protocol::{ErrorCode, Refusal};

use super::connection::{Connection, Peer};
use super::pending::Purpose;
use super::{Arrival, Client, Mode, dial, stop};

/// Connections in a row that may break with nothing to show before the client gives up.
const MOST_BREAKS: u32 = 5;
/// A connection that lasted this long was sound, even if it was silent.
const SOUND_AGE: Duration = Duration::from_secs(2);

pub enum Link {
    Down,
    /// The future is kept here so that a caller may drop its own.
    Dialing {
        connection: BoxFuture<'static, Result<Connection, Refusal>>,
        after_break: bool,
    },
    Up(Box<Connection>),
}

impl Link {
    pub fn is_working(&self) -> bool {
        match self {
            Self::Down => false,
            Self::Dialing { after_break, .. } => *after_break,
            Self::Up(connection) => connection.works,
        }
    }
}

impl Client {
    /// Leaves the link up, and fit for a request of this kind, which may be an `interrupt`.
    pub(super) async fn reach(&mut self, kind: Kind, interrupt: Option<Interrupt>) -> Result<(), Refusal> {
        self.finish_dialing().await.ok();
        let is_fit = |connection: &Connection| match (kind, self.mode) {
            (Kind::Reads, _) => true,
            (_, Mode::Read | Mode::Watch) => matches!(connection.peer, Peer::Service { .. }),
            (_, Mode::Work) => connection.works,
        };
        if !matches!(&self.link, Link::Up(connection) if is_fit(connection)) {
            // Only reads can be pending on the old connection, and they are safe to send again.
            self.dial_for(kind, false, interrupt);
        }
        self.finish_dialing().await
    }

    /// Waits for one thing to happen, and queues what the front should hear of it.
    pub(super) async fn step(&mut self) {
        if self.send_for_command().await {
            return;
        }
        match &mut self.link {
            Link::Down => std::future::pending().await,
            Link::Dialing { .. } => drop(self.finish_dialing().await),
            Link::Up(connection) => match connection.receive().await {
                Some(message) => self.receive(message),
                None => self.recover(),
            },
        }
    }

    fn dial(&mut self, need: Kind, after_break: bool) {
        self.dial_for(need, after_break, None);
    }

    fn dial_for(&mut self, need: Kind, after_break: bool, interrupt: Option<Interrupt>) {
        let (target, name) = (self.target.clone(), self.name);
        let interrupts = self.pending.interrupts().chain(interrupt).collect();
        let connection: BoxFuture<_> = match self.mode {
            Mode::Work => Box::pin(dial::dial(target, name, need, interrupts)),
            Mode::Read => Box::pin(dial::dial(target, name, Kind::Reads, interrupts)),
            Mode::Watch => Box::pin(dial::watch(target, name)),
        };
        self.link = Link::Dialing { connection, after_break };
    }

    async fn finish_dialing(&mut self) -> Result<(), Refusal> {
        let Link::Dialing { connection, after_break } = &mut self.link else { return Ok(()) };
        let after_break = *after_break;
        match connection.await {
            Ok(connection) => {
                if after_break && matches!(connection.peer, Peer::Journal) && !self.attachments.is_empty() {
                    let message = "the service has ended; `sidekeep server start` starts it again";
                    self.arrivals.push_back(Arrival::Lost(super::unavailable(message)));
                }
                self.adopt_connection(connection);
                Ok(())
            }
            Err(refusal) => {
                self.give_up(&refusal, after_break);
                Err(refusal)
            }
        }
    }

    /// Attachments come first, so that a `wait` is still answered after its turn's events.
    fn adopt_connection(&mut self, mut connection: Connection) {
        self.connections += 1;
        let mut reattaching = BTreeMap::new();
        if matches!(connection.peer, Peer::Service { .. }) {
            for reattach in self.attachments.reattachments() {
                let ticket = self.pending.ticket();
                connection.send(&rpc::request(ticket, Reattach::NAME, &reattach));
                reattaching.insert(ticket, reattach.session_id);
            }
        }
        for request in self.pending.iter_mut() {
            request.came_late = false;
            connection.send(&request.line);
        }
        self.reattaching = reattaching;
        self.link = Link::Up(Box::new(connection));
    }

    fn receive(&mut self, message: FromService) {
        match message {
            FromService { method: Some(method), .. } if method == Stopping::NAME => {
                self.handle_service_stop()
            }
            FromService { method: Some(method), params, .. } => {
                if let Some(params) = params.and_then(|params| self.attachments.news(&method, params)) {
                    // A notice is repeated at each start, so it shows no progress.
                    self.breaks = if method == Notice::NAME { self.breaks } else { 0 };
                    self.arrivals.push_back(Arrival::Notification { method, params });
                }
            }
            FromService { id: Some(ticket), result, error, .. } => {
                self.settle(ticket, error.map_or_else(|| Ok(result.unwrap_or_default()), Err));
            }
            // The service could not read a request, which would now wait for ever.
            FromService { id: None, .. } => self.recover(),
        }
    }

    fn settle(&mut self, ticket: u64, answer: rpc::Answer) {
        if let (Some(session_id), Err(refusal)) = (self.reattaching.remove(&ticket), &answer) {
            self.attachments.end(&session_id);
            let message = format!("no longer attached: {refusal}");
            self.announce(&Notice { session_id, code: refusal.code, message });
        }
        let Some(request) = self.pending.remove(ticket) else { return };
        match (request.purpose, &answer) {
            (Purpose::Attach(attach), Ok(result)) => self.attachments.begin(attach, result),
            (Purpose::Detach(session), _) => self.attachments.end(&session),
            _ => {}
        }
        self.breaks = 0;
        self.deliver(ticket, answer);
        // A front that lives long looks for a service again at its next request.
        let reads_journal = matches!(&self.link, Link::Up(link) if matches!(link.peer, Peer::Journal));
        if reads_journal && self.mode == Mode::Work && self.pending.is_empty() {
            self.link = Link::Down;
        }
    }

    /// Connects again after a break, unless the service was stopped, keeps dying or is not needed.
    fn recover(&mut self) {
        let Link::Up(connection) = std::mem::replace(&mut self.link, Link::Down) else { return };
        let Peer::Service { store, pid } = &connection.peer else {
            return self.give_up(&dial::reader_failed(), false);
        };
        if pid.is_some_and(|pid| stop::was_stopped(store, pid)) {
            return self.handle_service_stop();
        }
        self.target.follow_rename(store);
        self.breaks = if connection.age() < SOUND_AGE { self.breaks + 1 } else { 1 };
        if self.breaks > MOST_BREAKS {
            self.give_up(&dial::keeps_dying(store), true);
        } else if connection.works || !self.attachments.is_empty() {
            self.dial(Kind::Follows, true);
        } else if let Some(need) = self.pending.need() {
            self.dial(need, false);
        }
    }

    /// The service was stopped on purpose, so only a request made since then may start it again.
    fn handle_service_stop(&mut self) {
        self.link = Link::Down;
        self.announce(&Stopping {});
        let message = "the service was stopped; a running turn goes on when it starts again";
        let refusal = Refusal::new(ErrorCode::ServiceStopped, message);
        for (ticket, request) in self.pending.take_all() {
            if request.came_late {
                self.pending.insert(ticket, request);
            } else {
                self.deliver(ticket, Err(refusal.clone()));
            }
        }
        if let Some(need) = self.pending.need() {
            self.dial(need, false);
        }
    }

    fn give_up(&mut self, refusal: &Refusal, after_break: bool) {
        self.link = Link::Down;
        self.breaks = 0;
        for ticket in self.pending.take_all().into_keys() {
            self.deliver(ticket, Err(refusal.clone()));
        }
        if after_break {
            self.arrivals.push_back(Arrival::Lost(refusal.clone()));
        }
    }

    pub(super) fn announce<N: Notification>(&mut self, params: &N) {
        self.arrivals
            .push_back(Arrival::Notification { method: N::NAME.into(), params: rpc::to_raw(params) });
    }
}
