//! The ports of sessions' loopbacks that a person has opened on the machine's.

use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::{fs, io};

use sidekeep_domain::Environment;
use sidekeep_engine::Session;
use sidekeep_host::os::BackEnds;
use sidekeep_host::process::detach;
use sidekeep_network::{Forward, UserSettings, servers_in};
use sidekeep_protocol::methods::{OpenPort, OpenedPort, OpenedPorts};
use sidekeep_protocol::rpc::{Answer, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId};
use sidekeep_sandbox::Reach;
use tracing::warn;

use super::context::Context;
use super::sessions::Sessions;

/// The ports that one session may have open.
const PORTS: usize = 32;

#[derive(Default)]
pub struct OpenPorts {
    /// A session's forwards are by their ports in the sandbox.
    by_session: BTreeMap<SessionId, BTreeMap<u16, Forward>>,
}

impl OpenPorts {
    pub fn open(
        &mut self,
        OpenPort { session_id: id, port, browser }: OpenPort,
        environment: &Environment,
        sessions: &mut Sessions,
        context: &Context,
    ) -> Answer {
        let failed = |error| {
            Refusal::new(ErrorCode::ServiceUnavailable, format!("the port cannot be opened: {error}"))
        };
        let mut listening = Vec::new();
        if is_at_work(sessions.load(&id)?.session()) && BackEnds::current() == BackEnds::Linux {
            let loopback = context.loopbacks.of(&id, &context.scratch(&id)).map_err(failed)?;
            listening =
                servers_in(&loopback, &UserSettings::read(environment, &context.root)).map_err(failed)?;
        }
        let mut ports = Vec::new();
        for port in choose(port, listening)? {
            let outer_port = self.forward(&id, port, port, context).map_err(failed)?;
            ports.push(OpenedPort { port, url: format!("http://localhost:{outer_port}/") });
        }
        if let ([only], Some(true)) = (&ports[..], browser) {
            let environment = context.secrets(environment).withhold(context.config(), environment);
            start_browser(&only.url, &environment, context)
                .unwrap_or_else(|error| warn!(%error, "cannot start a browser"));
        }
        Ok(to_raw(&OpenedPorts { ports }))
    }

    /// Opens again what was open when the last service died.
    pub fn adopt(&mut self, sessions: &Sessions, context: &Context) {
        for id in sessions.ids_where(|loaded| is_at_work(loaded.session())) {
            let saved = fs::read(context.scratch(&id).opened_ports()).unwrap_or_default();
            for (port, wanted) in serde_json::from_slice::<Vec<(u16, u16)>>(&saved).unwrap_or_default() {
                if let Err(error) = self.forward(&id, port, wanted, context) {
                    warn!(%error, port, "cannot open a port again");
                }
            }
        }
    }

    /// A session at rest gives back the machine's ports, and its loopback.
    pub fn reconcile(&mut self, id: &SessionId, sessions: &Sessions, context: &Context) {
        if !sessions.session(id).is_some_and(is_at_work) {
            context.loopbacks.release(id);
            if self.by_session.remove(id).is_some() {
                fs::remove_file(context.scratch(id).opened_ports()).ok();
            }
        }
    }

    /// Gives the machine's port.
    fn forward(&mut self, id: &SessionId, port: u16, wanted: u16, context: &Context) -> io::Result<u16> {
        let (forwards, scratch) = (self.by_session.entry(id.clone()).or_default(), context.scratch(id));
        if !forwards.contains_key(&port) {
            if forwards.len() >= PORTS {
                return Err(io::Error::other(format!("the session already has {PORTS} open")));
            }
            forwards.insert(port, Forward::start(context.loopbacks.of(id, &scratch)?, port, wanted)?);
            let pairs: Vec<_> = forwards.iter().map(|(port, forward)| (port, forward.outer_port)).collect();
            // Without this file, the port is merely not opened again after a crash.
            fs::write(scratch.opened_ports(), serde_json::to_vec(&pairs)?).ok();
        }
        Ok(forwards[&port].outer_port)
    }
}

fn is_at_work(session: &Session) -> bool {
    session.is_busy() || !session.background().is_empty()
}

fn choose(wanted: Option<u16>, listening: Vec<u16>) -> Result<Vec<u16>, Refusal> {
    let message = match wanted {
        _ if listening.is_empty() => {
            "no server listens in this session's sandbox. Ask the agent to start one in \
            the background. One that runs with the machine's network is on your localhost already"
                .to_owned()
        }
        None => return Ok(listening),
        Some(port) if listening.contains(&port) => return Ok(vec![port]),
        Some(port) => {
            let others: Vec<_> = listening.iter().map(u16::to_string).collect();
            format!("nothing listens on port {port} in this session's sandbox, only on {}", others.join(", "))
        }
    };
    Err(Refusal::new(ErrorCode::InvalidParams, message).with("field", "port"))
}

/// It does nothing for a client with no desktop, whose person is shown the address all the same.
fn start_browser(url: &str, environment: &Environment, context: &Context) -> io::Result<()> {
    let has_desktop = ["DISPLAY", "WAYLAND_DISPLAY"].into_iter().any(|name| environment.get(name).is_some());
    let chosen = environment.get("BROWSER").and_then(|list| list.split(':').next());
    let reach = Reach::of(&context.root, &context.config().settings.sandbox.writable, environment);
    let find = |name| Some((name, reach.find_program(name, &context.root, environment)?));
    let Some((name, program)) = chosen.into_iter().chain(has_desktop.then_some("xdg-open")).find_map(find)
    else {
        return Ok(());
    };
    let mut browser = Command::new(program);
    browser.arg0(name).arg(url).current_dir(environment.home()).env_clear().envs(environment.iter());
    browser.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    detach(&mut browser).spawn()?.wait().map(drop)
}
