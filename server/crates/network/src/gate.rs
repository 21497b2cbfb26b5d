//! Gets permission for each host that one command wants, and connects to it.
//!
//! A name is judged before it is looked up, since a look-up can itself carry data away. If it then leads to a private
//! address, that is judged too, and the connection goes to the very address that was judged.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustls::ClientConfig;
use serde::{Deserialize, Serialize};
use sidekeep_domain::is_a_registry;
use sidekeep_host::os::loopback::Loopback;
use sidekeep_protocol::SessionId;
use sidekeep_protocol::facts::Host;

use crate::address::{Target, is_private, may_be_listening};
use crate::certificates::Authority;
use crate::client::Client;
use crate::end::End;
use crate::limits;
use crate::login_use::PointedTo;
use crate::logins::Registry;
use crate::mailbox::{Mailbox, Request, Wish};
use crate::secret_names::SecretNames;
use crate::settings::UserSettings;
use crate::tls::Tls;
use crate::upstream::{Upstream, connect_to_any};

/// A verdict that takes longer than this is one that a person has to give, or a service that has died.
const LONG_WAIT: Duration = Duration::from_millis(250);

/// How the note begins that says that a login was not allowed.
pub const LOGIN_WITHHELD: &str = "The user's login is withheld from";

/// What a gate needs to know.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub mailbox: Mailbox,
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
    /// Present if a registry with a login speaks TLS.
    pub(crate) authority: Option<Authority>,
    pub(crate) pointed_to: PointedTo,
    trust: OnceLock<Result<Arc<ClientConfig>, String>>,
}

#[derive(Default)]
struct State {
    verdicts: BTreeMap<Host, Verdict>,
    /// The hosts whose verdicts are long in coming, and since when there has been one.
    awaited: Vec<Host>,
    waiting_since: Option<Instant>,
    time_waited: Duration,
    notes: Vec<String>,
    /// The registries whose TLS could not be opened. Their tunnels stay closed from then on.
    left_closed: BTreeSet<String>,
    /// The registries for which a program has accepted the proxy's certificate.
    opened: BTreeSet<String>,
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
    pub stream: Box<dyn End>,
    /// Present if the requests are to get this registry's login. The stream then has the registry's TLS.
    pub registry: Option<Registry>,
    /// Present if the stream leads to an HTTP proxy, which is to be sent the request.
    pub via: Option<Upstream>,
}

