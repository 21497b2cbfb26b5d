//! Stops a service on purpose, and tells such a stop from a crash.

use std::fs;
use std::time::{Duration, Instant};

use sidekeep_host::{ServiceLock, Store, process, socket};
use sidekeep_protocol::Refusal;
use tokio::net::UnixStream;

use super::unavailable;

const DEADLINE: Duration = Duration::from_secs(30);

/// Returns once the service is gone. The result is false if none ran.
pub async fn stop_service(store: &Store) -> Result<bool, Refusal> {
    let Some(pid) = running(store).await? else { return Ok(false) };
    if let Err(error) = process::ask_to_stop(pid)
        && running(store).await? == Some(pid)
    {
        return Err(unavailable(format!("cannot stop the service (process {pid}): {error}")));
    }
    let asked = Instant::now();
    while running(store).await? == Some(pid) {
        if asked.elapsed() > DEADLINE {
            let seconds = DEADLINE.as_secs();
            let advice = format!("`kill -9 {pid}` ends it, and loses nothing");
            return Err(unavailable(format!("the service did not stop in {seconds} s; {advice}")));
        }
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    Ok(true)
}

/// A front that was not reading misses `sidekeep/stopping`, and learns of the stop here.
pub fn was_stopped(store: &Store, pid: u32) -> bool {
    fs::read_to_string(store.stop_mark()).is_ok_and(|stopped| stopped == pid.to_string())
}

/// A later service may get the same process id.
pub fn clear_mark(store: &Store) {
    fs::remove_file(store.stop_mark()).ok();
}

pub fn peer_pid(stream: &UnixStream) -> Option<u32> {
    stream.peer_cred().ok()?.pid()?.try_into().ok().filter(|pid| *pid != 0)
}

/// Gives the service's process id. If the lock's file was deleted, the socket still tells it.
pub async fn running(store: &Store) -> Result<Option<u32>, Refusal> {
    match ServiceLock::holder(store).map_err(unavailable)? {
        Some(pid) => Ok(Some(pid)),
        None => Ok(socket::connect(store).await.ok().as_ref().and_then(peer_pid)),
    }
}
