//! Gives commands and `fetch` their way to the network, and hears when one of them asks about a host.

use std::time::Duration;

use sidekeep_domain::ToolOutcome;
use sidekeep_engine::{Job, background_id};
use sidekeep_host::os::BackEnds;
use sidekeep_network::{Gate, Mailbox, Order, SecretNames, UserSettings, download, parse_url};
use sidekeep_protocol::facts::ToolStatus;
use sidekeep_sandbox::NetworkOrder;
use sidekeep_tools::ShowPage;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tracing::warn;

use super::{Assignment, Workers};
use crate::inbox::{Inbox, Message};

/// How long a page may take to become Markdown.
const CONVERSION: Duration = Duration::from_secs(30);
/// How often the mailbox is looked at if its bell could not be made, as on a full disk.
const WITHOUT_A_BELL: Duration = Duration::from_secs(1);

impl Workers {
    /// It reads files, and so it blocks.
    fn gate_order(&self, assignment: &Assignment, id: String, adds_logins: bool) -> Order {
        let Assignment { environment, root, commands, ticket, .. } = assignment;
        let settings = UserSettings::read(environment, root);
        let settings = if adds_logins { settings } else { settings.without_logins() };
        let secrets = SecretNames::of(self.guard(assignment, None).known_values());
        Order {
            mailbox: commands.loopbacks.mailbox(),
            session: ticket.session.clone(),
            id,
            settings,
            secrets,
        }
    }

    /// Gives `None` where the system allows no shared loopback. The command then has one to itself, and no proxy.
    pub(super) async fn network_order(
        &self,
        assignment: &Assignment,
        id: &str,
        adds_logins: bool,
    ) -> Option<NetworkOrder> {
        let (workers, assignment, id) = (self.clone(), assignment.clone(), id.to_owned());
        let order = move || {
            let (loopbacks, scratch) = (&assignment.commands.loopbacks, &assignment.commands.scratch);
            if BackEnds::current() == BackEnds::Linux {
                let held = loopbacks.of(&assignment.ticket.session, scratch);
                held.inspect_err(|error| warn!(%error, "cannot make a session's loopback")).ok()?;
            }
            let store = loopbacks.store.folder().to_owned();
            Some(NetworkOrder {
                store,
                loopback: scratch.loopback(),
                gate: workers.gate_order(&assignment, id, adds_logins),
            })
        };
        self.runtime.spawn_blocking(order).await.ok()?
    }

    pub(super) async fn fetch(
        &self,
        assignment: &Assignment,
        job: &Job,
        url: &str,
        show: ShowPage,
    ) -> ToolOutcome {
        let id = background_id(job.sequence);
        let (workers, its_assignment, its_id) = (self.clone(), assignment.clone(), id.clone());
        let gate = move || {
            let Assignment { ticket, commands, config, .. } = &its_assignment;
            let has_servers = config.settings.sandbox.enabled && commands.in_background > 0;
            let loopback =
                has_servers.then(|| commands.loopbacks.of(&ticket.session, &commands.scratch).ok());
            Gate::new(workers.gate_order(&its_assignment, its_id, false), loopback.flatten(), |_, _| {})
        };
        let (scratch, secrets) = (assignment.commands.scratch.clone(), self.secrets_of(assignment));
        let keep = move |text: &str| {
            let mut text = text.to_owned();
            secrets.redact(&mut text);
            scratch.keep_output(&id, &text).ok().map(|()| id.clone())
        };
        let fetch = async {
            let gate = self.runtime.spawn_blocking(gate).await.map_err(|error| error.to_string())?;
            let page = download(parse_url(url)?, gate).await?;
            let shown =
                tokio::time::timeout(CONVERSION, self.runtime.spawn_blocking(move || show(page, &keep)))
                    .await;
            shown.ok().and_then(Result::ok).ok_or_else(|| "the page is too intricate to be read".to_owned())
        };
        match assignment.stop.run_until_cancelled(fetch).await {
            Some(outcome) => outcome.unwrap_or_else(ToolOutcome::error),
            None => ToolOutcome::not_ok(ToolStatus::Interrupted, "the call was interrupted"),
        }
    }
}

/// Tells the writer each time that the mailbox's bell rings. The bell is in place when this returns.
pub fn listen_to_mailbox(mailbox: &Mailbox, inbox: Inbox) {
    let bell = mailbox.open_bell().and_then(pipe::Receiver::from_file);
    let mut bell = bell.inspect_err(|error| warn!(%error, "cannot make the bell for hosts")).ok();
    tokio::spawn(async move {
        let mut rings = [0; 512];
        loop {
            let has_rung = match &mut bell {
                Some(bell) => bell.read(&mut rings).await.is_ok_and(|count| count > 0),
                None => false,
            };
            if !has_rung {
                tokio::time::sleep(WITHOUT_A_BELL).await;
            }
            inbox.send(Message::HostsWanted);
        }
    });
}
