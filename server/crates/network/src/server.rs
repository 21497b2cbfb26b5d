//! Accepts connections on threads, and joins one connection to another.

use std::io::{self, PipeWriter, Read};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::end::{End, Io};
use crate::limits;

/// The pause when no further connection can be taken.
const CROWDED: Duration = Duration::from_millis(20);

/// Dropping it closes the listener. Open connections run to their end.
pub struct Server {
    alive: PipeWriter,
    accepting: JoinHandle<()>,
}

impl Server {
    pub fn start(
        listener: TcpListener,
        serve: impl Fn(TcpStream) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let (dropped, alive) = io::pipe()?;
        listener.set_nonblocking(true)?;
        let serve = Arc::new(serve);
        let accepting = thread::Builder::new().spawn(move || {
            loop {
                let mut awaited =
                    [PollFd::new(&dropped, PollFlags::IN), PollFd::new(&listener, PollFlags::IN)];
                if poll(&mut awaited, None).is_err_and(|error| error != Errno::INTR)
                    || !awaited[0].revents().is_empty()
                {
                    return;
                }
                // Each connection's thread holds one reference.
                let has_room = Arc::strong_count(&serve) <= limits::CONNECTIONS;
                let Some((client, _)) = has_room.then(|| listener.accept().ok()).flatten() else {
                    thread::sleep(CROWDED);
                    continue;
                };
                let serve = serve.clone();
                // On some systems a connection inherits its listener's mode.
                if client.set_nonblocking(false).is_ok() {
                    thread::Builder::new().spawn(move || serve(client)).ok();
                }
            }
        })?;
        Ok(Self { alive, accepting })
    }

    /// Waits until the listener is closed.
    pub fn stop(self) {
        drop(self.alive);
        self.accepting.join().ok();
    }
}

/// Copies both ways until both have ended.
pub fn splice(client: &TcpStream, server: &TcpStream) {
    relay(client, server, || copy(client, server));
}

/// Copies from the server to the client, while `send` does the other direction.
pub fn relay(client: &dyn End, server: &dyn End, send: impl FnOnce() -> io::Result<()> + Send) {
    relay_with(client, server, send, || copy(Io(server), client));
}

/// Runs the two directions at once, and passes on the end of each.
pub fn relay_with(
    client: &dyn End,
    server: &dyn End,
    send: impl FnOnce() -> io::Result<()> + Send,
    receive: impl FnOnce() -> io::Result<()>,
) {
    let sockets = [client.socket(), server.socket()];
    let end = |sent: io::Result<()>, receiver: &dyn End| match sent {
        Ok(()) => receiver.finish(),
        Err(_) => sockets.into_iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both)),
    };
    sockets.into_iter().for_each(|socket| _ = socket.set_nodelay(true));
    thread::scope(|scope| {
        if thread::Builder::new().spawn_scoped(scope, || end(send(), server)).is_ok() {
            end(receive(), client);
        }
    });
}

pub fn copy(mut from: impl Read, to: &dyn End) -> io::Result<()> {
    let mut piece = vec![0; 32 << 10];
    loop {
        match from.read(&mut piece) {
            Ok(0) => return Ok(()),
            Ok(length) => to.send(&piece[..length])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}
