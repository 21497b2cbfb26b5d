//! One client's socket: requests in, in order, and its outbox out.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use sidekeep_domain::Environment;
use sidekeep_host::{Store, git_branch};
use sidekeep_protocol::lines::{Line, Lines};
use sidekeep_protocol::link::{Connected, LINK_VERSION};
use sidekeep_protocol::outbox::{self, Framing, Outbox};
use sidekeep_protocol::rpc::{Incoming, Malformed, to_raw};
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, VERSION, limits};
use sidekeep_sandbox::Reach;
use tokio::io::{BufReader, BufWriter};
use tokio::net::UnixStream;
use tokio::net::unix::OwnedReadHalf;
use tokio::sync::oneshot;

use crate::inbox::{ClientId, Inbox, Message};
use crate::reader::{Hidden, Reader};
use crate::request::{Call, Request};
use crate::situation::modified_files;
use crate::workers::Workers;
use crate::workers::watching::cut_all;

/// A front has checked the frame already, and may have added to it.
const LINE_BYTES: usize = 2 * limits::FRAME;
/// Past this backlog no further request is read. Only unread answers can add up to it.
const BACKLOG_THAT_PAUSES_INPUT: usize = 64 << 20;

pub struct Connection {
    pub client: ClientId,
    pub reader: Arc<Reader>,
    /// This is absent when no service runs, and the journal is only read.
    pub writer: Option<Inbox>,
    pub workers: Option<Workers>,
}

impl Connection {
    pub async fn serve(self, socket: UnixStream) {
        let (input, output) = socket.into_split();
        let (outbox, delivery) = outbox::open();
        self.tell(Message::Joined(self.client, outbox.clone()));
        let receiving = async {
            self.receive(input, &outbox).await;
            self.tell(Message::Left(self.client));
        };
        let delivering = async {
            let on_mark = || self.tell(Message::CaughtUp(self.client));
            // A client that can no longer be written to may have sent requests that still count.
            if delivery.write_to(BufWriter::new(output), Framing::Lines, on_mark).await.is_err() {
                std::future::pending::<()>().await;
            }
        };
        tokio::select! {
            () = receiving => {}
            () = delivering => self.tell(Message::Left(self.client)),
        }
    }

    async fn receive(&self, input: OwnedReadHalf, outbox: &Outbox) {
        let mut lines = Lines::new(BufReader::new(input), LINE_BYTES);
        let mut root = PathBuf::new();
        let mut environment = None;
        while let Ok(Some(line)) = lines.next().await {
            let message = match line {
                Line::Whole(bytes) => Incoming::parse_relayed(&bytes),
                Line::TooLong => Err(Malformed::too_large()),
            };
            match message {
                Ok(Incoming::Call { id: Some(id), method, params }) => {
                    match Call::parse(id.clone(), &method, params) {
                        Ok(call) => {
                            if let Request::Connect(connect) = &call.request {
                                root.clone_from(&connect.workspace);
                                environment = connect.environment.clone().map(Environment::from_iter);
                            }
                            if let (Request::Prompt(prompt), Some(environment)) =
                                (&call.request, &environment)
                            {
                                self.find_modified_files(&prompt.session_id, &root, environment).await;
                            }
                            self.carry_out(call, &root, environment.as_ref(), outbox).await;
                        }
                        Err(refusal) => outbox.answer(&id, &Err(refusal)),
                    }
                }
                Ok(_) => {}
                Err(malformed) => outbox.send(malformed.response()),
            }
            outbox.backlog_below(BACKLOG_THAT_PAUSES_INPUT).await;
        }
    }

    /// Returns once the request has taken effect, so that the next one sees it.
    async fn carry_out(&self, call: Call, root: &Path, environment: Option<&Environment>, outbox: &Outbox) {
        let id = call.id.clone();
        if self.writer.is_some()
            && matches!(call.request, Request::Revert(_) | Request::RevertHunk(_) | Request::Reject(_))
        {
            self.take_in_background_changes().await;
        }
        if self.writer.is_some() && !self.reader.suffices_for(&call) {
            let call = if call.needs_preparing() {
                let session = call.request.session_shown_a_hunk().cloned();
                let hidden = self.hidden_from(session, environment).await;
                self.consult_reader(root, move |reader, root| reader.prepare(call, root, &hidden)).await
            } else {
                Ok(call)
            };
            match call {
                Ok(call) => self.ask_writer(call).await,
                Err(refusal) => outbox.answer(&id, &Err(refusal)),
            }
        } else if matches!(call.request, Request::Connect(_)) {
            outbox.answer(
                &id,
                &Ok(to_raw(&Connected {
                    version: VERSION.to_owned(),
                    yielding: false,
                    link_version: LINK_VERSION,
                })),
            );
        } else {
            let answer = self.consult_reader(root, move |reader, root| reader.answer(&call.request, root));
            outbox.answer(&id, &answer.await);
        }
    }

    /// What a hunk must not show the model of this session.
    async fn hidden_from(&self, session: Option<SessionId>, environment: Option<&Environment>) -> Hidden {
        let (Some(session), Some(environment), Some(workers)) = (session, environment, &self.workers) else {
            return Hidden::default();
        };
        let (asker, settings) = oneshot::channel();
        self.tell(Message::SettingsWanted(asker));
        // A writer that has gone commits nothing.
        let Ok(config) = settings.await else { return Hidden::default() };
        let known = workers.known_secrets(session, config, environment.clone()).await;
        Hidden { environment: Some(environment.clone()), known: Arc::new(known) }
    }

    /// Asks git before a session's first prompt. That happens here, so that the writer never waits for it.
    async fn find_modified_files(&self, session: &SessionId, root: &Path, environment: &Environment) {
        if git_branch(root).is_none() {
            return;
        }
        let id = session.clone();
        let is_first = self.consult_reader(root, move |reader, _| {
            reader.read(|journal| {
                Ok(journal.latest(&id, &["ContextEpoch"], journal.last_sequence(&id)?, 1)?.is_empty())
            })
        });
        if !is_first.await.unwrap_or(false) {
            return;
        }
        let reach = Reach::of(root, &self.reader.writable.lock(), environment);
        if let Some(files) = modified_files(root, &reach, environment).await {
            self.tell(Message::FoundModified(session.clone(), files));
        }
    }

    /// A revert must know what commands in the background have changed until now.
    async fn take_in_background_changes(&self) {
        let folder = self.reader.versions.folder().with_file_name(Store::RECORDINGS);
        tokio::task::spawn_blocking(move || cut_all(&folder)).await.ok();
        let (done, is_done) = oneshot::channel();
        self.tell(Message::Recorded(Some(done)));
        is_done.await.ok();
    }

    async fn ask_writer(&self, call: Call) {
        let (done, is_done) = oneshot::channel();
        self.tell(Message::Called { client: self.client, call: Box::new(call), done });
        is_done.await.ok();
    }

    async fn consult_reader<T: Send + 'static>(
        &self,
        root: &Path,
        ask: impl FnOnce(&Reader, &Path) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (reader, root) = (self.reader.clone(), root.to_owned());
        let answer = tokio::task::spawn_blocking(move || ask(&reader, &root)).await;
        answer.map_err(|error| Refusal::new(ErrorCode::ServiceUnavailable, error.to_string()))?
    }

    fn tell(&self, message: Message) {
        if let Some(writer) = &self.writer {
            writer.send(message);
        }
    }
}
