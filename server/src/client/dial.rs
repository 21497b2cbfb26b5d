//! Gets a greeted connection, whatever state the last service left behind.

use std::io::ErrorKind;
use std::time::Duration;

use sidekeep_host::{ServiceLock, Store, process, socket};
use sidekeep_protocol::link::{Connect, Connected, LINK_VERSION};
use sidekeep_protocol::methods::{Interrupt, Kind, Method};
use sidekeep_protocol::{ErrorCode, Refusal, VERSION, rpc};
use tokio::time::{sleep, timeout};

use super::connection::{Connection, Peer};
use super::launch::{Launched, launch};
use super::{Target, stop, unavailable};

const DEADLINE: Duration = Duration::from_secs(30);
/// This is more than the crashes that pause a turn, so that a turn that brings the service down gets its pause.
const MOST_LAUNCHES: u32 = 5;
/// The pause between tries doubles up to this. A service that is starting or exiting needs less.
const LONGEST_PAUSE: Duration = Duration::from_millis(64);

/// `Kind::Follows` creates no store. `Kind::Reads` neither starts a service nor gives one an environment.
pub async fn dial(
    mut target: Target,
    name: &'static str,
    need: Kind,
    interrupts: Vec<Interrupt>,
) -> Result<Connection, Refusal> {
    let store = match (need, target.store()?) {
        (Kind::Reads, None) => return read_journal(target, name, None).await,
        (Kind::Reads, Some(store)) => store,
        (Kind::Follows, None) => {
            let workspace = target.workspace.display();
            return Err(unavailable(format!("the workspace {workspace} or its state was moved or deleted")));
        }
        (Kind::Follows | Kind::Consults | Kind::Changes, _) => target.claim_store()?,
    };
    match timeout(DEADLINE, reach_service(&target, name, &store, need != Kind::Reads, &interrupts)).await {
        Ok(Ok(Some(connection))) => Ok(connection),
        Ok(Ok(None)) => read_journal(target, name, Some(store)).await,
        Ok(Err(refusal)) => Err(refusal),
        Err(_) => {
            let holder = ServiceLock::holder(&store).ok().flatten();
            let process = holder.map(|pid| format!(" (process {pid})")).unwrap_or_default();
            let (seconds, log) = (DEADLINE.as_secs(), store.log());
            let message =
                format!("the service{process} did not answer in {seconds} s; see {}", log.display());
            Err(unavailable(message))
        }
    }
}

pub async fn watch(target: Target, name: &'static str) -> Result<Connection, Refusal> {
    let store = target.store()?;
    read_journal(target, name, store).await
}

pub fn keeps_dying(store: &Store) -> Refusal {
    unavailable(format!(
        "the service keeps dying, so it was not started again; see {}",
        store.log().display()
    ))
}

/// Gives `None` if there is no work to start a service for, and none runs that this front can use.
async fn reach_service(
    target: &Target,
    name: &'static str,
    store: &Store,
    works: bool,
    interrupts: &[Interrupt],
) -> Result<Option<Connection>, Refusal> {
    let (mut launches, mut pause) = (0, Duration::from_millis(1));
    loop {
        match socket::connect(store).await {
            Ok(stream) => {
                let pid = stop::peer_pid(&stream);
                let connection = Connection::new(stream, Peer::Service { store: store.clone(), pid }, works);
                match greet(connection, target, name, interrupts).await? {
                    Greeted::Ready(connection) => return Ok(Some(*connection)),
                    Greeted::Leaving => {}
                    Greeted::Outdated if !works => return Ok(None),
                    Greeted::Outdated => ask_to_make_way(pid)?,
                }
            }
            Err(error) => match ServiceLock::holder(store).map_err(unavailable)? {
                Some(_) if error.kind() == ErrorKind::PermissionDenied => {
                    let folder = store.folder().display();
                    return Err(unavailable(format!("cannot reach the service in {folder}: {error}")));
                }
                // The service has had time to start or to exit, so its socket was deleted.
                Some(pid) if pause == LONGEST_PAUSE => drop(process::ask_to_listen(pid)),
                Some(_) => {}
                None if !works => return Ok(None),
                None if launches == MOST_LAUNCHES => return Err(keeps_dying(store)),
                None => match launch(target, store).await? {
                    Launched::Listening | Launched::Died => {
                        launches += 1;
                        continue;
                    }
                    Launched::Beaten => {}
                },
            },
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// A stop loses nothing: commands run on, and the next service takes up every open turn.
fn ask_to_make_way(pid: Option<u32>) -> Result<(), Refusal> {
    let pid =
        pid.ok_or_else(|| unavailable("the service is of an earlier release; run `sidekeep server stop`"))?;
    // It may have gone already. If it stays, the deadline names it.
    process::ask_to_stop(pid).ok();
    Ok(())
}

async fn read_journal(
    target: Target,
    name: &'static str,
    store: Option<Store>,
) -> Result<Connection, Refusal> {
    let stream = sidekeep_service::read_only(store)?;
    match greet(Connection::new(stream, Peer::Journal, false), &target, name, &[]).await? {
        Greeted::Ready(connection) => Ok(*connection),
        Greeted::Leaving | Greeted::Outdated => Err(reader_failed()),
    }
}

pub fn reader_failed() -> Refusal {
    Refusal::new(ErrorCode::JournalUnreadable, "reading the journal ended without an answer")
}

enum Greeted {
    Ready(Box<Connection>),
    Leaving,
    /// The service is of an earlier release, which lacks methods that this front needs.
    Outdated,
}

async fn greet(
    mut connection: Connection,
    target: &Target,
    name: &str,
    interrupts: &[Interrupt],
) -> Result<Greeted, Refusal> {
    let connect = Connect {
        client: name.to_owned(),
        version: VERSION.to_owned(),
        workspace: target.workspace.clone(),
        environment: connection.works.then(environment),
        interrupts: interrupts.to_vec(),
    };
    let connect = serde_json::to_value(connect).map_err(unavailable)?;
    connection.send(&rpc::request(0, Connect::NAME, &connect));
    let Some(answer) = connection.receive().await else { return Ok(Greeted::Leaving) };
    if let Some(refusal) = answer.error.filter(|refusal| refusal.code != ErrorCode::ServiceStopped) {
        return Err(refusal);
    }
    let connected = answer.result.and_then(|result| serde_json::from_str::<Connected>(result.get()).ok());
    Ok(match connected.filter(|connected| !connected.yielding) {
        None => Greeted::Leaving,
        Some(connected) if connected.link_version < LINK_VERSION => Greeted::Outdated,
        Some(_) => Greeted::Ready(Box::new(connection)),
    })
}

/// JSON cannot carry a variable that is not UTF-8.
pub fn environment<T: FromIterator<(String, String)>>() -> T {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}
