//! Gets leave for each host that one command wants, and connects to it.
//!
//! A name is judged before it is looked up, since a look-up can itself carry data away. If it then leads to a private
//! address, that is judged too, and the connection goes to the very address that was judged.

use std::collections::BTreeMap;
use std::io;
use std::net::{IpAddr, SocketAddr, TcpStream, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sidekeep_host::os::loopback::Loopback;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::Host;

use crate::address::{Target, is_private, may_be_listening};
use crate::client::Client;
use crate::desk::{Desk, Request};
use crate::limits;
use crate::secret_names::SecretNames;
use crate::settings::UserSettings;
use crate::upstream::{Upstream, connect_to_any};

/// A verdict that takes longer than this is one that a person has to give, or a service that has died.
const LONG_WAIT: Duration = Duration::from_millis(250);

/// What a gate needs to know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub desk: Desk,
    pub session: SessionId,
    /// The id of the command.
    pub id: String,
    pub settings: UserSettings,
    pub secrets: SecretNames,
}

type Verdict = Arc<OnceLock<Result<(), String>>>;
type Observer = Box<dyn Fn(&[Host], &[String]) + Send + Sync>;

pub struct Gate {
    order: Order,
    loopback: Option<Arc<Loopback>>,
    observer: Observer,
    state: Mutex<State>,
    is_closed: AtomicBool,
}

#[derive(Default)]
struct State {
    verdicts: BTreeMap<Host, Verdict>,
    /// The hosts whose verdicts are long in coming, and since when there has been one.
    awaited: Vec<Host>,
    waiting_since: Option<Instant>,
    time_waited: Duration,
    notes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Tunnel,
    /// One plain HTTP request.
    Request,
    /// A port of the session's loopback stands for the same port of the machine's.
    Mirror,
}

pub(crate) struct Connection {
    pub stream: TcpStream,
    /// Present if the stream leads to an HTTP proxy, which is to be sent the request.
    pub via: Option<Upstream>,
}

pub(crate) enum Failure {
    Malformed(String),
    Refused(String),
    Unreachable(String),
    /// The program gave up while a person was asked. It has reported a failure, so nothing may be sent for it.
    Abandoned,
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error.to_string())
    }
}

impl Gate {
    /// The observer is given the awaited hosts and the notes, whenever either changes.
    pub fn new(
        order: Order,
        loopback: Option<Arc<Loopback>>,
        observer: impl Fn(&[Host], &[String]) + Send + Sync + 'static,
    ) -> Self {
        let (state, is_closed) = Default::default();
        Self { order, loopback, observer: Box::new(observer), state, is_closed }
    }

    /// How long the command has been kept waiting for verdicts.
    pub fn time_waited(&self) -> Duration {
        let state = self.state.lock();
        state.time_waited + state.waiting_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    pub fn awaited(&self) -> Vec<Host> {
        self.state.lock().awaited.clone()
    }

    /// For a command that has failed while these hosts were awaited. They have had their verdicts since.
    pub fn note_late_verdicts(&self, hosts: &[Host]) {
        for host in hosts {
            let verdict = self.state.lock().verdicts.get(host).and_then(|verdict| verdict.get().cloned());
            if verdict == Some(Ok(())) {
                self.note(format!("The command gave up before the user allowed {host}. Run it again."));
            }
        }
    }

    /// Sentences for the model, about what was refused or could not be reached.
    pub(crate) fn notes(&self) -> Vec<String> {
        self.state.lock().notes.clone()
    }

    pub(crate) fn settings(&self) -> &UserSettings {
        &self.order.settings
    }

    /// Ends every wait for a verdict.
    pub(crate) fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn connect(
        &self,
        target: &Target,
        purpose: Purpose,
        client: &mut Client,
    ) -> Result<Connection, Failure> {
        if let Some(objection) = self.order.secrets.objection_to(&target.name) {
            let why = format!("the name of its host {objection}, so a quote may be missing");
            return Err(Failure::Refused(self.note(format!("A connection was refused: {why}."))));
        }
        self.find_a_way(target, purpose, client).map_err(|failure| match failure {
            Failure::Refused(why) => {
                Failure::Refused(self.note(format!("The connection to {target} was refused: {why}.")))
            }
            Failure::Unreachable(why) => {
                Failure::Unreachable(self.note(format!("{target} could not be reached: {why}.")))
            }
            other => other,
        })
    }

    fn find_a_way(
        &self,
        target: &Target,
        purpose: Purpose,
        client: &mut Client,
    ) -> Result<Connection, Failure> {
        let direct = |stream| Connection { stream, via: None };
        let with_port = |address: &IpAddr| SocketAddr::new(*address, target.port);
        let mut addresses = target.plain_addresses();
        if let Some(addresses) = addresses.as_mut().filter(|_| target.is_loopback()) {
            let own = self.loopback.as_ref().filter(|_| purpose != Purpose::Mirror);
            if let Some(stream) =
                own.and_then(|own| addresses.iter().find_map(|at| own.connect(with_port(at)).ok()))
            {
                return Ok(direct(stream));
            }
            // Nobody should be asked about a server that is not there, such as the agent's own while it starts.
            addresses.retain(|address| may_be_listening(with_port(address)));
            if addresses.is_empty() {
                return Err(Failure::Unreachable("nothing listens there".to_owned()));
            }
        }
        if let Some(proxy) = self.order.settings.proxy_for(target, purpose == Purpose::Tunnel) {
            self.permit(
                target,
                addresses.iter().flatten().copied().find(|address| is_private(*address)),
                client,
            )?;
            return through(proxy, target, purpose)
                .map_err(|error| Failure::Unreachable(format!("the user's own proxy failed: {error}")));
        }
        let addresses = match addresses {
            Some(addresses) => addresses,
            None => self.look_up(target, client)?,
        };
        let (private, public): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|address| is_private(*address));
        let pinned = private.into_iter().min().filter(|_| public.is_empty());
        self.permit(target, pinned, client)?;
        Ok(direct(connect_to_any(public.iter().chain(&pinned).map(with_port).collect())?))
    }

