//! Answers services. It runs beside the front's loop, which may itself be waiting for one.

use std::sync::Weak;
use std::time::Duration;

use parking_lot::Mutex;
use sidekeep_host::socket::check_same_user;
use sidekeep_protocol::lines::{Line, Lines};
use sidekeep_protocol::link::ToEditor;
use sidekeep_protocol::{limits, rpc};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

use super::Shared;

/// This fits the largest document, with every byte escaped.
const LONGEST_LINE: usize = 4 * limits::FRAME;
/// This bounds the wait for a service that freezes while it is being answered.
const PATIENCE: Duration = Duration::from_secs(2);

/// Services are answered one at a time, so that what queued up while the front was frozen is taken in order.
pub async fn listen(listener: UnixListener, buffers: Weak<Mutex<Shared>>) {
    // Ctrl-Z in a terminal editor would stop its servers too, and the next command may be `sidekeep run`.
    let _stays_awake = signal(SignalKind::from_raw(rustix::process::Signal::TSTP.as_raw()));
    loop {
        match listener.accept().await {
            Ok((socket, _)) => drop(tokio::time::timeout(PATIENCE, answer(socket, &buffers)).await),
            // Out of file handles, the listener stays ready and the loop would spin.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

async fn answer(mut socket: UnixStream, buffers: &Weak<Mutex<Shared>>) -> Option<()> {
    check_same_user(&socket).ok()?;
    let Line::Whole(line) = Lines::new(BufReader::new(&mut socket), LONGEST_LINE).next().await.ok()?? else {
        return None;
    };
    let message = serde_json::from_slice(&line).ok()?;
    if let ToEditor::Diagnostics { paths, wait_ms } = message {
        // Other calls go on while the editor waits for its language servers.
        let problems = buffers.upgrade()?.lock().ask_for_problems(paths, wait_ms);
        tokio::spawn(async move {
            let answer = rpc::to_raw(&problems.await);
            tokio::time::timeout(PATIENCE, socket.write_all(answer.get().as_bytes())).await.ok();
        });
        return Some(());
    }
    let unsaved = buffers.upgrade()?.lock().hear(message);
    socket.write_all(rpc::to_raw(&unsaved).get().as_bytes()).await.ok()
}
