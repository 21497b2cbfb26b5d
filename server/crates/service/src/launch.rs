//! A service's life: it takes the lock, listens, and leaves nothing behind.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use sidekeep_host::{Folders, ServiceLock, Store, random_id, socket};
use sidekeep_journal::Journal;
use sidekeep_network::Mailbox;
use sidekeep_protocol::{ErrorCode, Refusal, SessionId, VERSION};
use tokio::net::UnixStream;
use tokio::runtime;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tracing::{info, warn};

use crate::clock::SystemClock;
use crate::connection::Connection;
use crate::inbox::{ClientId, Inbox, Message};
use crate::log;
use crate::past::unreadable;
use crate::reader::Reader;
use crate::workers::network::listen_to_mailbox;
use crate::workers::{Erasing, Workers};
use crate::writer::{Outside, Writer};

/// How long an exit waits for clients to take their last messages, and for a file to be finished.
const EXIT_TIMEOUT: Duration = Duration::from_secs(1);

/// The shell parser recurses. Only what is used of it takes memory.
const WRITER_STACK: usize = 64 << 20;

pub struct Options {
    pub folders: Folders,
    /// The user's home folder, where other agents keep instructions, skills and commands.
    pub home: Option<PathBuf>,
    pub store: Store,
    pub workspace: PathBuf,
    /// With an environment, open turns go on at once. Without one, they wait for the first front that brings one.
    pub environment: Option<BTreeMap<String, String>>,
}

#[derive(Debug)]
pub enum ServeError {
    AlreadyRunning,
    Failed(String),
}

impl From<io::Error> for ServeError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// Runs the service on a runtime of its own, until it is stopped or has been idle long enough.
pub fn serve(options: Options, on_ready: impl FnOnce()) -> Result<(), ServeError> {
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    let signals = runtime.block_on(async { Signals::catch() })?;
    options.store.make_private()?;
    let lock = ServiceLock::take(&options.store)?.ok_or(ServeError::AlreadyRunning)?;
    let log = options.store.log();
    log::start(log.clone())
        .map_err(|error| ServeError::Failed(format!("cannot open {}: {error}", log.display())))?;
    info!(version = VERSION, pid = std::process::id(), workspace = ?options.workspace, "started");

    let served = runtime.block_on(run(options, &lock, signals, on_ready));
    runtime.shutdown_timeout(EXIT_TIMEOUT);
    match &served {
        Ok(()) => info!("exited"),
        Err(error) => warn!(?error, "failed"),
    }
    served
}

/// A service inside the calling process that takes no lock and writes nothing.
pub fn read_only(store: Option<Store>) -> Result<UnixStream, Refusal> {
    let (ours, theirs) =
        UnixStream::pair().map_err(|error| Refusal::new(ErrorCode::ServiceUnavailable, error.to_string()))?;
    // A service of an earlier release may be at work on the open turns.
    let has_service = store.as_ref().is_some_and(|store| matches!(ServiceLock::holder(store), Ok(Some(_))));
    let reader = Arc::new(Reader::new(store));
    if has_service {
        reader.wake();
    }
    tokio::spawn(Connection { client: ClientId(0), reader, writer: None, workers: None }.serve(ours));
    Ok(theirs)
}

/// These are caught before the lock is taken, since whoever finds our process id may use it at once.
struct Signals {
    terminate: Signal,
    interrupt: Signal,
    hang_up: Signal,
    listen: Signal,
    /// Caught, a file-size limit fails one commit. Uncaught, it would kill the service.
    _file_size: Signal,
}

impl Signals {
    fn catch() -> io::Result<Self> {
        Ok(Self {
            terminate: signal(SignalKind::terminate())?,
            interrupt: signal(SignalKind::interrupt())?,
            hang_up: signal(SignalKind::hangup())?,
            listen: signal(SignalKind::user_defined1())?,
            _file_size: signal(SignalKind::from_raw(libc::SIGXFSZ))?,
        })
    }
}

async fn run(
    options: Options,
    lock: &ServiceLock,
    mut signals: Signals,
    on_ready: impl FnOnce(),
) -> Result<(), ServeError> {
    let store = options.store.clone();
    let path = store.journal();
    let journal =
        Journal::open(&path).map_err(|error| ServeError::Failed(unreadable(&path, error).message))?;
    let reader = Arc::new(Reader::new(Some(store.clone())));
    let mut listener = socket::listen(&store, lock)?;

    let (inbox, messages) = Inbox::open();
    listen_to_mailbox(&Mailbox::at(store.hosts()), inbox.clone());
    let erasing = Erasing::new(journal.eraser());
    let workers = Workers::new(
        runtime::Handle::current(),
        inbox.clone(),
        reader.clone(),
        options.folders.clone(),
        erasing,
    );
    let (finished, mut has_finished) = oneshot::channel();
    let (writer_reader, executor) = (reader.clone(), Box::new(workers.clone()));
    std::thread::Builder::new().name("writer".into()).stack_size(WRITER_STACK).spawn(move || {
        let outside = Outside {
            clock: Rc::new(SystemClock),
            executor,
            new_session_id: Box::new(|| SessionId(random_id(10))),
        };
        Writer::new(options, journal, writer_reader, outside).run(&messages);
        finished.send(()).ok();
    })?;
    on_ready();

    let mut connections = JoinSet::new();
    let mut client = ClientId(0);
    let ended = loop {
        tokio::select! {
            ended = &mut has_finished => break ended,
            accepted = listener.accept() => match accepted.and_then(|(stream, _)| admit(stream)) {
                Ok(stream) => {
                    client.0 += 1;
                    let (writer, workers) = (Some(inbox.clone()), Some(workers.clone()));
                    let connection = Connection { client, reader: reader.clone(), writer, workers };
                    connections.spawn(connection.serve(stream));
                }
                Err(error) => {
                    warn!(%error, "cannot accept a client");
                    // Out of file handles, the listener stays ready and the loop would spin.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            },
            Some(_) = connections.join_next() => {}
            _ = signals.terminate.recv() => inbox.send(Message::Stop),
            _ = signals.interrupt.recv() => inbox.send(Message::Stop),
            _ = signals.hang_up.recv() => inbox.send(Message::Stop),
            _ = signals.listen.recv() => if !socket::exists(&store) {
                match socket::listen(&store, lock) {
                    Ok(new) => listener = new,
                    Err(error) => warn!(%error, "cannot listen again"),
                }
            },
        }
    };
    socket::remove(&store, lock);
    drop(listener);
    tokio::time::timeout(EXIT_TIMEOUT, async { while connections.join_next().await.is_some() {} }).await.ok();
    ended.map_err(|_| ServeError::Failed(format!("the service failed; see {}", store.log().display())))
}

fn admit(stream: UnixStream) -> io::Result<UnixStream> {
    socket::check_same_user(&stream).map(|()| stream)
}