    /// The name of one of the user's own registries gives nothing away, so a private one takes only one question.
    fn look_up(&self, target: &Target, client: &mut Client) -> Result<Vec<IpAddr>, Failure> {
        if !self.order.settings.names_registry(target) {
            self.permit(target, None, client)?;
        }
        let found = (target.name.as_str(), target.port).to_socket_addrs()?;
        Ok(found.map(|address| address.ip().to_canonical()).collect())
    }

    fn permit(
        &self,
        target: &Target,
        private_address: Option<IpAddr>,
        client: &mut Client,
    ) -> Result<(), Failure> {
        let address = private_address.map(|address| address.to_string());
        let host = Host { name: target.name.clone(), port: target.port, address };
        let verdict = {
            let verdicts = &mut self.state.lock().verdicts;
            if verdicts.len() >= limits::HOSTS && !verdicts.contains_key(&host) {
                return Err(Failure::Refused(format!("one command may try only {} hosts", limits::HOSTS)));
            }
            verdicts.entry(host.clone()).or_default().clone()
        };
        let started = Instant::now();
        let verdict = verdict.get_or_init(|| self.ask(&host)).clone();
        // The note must be there before anybody can see that the wait is over.
        if let Err(why) = &verdict {
            self.note(format!("The connection to {target} was refused: {why}."));
        }
        self.stop_awaiting(&host);
        verdict.map_err(Failure::Refused)?;
        // A program that was not kept waiting may have closed its side only because it has said all.
        if started.elapsed() > LONG_WAIT && client.has_hung_up() { Err(Failure::Abandoned) } else { Ok(()) }
    }

    fn ask(&self, host: &Host) -> Result<(), String> {
        let Order { desk, session, id, .. } = &self.order;
        let started = Instant::now();
        desk.ask(&Request { session: session.clone(), id: id.clone(), host: host.clone() }, || {
            let mut state = self.state.lock();
            if started.elapsed() > LONG_WAIT && !state.awaited.contains(host) {
                state.awaited.push(host.clone());
                state.waiting_since.get_or_insert(started);
                (self.observer)(&state.awaited, &state.notes);
            }
            !self.is_closed.load(Ordering::Relaxed)
        })
    }

    fn stop_awaiting(&self, host: &Host) {
        let mut state = self.state.lock();
        let Some(place) = state.awaited.iter().position(|awaited| awaited == host) else { return };
        state.awaited.remove(place);
        if state.awaited.is_empty() {
            let waited = state.waiting_since.take().map(|since| since.elapsed()).unwrap_or_default();
            state.time_waited += waited;
        }
        (self.observer)(&state.awaited, &state.notes);
    }

    fn note(&self, note: String) -> String {
        let mut state = self.state.lock();
        if state.notes.len() < limits::NOTES && !state.notes.contains(&note) {
            state.notes.push(note.clone());
            (self.observer)(&state.awaited, &state.notes);
        }
        note
    }
}

fn through(proxy: &str, target: &Target, purpose: Purpose) -> io::Result<Connection> {
    let upstream = Upstream::parse(proxy)?;
    // Many proxies allow a tunnel only to port 443.
    if purpose == Purpose::Request && upstream.speaks_http() {
        return Ok(Connection { stream: upstream.connect()?, via: Some(upstream) });
    }
    Ok(Connection { stream: upstream.tunnel(target)?, via: None })
}
