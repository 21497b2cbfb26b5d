//! The messages that connections and workers send to the writer.

use std::sync::{Arc, mpsc};

use sidekeep_config::Config;
use sidekeep_protocol::facts::ModifiedFiles;
use sidekeep_protocol::outbox::Outbox;
use sidekeep_protocol::{Refusal, SessionId};
use tokio::sync::oneshot;

use crate::executor::{Generated, Report, Ticket};
use crate::request::Call;
use crate::writer::{FetchedPrompt, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClientId(pub u64);

pub enum Message {
    Joined(ClientId, Outbox),
    Called {
        client: ClientId,
        call: Box<Call>,
        /// The client's next request is read once this is dropped.
        done: oneshot::Sender<()>,
    },
    /// A long read has ended, and this goes on with its result.
    Read(Box<dyn FnOnce(&mut Writer) + Send>),
    /// A client has been sent everything up to its outbox's mark.
    CaughtUp(ClientId),
    Left(ClientId),
    Reported(Ticket, Box<Report>),
    Assisted(Ticket, Box<Result<Generated, Refusal>>),
    /// A command that ran in the background has ended.
    CommandEnded {
        session: SessionId,
        id: String,
        message: String,
    },
    /// Commands in the background may have listed changes. The sender is dropped once those are in the journal.
    Recorded(Option<oneshot::Sender<()>>),
    /// An MCP server has given the text of a prompt, or failed to.
    PromptFetched(Box<FetchedPrompt>),
    /// A session's first prompt is about to come, and these files have changes before it.
    FoundModified(SessionId, ModifiedFiles),
    /// A connection needs the settings as they are now.
    SettingsWanted(oneshot::Sender<Arc<Config>>),
    /// A command has left a slip in the mailbox for hosts.
    HostsWanted,
    Stop,
}

#[derive(Clone)]
pub struct Inbox(mpsc::Sender<Message>);

impl Inbox {
    pub fn open() -> (Self, mpsc::Receiver<Message>) {
        let (sender, receiver) = mpsc::channel();
        (Self(sender), receiver)
    }

    /// A message is dropped if the writer has gone, since the process is then about to follow.
    pub fn send(&self, message: Message) {
        self.0.send(message).ok();
    }
}