impl Connection {
    /// What the user's proxy needs of a request, if it is sent one: the start of its target, and whole lines of its head.
    pub fn for_the_users_proxy(&self, authority: &str) -> (String, String) {
        let parts = |upstream: &Upstream| (format!("http://{authority}"), upstream.authorization_header());
        self.via.as_ref().map(parts).unwrap_or_default()
    }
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
        let authority = order.settings.logins.need_tls().then(|| Authority::new().ok()).flatten();
        Self {
            order,
            loopback,
            observer: Box::new(observer),
            state: Mutex::default(),
            is_closed: AtomicBool::new(false),
            authority,
            pointed_to: PointedTo::default(),
            trust: OnceLock::new(),
        }
    }

    /// How long the command has been kept waiting for verdicts.
    pub fn time_waited(&self) -> Duration {
        let state = self.state.lock();
        state.time_waited + state.waiting_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    pub fn awaited(&self) -> Vec<Host> {
        self.state.lock().awaited.clone()
    }

    /// Tells the model of each of these hosts that was allowed only after its command had given up waiting.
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
        self.connect_with_any_login(target, purpose, client).map_err(|failure| match failure {
            Failure::Refused(why) => {
                Failure::Refused(self.note(format!("The connection to {target} was refused: {why}.")))
            }
            Failure::Unreachable(why) => {
                Failure::Unreachable(self.note(format!("{target} could not be reached: {why}.")))
            }
            other => other,
        })
    }

    /// A further connection to a registry that has been allowed, by the same way as the one that reached `peer`.
    pub(crate) fn connect_again(
        &self,
        registry: &Registry,
        purpose: Purpose,
        peer: Option<SocketAddr>,
    ) -> io::Result<Connection> {
        let target = Target { name: registry.name.clone(), port: registry.port };
        let mut connection = match self.settings().proxy_for(&target, purpose == Purpose::Tunnel) {
            Some(proxy) => self.through(proxy, &target, purpose, None)?,
            None => {
                let stream = connect_to_any(peer.into_iter().collect())?;
                Connection { stream: Box::new(stream), via: None, registry: None }
            }
        };
        if registry.has_tls {
            connection.stream = Box::new(Tls::connect(connection.stream, &registry.name, self.trust()?)?);
        }
        Ok(connection)
    }

    /// Stops adding a registry's login after TLS has failed on either side. A program's next try goes straight through.
    pub(crate) fn leave_closed(&self, registry: &Registry, why: &str) {
        self.state.lock().left_closed.insert(registry.authority());
        self.note(format!("The proxy could not add the user's login for {}: {why}.", registry.authority()));
    }

    /// Notes what a client did on seeing the proxy's certificate. Some object only by hanging up, but so does one that
    /// has opened more connections than it turns out to need.
    pub(crate) fn note_certificate_outcome(&self, registry: &Registry, has_asked: bool) {
        if has_asked {
            self.state.lock().opened.insert(registry.authority());
        } else if !self.state.lock().opened.contains(&registry.authority()) {
            self.leave_closed(registry, "the program does not accept the proxy's certificate");
        }
    }

    fn connect_with_any_login(
        &self,
        target: &Target,
        purpose: Purpose,
        client: &mut Client,
    ) -> Result<Connection, Failure> {
        let can_be_opened = |registry: &Registry| {
            purpose != Purpose::Request
                && client.trusts_the_proxy
                && self.authority.is_some()
                && !self.state.lock().left_closed.contains(&registry.authority())
        };
        let registry = self.settings().logins.registry_at(target);
        let registry = registry.filter(|registry| !registry.has_tls || can_be_opened(registry));
        let connection = self.permit_and_connect(target, purpose, registry, client)?;
        let Some(registry) = connection.registry.clone().filter(|registry| registry.has_tls) else {
            return Ok(connection);
        };
        // The login goes only to a server that proves to be the registry.
        match self.trust().and_then(|trust| Tls::connect(connection.stream, &registry.name, trust)) {
            Ok(stream) => Ok(Connection { stream: Box::new(stream), via: None, registry: Some(registry) }),
            Err(error) => {
                self.leave_closed(&registry, &format!("TLS with it failed ({error})"));
                self.permit_and_connect(target, purpose, None, client)
            }
        }
    }

    fn trust(&self) -> io::Result<Arc<ClientConfig>> {
        let read = || self.settings().certificates.client().map_err(|error| error.to_string());
        self.trust.get_or_init(read).clone().map_err(io::Error::other)
    }

    fn permit_and_connect(
        &self,
        target: &Target,
        purpose: Purpose,
        registry: Option<&Registry>,
        client: &mut Client,
    ) -> Result<Connection, Failure> {
        let with_port = |address: &IpAddr| SocketAddr::new(*address, target.port);
        let mut addresses = target.plain_addresses();
        if let Some(addresses) = addresses.as_mut().filter(|_| target.is_loopback()) {
            let own = self.loopback.as_ref().filter(|_| purpose != Purpose::Mirror);
            if let Some(stream) =
                own.and_then(|own| addresses.iter().find_map(|at| own.connect(with_port(at)).ok()))
            {
                return Ok(Connection { stream: Box::new(stream), via: None, registry: None });
            }
            // Nobody should be asked about a server that is not there, such as the agent's own while it starts.
            addresses.retain(|address| may_be_listening(with_port(address)));
            if addresses.is_empty() {
                return Err(Failure::Unreachable("nothing listens there".to_owned()));
            }
        }
        if let Some(proxy) = self.order.settings.proxy_for(target, purpose == Purpose::Tunnel) {
            let private = addresses.iter().flatten().copied().find(|address| is_private(*address));
            let registry = self.permit_with_login(target, private, registry, client)?;
            return self
                .through(proxy, target, purpose, registry)
                .map_err(|error| Failure::Unreachable(format!("the user's own proxy failed: {error}")));
        }
        let addresses = match addresses {
            Some(addresses) => addresses,
            None => self.look_up(target, registry, client)?,
        };
        let (private, public): (Vec<_>, Vec<_>) =
            addresses.into_iter().partition(|address| is_private(*address));
        let pinned = private.into_iter().min().filter(|_| public.is_empty());
        let registry = self.permit_with_login(target, pinned, registry, client)?;
        let stream = connect_to_any(public.iter().chain(&pinned).map(with_port).collect())?;
        Ok(Connection { stream: Box::new(stream), via: None, registry })
    }

    fn through(
        &self,
        proxy: &str,
        target: &Target,
        purpose: Purpose,
        registry: Option<Registry>,
    ) -> io::Result<Connection> {
        let upstream = Upstream::parse(proxy)?;
        let stream = upstream.connect(|| self.trust())?;
        // Many proxies allow a tunnel only to port 443.
        if purpose == Purpose::Request && upstream.speaks_http() {
            return Ok(Connection { stream, via: Some(upstream), registry });
        }
        upstream.tunnel(&*stream, target)?;
        Ok(Connection { stream, via: None, registry })
    }

    /// The name of a common registry or of the user's own gives nothing away, so a private one takes only one question.
    fn look_up(
        &self,
        target: &Target,
        registry: Option<&Registry>,
        client: &mut Client,
    ) -> Result<Vec<IpAddr>, Failure> {
        if !self.order.settings.names_registry(target) && !is_a_registry(&host_of(target, None)) {
            self.permit_with_login(target, None, registry, client)?;
        }
        let found = (target.name.as_str(), target.port).to_socket_addrs()?;
        Ok(found.map(|address| address.ip().to_canonical()).collect())
    }

    /// Gives the registry back if its login is allowed too. A person's answer holds for both, but a rule can allow the
    /// host alone.
    fn permit_with_login(
        &self,
        target: &Target,
        private_address: Option<IpAddr>,
        registry: Option<&Registry>,
        client: &mut Client,
    ) -> Result<Option<Registry>, Failure> {
        let host = host_of(target, private_address);
        if let Some(registry) = registry {
            match self.permit(target, self.settings().logins.question(registry, &host), client) {
                Err(Failure::Refused(_)) => {}
                verdict => return verdict.map(|()| Some(registry.clone())),
            }
        }
        self.permit(target, host, client).map(|()| None)
    }

    fn permit(&self, target: &Target, host: Host, client: &mut Client) -> Result<(), Failure> {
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
            self.note(match host.with_login {
                true => format!("{LOGIN_WITHHELD} {target}: {why}."),
                false => format!("The connection to {target} was refused: {why}."),
            });
        }
        self.stop_awaiting(&host);
        verdict.map_err(Failure::Refused)?;
        // A program that was not kept waiting may have closed its side only because it has said all.
        if started.elapsed() > LONG_WAIT && client.has_hung_up() { Err(Failure::Abandoned) } else { Ok(()) }
    }

    fn ask(&self, host: &Host) -> Result<(), String> {
        let Order { mailbox, session, id, .. } = &self.order;
        let started = Instant::now();
        mailbox.ask(
            &Request { session: session.clone(), id: id.clone(), wish: Wish::Host(host.clone()) },
            || {
                let mut state = self.state.lock();
                if started.elapsed() > LONG_WAIT && !state.awaited.contains(host) {
                    state.awaited.push(host.clone());
                    state.waiting_since.get_or_insert(started);
                    (self.observer)(&state.awaited, &state.notes);
                }
                !self.is_closed.load(Ordering::Relaxed)
            },
        )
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

    pub(crate) fn note(&self, note: String) -> String {
        let mut state = self.state.lock();
        if state.notes.len() < limits::NOTES && !state.notes.contains(&note) {
            state.notes.push(note.clone());
            (self.observer)(&state.awaited, &state.notes);
        }
        note
    }
}

fn host_of(target: &Target, private_address: Option<IpAddr>) -> Host {
    let address = private_address.map(|address| address.to_string());
    Host { address, ..Host::new(&target.name, target.port) }
}
