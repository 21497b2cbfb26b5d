//! What a command's proxy tells the service: which hosts it waits for, and what the model should know.

use std::sync::Arc;
use std::time::Duration;
use std::{fs, io, thread};

use serde::{Deserialize, Serialize};
use sidekeep_files::text::add_note;
use sidekeep_host::os::loopback::Loopback;
use sidekeep_network::Gate;
use sidekeep_protocol::facts::Host;
use sidekeep_sandbox::{Network, NetworkOrder};

use crate::spool::Spool;

const VERDICT_POLL: Duration = Duration::from_millis(50);

#[derive(Default, Serialize, Deserialize)]
pub struct HostNews {
    pub awaited: Vec<Host>,
    notes: Vec<String>,
}

impl HostNews {
    pub fn load(spool: &Spool) -> Self {
        fs::read(spool.hosts()).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    }

    pub fn add_to(&self, output: &mut String) {
        self.notes.iter().for_each(|note| add_note(output, note));
        if let Some(host) = self.awaited.first() {
            add_note(
                output,
                &format!("The user has not yet said whether the command may connect to {host}."),
            );
        }
    }

    fn save(&self, spool: &Spool) -> io::Result<()> {
        let draft = spool.hosts().with_extension("draft");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, spool.hosts())
    }
}

pub fn start_network(
    order: &NetworkOrder,
    spool: &Spool,
    is_background: bool,
    earlier: Option<Arc<Loopback>>,
) -> io::Result<Network> {
    let spool = spool.clone();
    // A full disk must not stop the command.
    let tell = move |awaited: &[Host], notes: &[String]| {
        HostNews { awaited: awaited.to_vec(), notes: notes.to_vec() }.save(&spool).ok();
    };
    Network::start(order, is_background, earlier, |order, loopback| Gate::new(order, loopback, tell))
        .map_err(|error| io::Error::other(format!("its network could not be made ({error})")))
}

/// A program may lose patience before a person answers. Its question then stays open, or a model whose user is away
/// would only try again and again. The service ends the wait if the turn is stopped.
pub fn wait_for_late_verdicts(gate: &Gate, awaited: &[Host]) {
    while !gate.awaited().is_empty() {
        thread::sleep(VERDICT_POLL);
    }
    gate.note_late_verdicts(awaited);
}
